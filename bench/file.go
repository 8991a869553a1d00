package main

import (
	"bytes"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
)

func (b *bench) largeFile(dir string) {
	const size = 2_000_000_000
	a, files := fpmtest.New(dir, 1), synthetic.Table{}.WithEvidence(nil)
	table := synthetic.Write(filepath.Join(dir, "table"), files...)
	evidence, start := must(os.Create(filepath.Join(table, files[2].Name))), time.Now()
	block := synthetic.Bytes(1_000_000)
	for range size / len(block) {
		must(evidence.Write(block))
	}
	check(errors.Join(evidence.Sync(), evidence.Close()))
	write, start := time.Since(start), time.Now()
	hash := sha256.New()
	must(io.Copy(hash, must(os.Open(evidence.Name()))))
	hashing := time.Since(start)
	sidecar := bytes.Replace(must(files[1].Bytes(1<<20)), []byte(files[2].SHA256.String()), fmt.Appendf(nil, "%x", hash.Sum(nil)), 1)
	check(os.WriteFile(filepath.Join(table, files[1].Name), sidecar, 0o644))

	s := serve(a)
	row := func(work, limit string, floor time.Duration, args ...string) {
		elapsed, memory := timedWithMemory(fpm(a, "lab-a", args...))
		b.row(work, short(elapsed)+", "+memory, limit+": "+short(floor), floor.Seconds()/elapsed.Seconds())
	}
	row("`fpm submit` with a file of 2 GB, server", "a raw write and sync", write, "submit", table)
	check(os.RemoveAll(table))
	row("`fpm get` of it", "a raw write and sync", write, "get", files[0].SHA256.String(), "-o", table)
	b.row("The server's memory meanwhile", peakMemory(s.Process.Pid), "", 0)
	s.stop()
	row("`fpm audit --deep` of its tree", "SHA-256 alone", hashing, "audit", "--deep", "--tree", a.Dir, "--archive-id", a.ID.String())
}

// meter gives fpm run samples of 8 GPUs at 10 Hz, from a stand-in whose own time does not count.
func (b *bench) meter(dir string) {
	const script = `#!/bin/sh
[ "$1" = -q ] && exit 1
echo 'timestamp, index, memory.used, utilization.gpu, clocks.sm, clocks.mem, power.draw.instant'
while sleep 0.1; do printf '2027/01/01 00:00:00.000, %d, 1000, 50, 1980, 2619, 400\n' 0 1 2 3 4 5 6 7; done
`
	check(os.WriteFile(filepath.Join(dir, "nvidia-smi"), []byte(script), 0o755))
	command := exec.Command(*binary, "run", "-o", filepath.Join(dir, "run.json"), "--", "sleep", "12")
	command.Env = append(os.Environ(), "PATH="+dir+":"+os.Getenv("PATH"))
	check(command.Start())
	busy := func() (total time.Duration) {
		for _, thread := range must(filepath.Glob(fmt.Sprintf("/proc/%d/task/*/schedstat", command.Process.Pid))) {
			var running int64
			must(fmt.Sscan(string(must(os.ReadFile(thread))), &running))
			total += time.Duration(running)
		}
		return total
	}
	time.Sleep(time.Second)
	before := busy()
	time.Sleep(10 * time.Second)
	b.row("`fpm run`, its own share of a core for 8 synthetic GPUs", fmt.Sprintf("%.2f%%", 10*(busy()-before).Seconds()), "", 0)
	check(command.Wait())
}
