// Package meter runs a benchmark, and records what the hardware did meanwhile.
package meter

import (
	"errors"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"runtime"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"example.com/fpm/internal/formats/runs"
)

// run gives a command this process's input, output and signals. gpus, if set, limits the sampler to those GPUs.
// It fails only if the command cannot be started.
func run(command []string, gpus string) (*runs.Metered, error) {
	signals := make(chan os.Signal, 16)
	signal.Notify(signals, syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2)
	defer signal.Stop(signals)
	sampler := startSampler(gpus)
	m := &runs.Metered{Format: runs.MeteredFormat, Program: filepath.Base(command[0])}
	defer func() {
		telemetry := sampler.stop()
		telemetry.Fill(&m.Metrics)
		m.GPUs = telemetry.GPUs()
	}()

	child := exec.Command(command[0], command[1:]...)
	child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr
	runtime.LockOSThread() // the counter follows the children of this thread
	defer runtime.UnlockOSThread()
	cycles, start := countCycles(), time.Now()
	if err := child.Start(); err != nil {
		return nil, err
	}
	done := make(chan struct{})
	go forward(signals, child.Process, done)
	err := child.Wait()
	elapsed := time.Since(start)
	close(done)
	if _, ended := errors.AsType[*exec.ExitError](err); err != nil && !ended {
		return nil, err
	}
	state := child.ProcessState
	if m.ExitCode = state.ExitCode(); state.Sys().(syscall.WaitStatus).Signaled() {
		m.ExitCode = 128 + int(state.Sys().(syscall.WaitStatus).Signal())
	}
	const usage = "wait4, for the command and the children that it waited for"
	m.Started, m.Metrics = start.UTC().Format(time.RFC3339), runs.Metrics{
		WallClock: runs.Metric{Value: new(elapsed.Seconds()), Source: "monotonic clock"}, CPUCycles: cycles(),
		CPUUser:   runs.Metric{Value: new(state.UserTime().Seconds()), Source: usage},
		CPUSystem: runs.Metric{Value: new(state.SystemTime().Seconds()), Source: usage},
	}
	return m, nil
}

func forward(signals <-chan os.Signal, child *os.Process, done <-chan struct{}) {
	for {
		select {
		case received := <-signals:
			// A terminal sends its own to the whole foreground group, and a second Ctrl-C often means "stop at once".
			group, err := unix.IoctlGetInt(unix.Stdin, unix.TIOCGPGRP)
			if typed := received == syscall.SIGINT || received == syscall.SIGQUIT; !typed || err != nil || int32(group) != int32(unix.Getpgrp()) {
				_ = child.Signal(received)
			}
		case <-done:
			return
		}
	}
}
