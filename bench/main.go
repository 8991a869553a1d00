// Command bench measures fpm beside its peers and the machine's limits, in one run. docs/performance.md gives the method.
package main

import (
	"bufio"
	"bytes"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"

	"golang.org/x/text/language"
	"golang.org/x/text/message"

	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
)

var (
	binary     = flag.String("fpm", "../bin/fpm", "the fpm binary")
	examples   = flag.String("examples", "../examples", "the examples folder")
	only       = flag.String("only", "", "run only the parts whose names match this pattern")
	logEvents  = flag.Int64("events", 1_000_000, "the size of the large archive")
	natsServer = flag.String("nats", "../bin/nats-server", "the stock NATS server")
	keep       = flag.String("keep", "", "work in this new folder, and leave it there")
)

// bench is one run.
type bench struct {
	root  string
	table io.Writer
	// grids are tables of times, printed after that of the ratios.
	grids bytes.Buffer
	rekor float64 // its rate in this run, once known
}

func main() {
	flag.Parse()
	*natsServer = must(filepath.Abs(*natsServer))
	*binary, *examples = must(filepath.Abs(*binary)), must(filepath.Abs(*examples))
	b := &bench{root: *keep, table: os.Stdout}
	if b.root == "" {
		b.root = must(os.MkdirTemp("", "fpm-bench-"))
		defer os.RemoveAll(b.root)
	}
	fmt.Fprintf(b.table, "| Work | fpm | Beside it | Ratio |\n|---|---|---|---|\n")
	for _, part := range []struct {
		name string
		run  func(dir string)
	}{
		{"append", b.appends}, {"slow", b.slowDisk}, {"cluster", b.cluster}, {"whole", b.wholeSubmissions}, {"submit", b.submits},
		{"check", b.checks}, {"proof", b.proofs}, {"file", b.largeFile}, {"meter", b.meter}, {"large", b.largeArchives}, {"rows", b.tableSizes},
	} {
		if regexp.MustCompile(*only).MatchString(part.name) {
			dir := filepath.Join(b.root, part.name)
			check(os.MkdirAll(dir, 0o755))
			part.run(dir)
			if *keep == "" {
				check(os.RemoveAll(dir))
			}
		}
	}

	fmt.Print(&b.grids)
	fmt.Printf("\n%d cores, %s/%s, %s\n", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, runtime.Version())
}

// row reports a measurement. A ratio above 1 is in fpm's favour.
func (b *bench) row(work, ours, peer string, ratio float64) {
	text := ""
	if ratio > 0 {
		text = fmt.Sprintf("%.2f", ratio)
	}

	fmt.Fprintf(b.table, "| %s | %s | %s | %s |\n", work, ours, peer, text)
}

func (b *bench) timeRow(work string, ours time.Duration, peer string, theirs time.Duration) {
	b.row(work, short(ours), peer+": "+short(theirs), theirs.Seconds()/ours.Seconds())
}

func (b *bench) rateRow(work string, ours float64, peer string, theirs float64) {
	b.row(work, fmt.Sprintf("%.0f/s", ours), fmt.Sprintf("%s: %.0f/s", peer, theirs), ours/theirs)
}

func short(d time.Duration) string {
	if d < time.Second {
		return fmt.Sprintf("%.1f ms", d.Seconds()*1000)
	}
	return fmt.Sprintf("%.2f s", d.Seconds())
}

func must[T any](value T, err error) T { return synthetic.Must(value, err) }
func check(err error)                  { must(0, err) }

func median[T float64 | time.Duration](samples []T) T {
	return slices.Sorted(slices.Values(samples))[len(samples)/2]
}

func repeat[T float64 | time.Duration](times int, measure func(i int) T) T {
	samples := make([]T, times)
	for i := range samples {
		samples[i] = measure(i)
	}
	return median(samples)
}

// timed runs a process that must succeed.
func timed(command *exec.Cmd) time.Duration {
	var problems bytes.Buffer
	command.Stderr = &problems
	start := time.Now()
	if err := command.Run(); err != nil {
		panic(fmt.Sprintf("%v: %v\n%s", command.Args, err, &problems))
	}
	return time.Since(start)
}

// timedWithMemory also gives the process's peak resident memory. A child's figure starts at its parent's,
// so GNU time stands between them.
func timedWithMemory(command *exec.Cmd) (time.Duration, string) {
	report := must(os.CreateTemp("", "fpm-bench-memory-"))
	defer os.Remove(report.Name())
	check(report.Close())
	wrapped := exec.Command("time", append([]string{"-f", "%M", "-o", report.Name()}, command.Args...)...)
	wrapped.Env = command.Env
	elapsed := timed(wrapped)
	kilobytes := must(strconv.Atoi(strings.TrimSpace(string(must(os.ReadFile(report.Name()))))))
	return elapsed, fmt.Sprintf("%d MB", kilobytes*1024/1_000_000)
}

// fpm is a command line of a member of the archive.
func fpm(a *fpmtest.Archive, member string, args ...string) *exec.Cmd {
	return a.Command(*binary, member, args...)
}

// server is the real one, on an archive's folder.
type server struct {
	*exec.Cmd
	url, site string
}

func serve(a *fpmtest.Archive) *server {
	s := start(fpm(a, "operator", "serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0"))
	s.site = strings.TrimRight(string(must(fpm(a, "operator", "link", "--tree").Output())), "/\n") // with its token
	for _, keyless := range []string{"reader", "auditor"} {
		fpmtest.ShareTokens(a.Options("operator").Home, a.Options(keyless).Home)
	}
	return s
}

func start(command *exec.Cmd) *server {
	s := &server{Cmd: command}
	s.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // so that a signal reaches it under strace too
	output := must(s.StdoutPipe())
	check(s.Start())
	must(fmt.Fscan(bufio.NewReader(output), &s.url, &s.site))
	return s
}

func (s *server) stop() {
	check(syscall.Kill(-s.Process.Pid, syscall.SIGTERM))
	check(s.Wait())
}

// peakMemory is Linux's figure for a process that runs.
func peakMemory(pid int) string {
	var kilobytes int
	_, status, _ := strings.Cut(string(must(os.ReadFile(fmt.Sprintf("/proc/%d/status", pid)))), "VmHWM:")
	must(fmt.Sscan(status, &kilobytes))
	return fmt.Sprintf("%d MB", kilobytes*1024/1_000_000)
}

// slowSyncs has every sync of a command take 2 ms more.
func slowSyncs(command *exec.Cmd) *exec.Cmd {
	slow := exec.Command("strace", append([]string{"-f", "-qq", "--seccomp-bpf", "-I3", "-o", os.DevNull, "-e", "signal=none", "-e", "trace=fsync,fdatasync",
		"-e", "inject=fsync,fdatasync:delay_enter=2000"}, command.Args...)...)
	slow.Env, slow.Dir = command.Env, command.Dir
	return slow
}

func thousands(n int64) string { return message.NewPrinter(language.English).Sprint(n) }
