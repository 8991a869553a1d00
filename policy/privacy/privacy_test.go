package privacy

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
)

// Every secret here is synthetic, and put together so that no other scanner takes this file for a leak.
var (
	body     = strings.Repeat("Synth3tic", 4)
	hubToken = "hf" + "_" + body
	armour   = "-----BEGIN OPENSSH PRIVATE" + " KEY-----"
	keyFile  = armour + "\n" + body + "\n-----END OPENSSH PRIVATE" + " KEY-----"
)

// leaky has files with one private value each, by its kind. In each, that value is or contains what stands between « and ».
var leaky = map[Kind][]string{
	Credential: {
		`{"args": ["serve", "--api-key", "«opensesame»", "--port", "80"]}`,
		`{"argv": ["--hf-token=«opensesame»"]}`,
		`{"env": ["PATH=/bin", "CI_JOB_TOKEN=«open,sesame»"]}`,
		`{"env": [{"name": "WANDB_API_KEY", "value": "«opensesame»"}]}`,
		`{"env": {"CI_JOB_TOKEN": "«opensesame»", "NGC_KEY": "none"}}`,
		`{"env": {"OPENAI_KEY": "«open5esame»"}}`,
		`{"headers": [["Accept", "*/*"], ["X-Api-Key", "«opensesame»"]]}`,
		`{"headers": ["Accept", "*/*", "Authorization", "«Token opensesame»"]}`,
		`{"extra": [["Cookie", "«session=opensesame»"]]}`,
		`{"header": "Authorization: «Token opensesame»"}`,
		`{"clientSecret": "«open sesame»"}`,
		`{"secrets": {"db": "«open5esame»"}}`,
		`{"note": "{\"password\": \"«opensesame»\"}"}`,
		`{"url": "http://localhost/v1?a=1&access_token=«opensesame»&b=2"}`,
		`{"«` + hubToken + `»": 1}`,
		`{"note": "\u0068f_«` + body + `»"}`,
		"log line with «" + hubToken + "»\n{\"a\": 1}",
		`text\n«` + hubToken + `»`,
		"\x1b[32m«" + hubToken + "»\x1b[0m",
		"run.«" + "glpat" + "-" + body + "»",
		"«" + "sk" + "-proj-" + body + "»", "«" + "AKIA" + strings.Repeat("SYNT", 4) + "»", "«" + "ghp" + "_" + body + "»",
		"«" + "eyJ" + body + ".eyJ" + body + "." + body + "»",
		"export DB_PASSWORD='«open sesame»'",
		"aws_secret_access_key = «/Open+Sesame»",
		"vllm serve m \\\n  --api-key «opensesame» \\\n  --port 80",
		"args:\n  - --api-key\n  - «opensesame»\n",
		"env:\n  - name: HF_TOKEN\n    value: «opensesame»\n",
		"['--token', '«opensesame»']",
		"[('X-Api-Key', '«open-sesame»')]",
		"api_key: «opensesame»\r\n",
		"<password>«opensesame»</password>",
		"curl -H 'X: Bearer «open5esame»'", "curl -u bob:«opensesame» localhost",
		"Basic «" + base64.StdEncoding.EncodeToString([]byte("bob:opensesame")) + "»",
		"git clone https://«bob:opensesame»@localhost/x",
		"https://acme.blob.core.windows.net/x?sv=1&sig=«open5esame»",
		"[default]\npassword = «opensesame»\n", "Cookie: a=1; «session=opensesame»",
		"step,api_key\n1,«opensesame»\n",
	},
	PrivateKey: {
		"before\n" + strings.Replace(keyFile, body, "«"+body+"»", 1) + "\nafter",
		armour + "\n«" + body + "»",
		`{"deploy": "` + armour + `\n«` + body + `»"}`,
		`{"lines": ["` + armour + `", "«` + body + `»", "-----END"]}`,
		"key.pem: «" + base64.StdEncoding.EncodeToString([]byte(keyFile)) + "»",
		"«AGE-SECRET" + "-KEY-1" + strings.ToUpper(body) + "»",
	},
	Host: {
		`{"args": ["--host", "«bigbox»"]}`, `{"hostname": "«bigbox»"}`, `{"hosts": ["«bigbox»"]}`,
		`{"url": "«10.1.2.3»"}`, `{"url": "«gpu-17»"}`, `{"base_url": "http://«bigbox»:8000/v1"}`, `{"server": "«10.1.2.3»"}`,
		`{"env": ["MASTER_ADDR=«bigbox»"]}`, `{"SLURM_JOB_NODELIST": "«dgx[01-04]»"}`, `{"node": "«gpu-node-17»"}`,
		`{"errors": ["", "Cannot connect to host «bigbox»:8000 ssl:default"]}`,
		`{"errors": ["Connect call failed ('«10.1.2.3»', 8000)"]}`,
		`{"errors": ["HTTPConnectionPool(host='«bigbox»', port=80)"]}`,
		`{"errors": [{"message": "Could not resolve «db7.acme.com»"}]}`,
		`{"errors": ["timeout on «gpu-node-17»"]}`, `{"error": "«10.1.2.3» is down"}`,
		`{"endpoints": {"«bigbox»:9400": {}}}`,
		"connection to «10.1.2.3» refused", "ran on «192.168.7.9».", "see «10.1.2.3»:8000", "«db.corp.internal» was slow",
		"http://[«fd12:3456::7»]:80/", "peer «2001:db8::7»", "«alice@bigbox»:~$ ls", `http:\/\/«bigbox»\/v1`,
		"| Host | «gpu-17» |", "**Hostname:** «bigbox»\n", "hostname\tms\n«bigbox»\t3\n",
	},
	HomePath: {
		`{"model": "/home/«alice»/models/llama-8b"}`, `{"dir": "C:\\Users\\«alice»\\x"}`, "/Users/«alice»",
		"PATH=/bin:/lustre/fs1/users/«alice»/bin", `File "/home/«alice»/a.py", line 3`, "file:///home/«alice»/x",
	},
	Email:    {`{"by": "Alice <«alice.b+x@example.com»>"}`, "ask «alice@cs.example.de»."},
	CardUUID: {`{"gpu": "«GPU-0123abcd-0000-1111-2222-0123456789ab»"}`},
}

var harmless = []string{
	`{"version": "10.1.2.3", "tensorrt": "10.1.0.27", "driver": "192.168.0.1", "engine": "0.30.1.2"}`,
	"TensorRT 10.1.2.3 was upgraded from 10.1.2.2 to 10.1.2.3, and 0.30.1.2 is slower on 10.1.2.3", "pip install x==172.16.0.1",
	`{"eos_token": "<|endoftext|>", "pad_token": "[PAD]", "token": "international", "max_tokens": "200", "tokenizer": "a/b-7"}`,
	`{"time_to_first_token": "180 ms", "ms_per_token": "3", "cache_key": "abc123abc123", "public_key": "ssh-ed25519 AAAA1"}`,
	`{"api_key": null, "password": "", "secret": "***", "hf_token": "<redacted>", "OPENAI_API_KEY": "EMPTY", "TOKEN": "${TOKEN}"}`,
	`{"args": ["--api-key", "--host", "0.0.0.0", "--url", "http://localhost:8000", "--token-file", "/run/token"]}`,
	`{"host": "127.0.0.1", "url": "[::1]:80", "endpoint": "/v1/chat", "gpus_per_host": "eight", "machine": "x86_64"}`,
	`{"host": {"cpu": "AMD EPYC", "os": "Linux 6.8.0"}, "columns": ["host", "device"], "fields": ["api_key", "model"]}`,
	`{"source_url": "https://github.com/a/b", "image": "lmsysorg/sglang@sha256:b0d8", "weights": "s3://bucket/x"}`,
	`{"errors": ["File \"/usr/lib/client.py:1234\" in torch.cuda.synchronize: CUDA error on cuda:0 in fp16"]}`,
	"The host timer was wrong. Host: the machine that runs it. Each token: one step. Bearer authentication is off.",
	"api_key = os.environ['KEY']\nhost=args.host\ntoken = get_token()\nif password == other: threading.local",
	"def f():\n    api_key = key\n    connect(host=name, password=given)\n    return {'token': found, 'addr': there}",
	"git@github.com:a/b.git pass@1 logo@2x.png pkg@1.2.3 https://github.com/users/alice /home/$USER/x docs/users/guide",
	"sk-learn-compatible-estimator-v2 hf_hub_download_with_retries task-0123456789abcdef0123 0000:3b:00.0 2027:01:04",
	"GPU-00000000-0000-0000-0000-000000000000 docker run -u 1000:1000 -----BEGIN PUBLIC KEY----- forward_pass: 12",
}

func scan(t testing.TB, saved []byte, inRun bool) []Leak {
	t.Helper()
	s := Scanner{InRun: inRun}
	if err := s.File(bytes.NewReader(saved), int64(len(saved))); err != nil {
		t.Fatal(err)
	}
	return s.Leaks
}

func unmarked(marked string) (text, private string) {
	_, rest, _ := strings.Cut(marked, "«")
	private, _, _ = strings.Cut(rest, "»")
	return strings.NewReplacer("«", "", "»", "").Replace(marked), private
}

func TestEachFormIsFoundAndCleaned(t *testing.T) {
	for kind, files := range leaky {
		for _, marked := range files {
			text, private := unmarked(marked)
			for _, inRun := range []bool{false, true} {
				leaks := scan(t, []byte(text), inRun)
				if !slices.ContainsFunc(leaks, func(leak Leak) bool { return leak.Kind == kind }) {
					t.Errorf("%q: found %v, want %s", text, leaks, kind)
				}
				if strings.Contains(fmt.Sprint(leaks), private) {
					t.Errorf("%q: %v repeats it", text, leaks)
				}
			}
			clean, ok := new(Cleaner).File([]byte(text))
			if !ok || strings.Contains(string(clean), private[len(private)/2:]) || strings.Contains(string(clean), private[:len(private)-1]) {
				t.Errorf("%q: cleaned to %q, which passes: %v", text, clean, ok)
			}
		}
	}
}

func TestHarmlessTextRaisesNothing(t *testing.T) {
	for _, text := range harmless {
		if clean, _ := new(Cleaner).File([]byte(text)); string(clean) != text {
			t.Errorf("%s\nis cleaned to\n%s", text, clean)
		}
		if leaks := scan(t, []byte(text), false); leaks != nil {
			t.Errorf("%s: %v", text, leaks)
		}
	}
}

func TestAPublicNameIsALinkOutsideARun(t *testing.T) {
	saved := []byte(`{"url": "https://llm.acme.com/v1"}`)
	if outside, inside := scan(t, saved, false), scan(t, saved, true); outside != nil || len(inside) != 1 {
		t.Errorf("outside a run %v, inside %v", outside, inside)
	}
}

func TestLeaksNameTheirPlace(t *testing.T) {
	got := scan(t, []byte("started\n{\"a\": {\"b\": [{\"api_key\": \"x1\"}]}}\nmail bob@example.org\n"), false)
	if want := []Leak{{Kind: Credential, Field: "a.b.api_key"}, {Kind: Email, Line: 3}}; !slices.Equal(got, want) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestAStreamIsSearchedAcrossItsWindows(t *testing.T) {
	const line = "step 17 took 12.5 ms\n"
	filler := strings.Repeat(line, 2*maxParsed/len(line))
	for _, edge := range []int{windowSize - 2*margin, windowSize - margin, windowSize, 2*windowSize - 3*margin} {
		for _, at := range []int{edge - 30, edge - 5, edge - 1} {
			saved := filler[:at] + " password=opensesame " + filler[at:]
			want := []Leak{{Kind: Credential, Line: 1 + at/len(line)}}
			if got := scan(t, []byte(saved), false); !slices.Equal(got, want) {
				t.Errorf("at %d: got %v, want %v", at, got, want)
			}
		}
	}
}

func gzipped(data []byte) []byte {
	var packed bytes.Buffer
	writer, _ := gzip.NewWriterLevel(&packed, gzip.DefaultCompression)
	_, _ = writer.Write(data)
	_ = writer.Close()
	return packed.Bytes()
}

func TestOtherEncodings(t *testing.T) {
	noise := make([]byte, 4*maxParsed)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	if leaks := scan(t, noise, true); leaks != nil {
		t.Errorf("noise has %v", leaks)
	}
	wide, _ := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().Bytes([]byte("a " + hubToken + "\r\n"))
	for name, saved := range map[string][]byte{
		"UTF-16":       wide,
		"large UTF-16": append(slices.Clone(wide), bytes.Repeat([]byte("a\x00\n\x00"), maxParsed)...),
		"Latin-1":      []byte("caf\xe9 " + hubToken),
		"gzip":         gzipped([]byte(strings.Repeat(hubToken+"\n", 9))),
		"binary":       slices.Concat(noise[:999_999], []byte("\x00"+hubToken+"\x00"), noise),
	} {
		if leaks := scan(t, saved, false); len(leaks) == 0 || leaks[0].Kind != Credential {
			t.Errorf("%s: %v", name, leaks)
		}
	}
	bomb := gzipped(bytes.Repeat([]byte{1}, minInflated+1))
	if err := new(Scanner).File(bytes.NewReader(bomb), int64(len(bomb))); !errors.Is(err, ErrInflates) {
		t.Errorf("a file that was not searched to its end gives %v", err)
	}
}

func TestManyOfOneKindHideNoOther(t *testing.T) {
	leaks := scan(t, []byte(strings.Repeat("/home/alice\n", 1000)+hubToken), false)
	if len(leaks) != maxLeaks+1 || leaks[maxLeaks].Kind != Credential {
		t.Errorf("got %v", leaks)
	}
}

func TestCleaningKeepsTheRestAndFollowsAValue(t *testing.T) {
	const uuid = "GPU-0123abcd-0000-1111-2222-0123456789ab"
	saved := []byte(`{"host": "gpu-017", "tag": "seen on gpu-017.", "url": "http://vllm:80/v1", "backend": "vllm",
		"model": "/home/alice/llama-8b", "gpus": ["` + uuid + `", "` + uuid + `"]}`)
	var cleaner Cleaner
	cleaner.Learn(saved)
	object, _ := document.ParseObject(saved)
	cleaner.Value(object)
	want := `{"backend":"vllm","gpus":["card-0","card-0"],"host":"[removed]","model":"/home/[removed]/llama-8b",` +
		`"tag":"seen on [removed].","url":"http://[removed]:80/v1"}`
	if got := document.Show(object); got != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func TestCheckEvent(t *testing.T) {
	submit := func(s events.Submit) events.Predicate { return events.Predicate{Submit: &s} }
	for want, event := range map[string]events.Event{
		"the reason holds a credential":      {Predicate: events.Predicate{Withdraw: &events.Withdraw{Reason: "leaked " + hubToken}}},
		"the reason holds a home path":       {Predicate: events.Predicate{Redact: &events.Redact{Reason: "it had /home/alice"}}},
		"the reason holds an e-mail address": {Predicate: events.Predicate{Review: &events.Review{Reason: "ask bob@example.org"}}},
		"withdraw.reason holds a credential": {Predicate: events.Predicate{Withdraw: &events.Withdraw{Imported: true, Reason: hubToken}}},
		"member.org holds a credential":      {Predicate: events.Predicate{Member: &events.Member{Org: hubToken}}},
		"attest.system holds a host name":    {Predicate: events.Predicate{Attest: &events.Attest{System: "gpu1.corp.internal"}}},
		"line 2 holds a private key":         {Predicate: events.Predicate{Policy: &events.Policy{Source: []byte("name: a\n# " + keyFile)}}},
		"facts.origin holds a credential":    {Predicate: submit(events.Submit{Facts: events.Facts{Origin: []byte(`["` + hubToken + `"]`)}})},
		"name holds a credential":            {Subjects: []events.Subject{{Name: hubToken + ".log"}}},
	} {
		err := CheckEvent(&event)
		if !fault.Is(err, fault.Refused) || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), body) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	for _, predicate := range []events.Predicate{
		{Withdraw: &events.Withdraw{Reason: "the host timer of 10.1.2.3 was wrong; see https://git.acme.com/issues/7"}},
		{Withdraw: &events.Withdraw{Imported: true, Reason: "see /home/alice/notes"}},
		{Member: &events.Member{Name: "bob@example.org"}},
	} {
		if err := CheckEvent(&events.Event{Predicate: predicate}); err != nil {
			t.Error(err)
		}
	}
}

// FuzzCleanedTextPasses holds --strip to its promise.
func FuzzCleanedTextPasses(f *testing.F) {
	for _, files := range leaky {
		for _, marked := range files {
			text, _ := unmarked(marked)
			f.Add(text)
		}
	}
	f.Fuzz(func(t *testing.T, text string) {
		scan(t, []byte(text), false)
		record := document.Object{"errors": []any{text, text}, "url": text, "host": text, "token": text, text: text}
		new(Cleaner).Value(record)
		s := Scanner{InRun: true}
		s.Value(record)
		if s.Leaks != nil {
			t.Errorf("%q is cleaned to %q, which has %v", text, record, s.Leaks)
		}
	})
}
