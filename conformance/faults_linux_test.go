package conformance

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"example.com/fpm/client"
	"example.com/fpm/digest"
	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
)

var natsServer = synthetic.Must(filepath.Abs("../bin/nats-server"))

func natsConf() string { return string(synthetic.Must(os.ReadFile("../examples/cluster/nats.conf"))) }

// storm is a cluster under load, and the ways to harm it.
type storm struct {
	*fpmtest.Cluster
	*history
	t      *testing.T
	random *rand.Rand
	fronts []*fpmtest.Proxy // between the clients and each server
	stop   func()
}

func newStorm(t *testing.T, fpm string) *storm {
	root := synthetic.Must(os.MkdirTemp("", "fpm-faults-"))
	s := &storm{t: t, Cluster: fpmtest.New(root, 1).StartNodes(natsServer, natsConf(), true), random: rand.New(rand.NewPCG(1, 1)),
		history: &history{receipts: map[int64]digest.Digest{}, roots: map[int64]digest.Digest{}}}
	t.Cleanup(func() {
		if s.Close(); t.Failed() {
			t.Log("the logs are in", root)
		} else {
			_ = os.RemoveAll(root)
		}
	})
	var addresses []string
	for i := range 2 {
		if err := s.Join(fpm); err != nil {
			t.Fatal(err)
		}
		s.fronts = append(s.fronts, fpmtest.NewProxy(s.Listens[i]))
		addresses = append(addresses, s.fronts[i].Addr().String())
	}
	ctx, cancel := context.WithCancel(t.Context())
	var workers sync.WaitGroup
	for worker := range 2 {
		workers.Go(func() { s.work(ctx, uint64(worker), addresses) })
	}
	s.stop = func() { cancel(); workers.Wait() }
	return s
}

// work connects afresh now and then, so that clients which have failed over spread out again.
func (s *storm) work(ctx context.Context, worker uint64, addresses []string) {
	for seed := worker << 32; ctx.Err() == nil; time.Sleep(50 * time.Millisecond) {
		var clients []*client.Client
		for i, member := range []string{"lab-a", "reviewer-1", "reviewer-2"} {
			options := s.Options(member)
			urls := fpmtest.URLs(addresses[(i+int(worker))%2], addresses[(i+int(worker)+1)%2])
			if c, err := fpmtest.OpenAt(ctx, urls, options); err == nil {
				clients = append(clients, c)
			} else if !fault.Is(err, fault.Unavailable) {
				s.violate("connecting: %v", err)
			}
		}
		for i := 0; i < 5 && len(clients) == 3; i, seed = i+1, seed+1 {
			s.race(ctx, seed, clients[0], clients[1], clients[2])
			time.Sleep(20 * time.Millisecond)
		}
		for _, c := range clients {
			if err := c.Close(ctx); fault.Is(err, fault.Integrity) {
				s.violate("closing: %v", err)
			}
		}
	}
}

// node is the log's leader half of the time.
func (s *storm) node() int {
	if leader := s.Leader(); leader >= 0 && s.random.IntN(2) == 0 {
		return leader
	}
	return s.random.IntN(3)
}

func (s *storm) victim() *fpmtest.Process {
	if s.random.IntN(2) == 0 {
		return s.Servers[s.random.IntN(2)]
	}
	return s.Nodes[s.node()]
}

func restart(p *fpmtest.Process) { p.Kill(); p.Begin() }

// harms each start a fault, and return the way to end it.
var harms = []struct {
	name  string
	begin func(*storm) (heal func())
}{
	{"kill -9 of a server", func(s *storm) func() { p := s.Servers[s.random.IntN(2)]; p.Kill(); return p.Begin }},
	{"kill -9 of a node", func(s *storm) func() { p := s.Nodes[s.node()]; p.Kill(); return p.Begin }},
	{"a paused process", func(s *storm) func() {
		p := s.victim().Process
		synthetic.Must(0, p.Signal(syscall.SIGSTOP))
		return func() { synthetic.Must(0, p.Signal(syscall.SIGCONT)) }
	}},
	{"a partition", func(s *storm) func() {
		return spoil(s.Routes[s.node()], func(p *fpmtest.Proxy) { p.Cut.Store(true) })
	}},
	{"lost acknowledgements", func(s *storm) func() {
		return spoil([][]*fpmtest.Proxy{s.fronts[:1], s.Links}[s.random.IntN(2)], func(p *fpmtest.Proxy) { p.Deaf.Store(true) })
	}},
	{"a full disk", func(s *storm) func() {
		p := s.victim()
		lift := fpmtest.LimitFiles(p.Process, 1)
		if slices.Contains(s.Servers, p) {
			return lift // a server goes on by itself, and a stock node does not
		}
		return func() { restart(p) }
	}},
	{"a failing sync", func(s *storm) func() {
		p := s.victim()
		tracer := exec.Command("strace", "-f", "-qq", "-o", os.DevNull, "-e", "trace=fsync,fdatasync", "-e", "inject=fsync,fdatasync:error=EIO", "-p", fmt.Sprint(p.Process.Pid))
		synthetic.Must(0, tracer.Start())
		return func() {
			if _ = tracer.Process.Kill(); tracer.Wait() == nil || tracer.ProcessState.ExitCode() > 0 {
				s.t.Error("strace could not hold on to the process")
			}
			restart(p)
		}
	}},
	{"a damaged replica", func(s *storm) func() {
		node := s.node()
		s.Nodes[node].Kill()
		blocks := synthetic.Must(filepath.Glob(filepath.Join(s.NodeDirs[node], "jetstream/FPM/streams/*/msgs/*.blk")))
		block := blocks[s.random.IntN(len(blocks))]
		if content := synthetic.Must(os.ReadFile(block)); len(content) > 0 {
			content[s.random.IntN(len(content))] ^= 1
			synthetic.Must(0, os.WriteFile(block, content, 0o600))
		}
		return s.Nodes[node].Begin
	}},
}

func spoil(proxies []*fpmtest.Proxy, how func(*fpmtest.Proxy)) func() {
	for _, p := range proxies {
		how(p)
	}
	return func() {
		for _, p := range proxies {
			p.Heal()
		}
	}
}

// progress waits until every server answers, and more events have been acknowledged.
func (s *storm) progress(events int) error {
	if err := errors.Join(s.Await(0), s.Await(1)); err != nil {
		return err
	}
	for start, before := time.Now(), s.size(); s.size() < before+events; time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > time.Minute {
			return errors.New("nothing is acknowledged any more")
		}
	}
	return nil
}

// TestFaults has one fault in each round, and two servers racing a review against a withdrawal throughout.
func TestFaults(t *testing.T) {
	rounds, _ := strconv.Atoi(os.Getenv("FPM_ROUNDS"))
	s := newStorm(t, binary)
	for round := range cmp.Or(rounds, len(harms)) {
		harm, start := harms[round%len(harms)], time.Now()
		heal := harm.begin(s)
		// Most end before anything has timed out, and some outlast an election.
		time.Sleep([]time.Duration{300, 1000, 2000, 300, 8000}[s.random.IntN(5)] * time.Millisecond)
		heal()
		if err := s.progress(10); err != nil {
			t.Fatalf("round %d, after %s: %v", round, harm.name, err)
		}
		t.Logf("round %d: %s; %.1f s; %d acknowledged", round, harm.name, time.Since(start).Seconds(), s.size())
	}
	s.end()
}

func (s *storm) end() {
	s.stop()
	if s.check(s.t.Context(), s.Cluster); s.violations != nil {
		s.t.Errorf("%d violations:\n%s", len(s.violations), strings.Join(s.violations[:min(len(s.violations), 20)], "\n"))
	}
}

// This is the operator's cure for a damaged replica. After two of them, the audit reads from refilled nodes alone.
func TestAnEmptiedNodeIsFilledAgain(t *testing.T) {
	s := newStorm(t, binary)
	for node := range 2 {
		synthetic.Must(0, s.progress(10))
		s.Nodes[node].Kill()
		synthetic.Must(0, os.RemoveAll(s.NodeDirs[node]))
		s.Nodes[node].Begin()
		synthetic.Must(0, s.AwaitReplicas())
	}
	s.Nodes[2].Kill()
	synthetic.Must(0, s.progress(10))
	s.end()
}

func TestTheFaultTestCatchesAMissingGuard(t *testing.T) {
	w, source := workplace{T: t, dir: t.TempDir()}, synthetic.Must(filepath.Abs("../store/log.go"))
	const guard = ", jetstream.WithExpectLastSequence(pack.Sequence-1)"
	w.write("log.go", strings.Replace(string(synthetic.Must(os.ReadFile(source))), guard, "", 1))
	w.write("overlay.json", fmt.Sprintf(`{"Replace": {%q: %q}}`, source, w.path("log.go")))
	w.run("go", "build", "-C", filepath.Dir(source), "-overlay", w.path("overlay.json"), "-o", w.path("fpm"), "../cmd/fpm")
	s := newStorm(t, w.path("fpm"))
	forked := func() bool {
		s.mu.Lock()
		defer s.mu.Unlock()
		return s.violations != nil
	}
	for start := time.Now(); !forked() && time.Since(start) < time.Minute; {
		time.Sleep(100 * time.Millisecond)
	}
	if s.stop(); !forked() {
		t.Error("two servers wrote with no guard, and nothing was noticed")
	} else {
		t.Log(s.violations[0])
	}
}

func TestAClusterThatCouldLoseDataIsRefused(t *testing.T) {
	c := fpmtest.New(t.TempDir(), 1).StartNodes(natsServer, strings.Replace(natsConf(), "sync_interval: always", "", 1), false)
	defer c.Close()
	if err := c.Join(binary); err == nil || !strings.Contains(err.Error(), "does not sync") {
		t.Errorf("got %v", err)
	}
}

func TestTheExampleClusterStartsAndStartsAgain(t *testing.T) {
	w := workplace{T: t, dir: t.TempDir()}
	const port = 19222 // below those that the system or other tests hand out
	for round := range 2 {
		script := exec.Command("../examples/cluster/start.sh", w.dir, fmt.Sprint(port))
		script.Env, script.Stderr = append(os.Environ(), "PATH="+filepath.Dir(natsServer)+":"+os.Getenv("PATH")), t.Output()
		synthetic.Must(0, script.Start())
		code, problem := 3, ""
		for start := time.Now(); code != 0 && time.Since(start) < time.Minute; time.Sleep(200 * time.Millisecond) {
			code, _, problem = w.try(binary, "hardware", "spec", "add", fmt.Sprint("card-", round), "--name", "A card", "--sources", "synthetic",
				"--key", "admin.key", "--archive", fmt.Sprint("nats://127.0.0.1:", port+1-round))
		}
		synthetic.Must(0, script.Process.Signal(syscall.SIGTERM))
		if _ = script.Wait(); code != 0 {
			t.Fatal(problem)
		}
	}
}
