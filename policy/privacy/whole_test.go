package privacy

import (
	"strings"
	"testing"
)

// TestCleaningTakesWholeValues compares the whole result: each part between « and » goes, and all else stays.
func TestCleaningTakesWholeValues(t *testing.T) {
	for _, marked := range []string{
		`{"env":["DB_PASSWORD=«corr3ct horse battery»","A=b c"]}`, `{"env":["DB_PASSWORD=«no -x a=b»"]}`,
		"DB_PASSWORD=«corr3ct horse battery»\nA=b", "db:\n  password: «corr3ct horse» # ours\n",
		`docker run -e "DB_PASSWORD=«corr3ct, horse»" image`, "HF_TOKEN=«opensesame» vllm serve --port 80",
		`{"args":["--api-key","«K1»","«K2»","--hosts","«gpuq1»","«bigbox»","--host","«a1»","serve"]}`,
		"serve --api-key «K1» «K2» --hosts «gpuq1» «bigbox» --port 80", "api_key=['«K1»', '«K2»'], seed='a'",
		"--host «dgx1»:8,«dgx2»:8 run", "hosts: «dgx1», «dgx2»\n",
		"/global/homes/«a/alicex»/m", "/home/«acme.com/alicex»/m", "/home1/«01234/alicex»/m", "/home/«josé»/m",
		`C:\Users\«Alice Smith»\m`, `C:\Users\«Alice Smith»`, "/home/«alice» and a/b", "/home/«alice.smith»/m",
		`{"hosts":{"«gpuq18»":{"cards":8}}}`, `{"hosts":{"«bigbox»":{}}}`, `{"nodes":{"«gpuq18»":8}}`,

		"«gpuq17»:123:456 [0] NCCL WARN x", "a «bigbox»:123:456 NCCL CALL x", "NCCL INFO Bootstrap : Using eth0:«10.1.2.3»<0>",
		"srun: error: «gpuq18»: task 0: Killed", "srun: error: «dgx[01-02]»: tasks 0-7: Killed", "slurmstepd-«bigbox»: error: x",
		"*** JOB 1 ON «gpuq20» CANCELLED ***", "mpirun -np 16 -H «gpuq17»:8,«gpuq18»:8 a.out", "srun -w «gpuq17»",
		"#SBATCH -w «dgx[01-04]»", `{"args":["/usr/bin/srun","-N","1","-w","«bigbox»","a.out"]}`,
		`{"SSH_CONNECTION":"«10.1.2.3» 5 «10.1.2.4» 22"}`, "SSH_CONNECTION=«10.1.2.3» 5 «10.1.2.4» 22",
		"Linux «gpuq17» 5.15.0-91-generic #101-Ubuntu SMP", "Darwin «bigbox» 23.1.0 Darwin Kernel Version",

		"docker login -u bob -p «opensesame»", "podman login nvcr.io -p '«open sesame»'", "sshpass -p «X1» ssh -p 22 localhost",
		`{"args":["docker","login","-p","«opensesame»"]}`, "wandb login «open5esame»", "wandb login --relogin «open5esame»",
		`{"args":["wandb","login","«open5esame»"]}`,
		"https://hooks.slack.com/«services/T01/B01/" + body + "»", "https://discord.com/«api/webhooks/12/" + body + "»",
		"machine github.com login bob password «opensesame»", "machine «bigbox»\n  login bob\n  password «opensesame»\n",
	} {
		text := strings.NewReplacer("«", "", "»", "").Replace(marked)
		want := marked
		for strings.Contains(want, "«") {
			_, private := unmarked(want)
			want = strings.Replace(want, "«"+private+"»", Removed, 1)
		}
		if clean, ok := new(Cleaner).File([]byte(text)); !ok || string(clean) != want {
			t.Errorf("got  %s, which passes: %v\nwant %s", clean, ok, want)
		}
		if scan(t, []byte(text), false) == nil {
			t.Errorf("%s passes", text)
		}
	}
}

func TestANumberCanBeAPassword(t *testing.T) {
	clean, ok := new(Cleaner).File([]byte(`{"password":12345678,"secrets":2,"token":128001}`))
	if want := `{"password":"[removed]","secrets":2,"token":128001}`; !ok || string(clean) != want {
		t.Errorf("got %s, want %s", clean, want)
	}
}

func TestLookalikesPass(t *testing.T) {
	for _, text := range []string{
		"api_key=None, x=1", "hf_token=None, seed=0", "use_auth_token=True, seed=0", "api_key=EMPTY, seed=0", "we set api_key=None.",
		"api_key=None,x=1", "api_key=None; x=1", "api_key=None)", "host=None, x=1", "api_key=, x=1", "is it api_key=None?",
		`{"args":["api_key=None, x=1"],"env":["api_key=None, x=1"],"note":"hf_token=None, seed=0"}`,
		"envFromSecret: hf-token-secret", "existingSecret: hub", "existingSecretKey: hf-token", "imagePullSecrets: [regcred]",
		"secret: hf-token-secret", `{"secret":{"secretName":"hub-login-1"},"envFromSecret":"hub"}`,
		`{"host":"x86_64-linux-gnu"}`, "--host=aarch64-unknown-linux-gnu", "host: arm64-apple-darwin23.1.0", "Host: x86_64",
		`{"args":["--api-key","EMPTY","model"],"hosts":{"count":2},"host":{"cpu":{"cores":2}},"workers":{"gpu0":1}}`,
		"Linux version 5.15.0-91 #101", "Linux kernel 5.15.0 is slow", "12:30:45 NCCL INFO x", "srun: error: Unable to allocate",
		"srun python bench.py -w chat", "mpirun -np 2 curl -H Accept", "docker login && docker run -p 80:80 x",
		"sshpass -e ssh -p 22 localhost", "run wandb login beforehand", "docker login -p $PASSWORD",
		"pass --hosts localhost to run it",
		"on this machine the login and password are unset", "https://hooks.slack.com/services/T00/B00/XXXXXXXXXXXXXXXXXXXXXXXX",
	} {
		if leaks := scan(t, []byte(text), true); leaks != nil {
			t.Errorf("%s: %v", text, leaks)
		}
	}
}
