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

// Exit codes, as a shell gives them.
const (
	exitCannotRun = 126
	exitNotFound  = 127
	exitSignalled = 128 // plus the signal's number
)

var forwarded = []os.Signal{syscall.SIGINT, syscall.SIGTERM, syscall.SIGHUP, syscall.SIGQUIT, syscall.SIGUSR1, syscall.SIGUSR2}

// run gives a command this process's input, output and signals. gpus, if set, limits the sampler to those GPUs.
// It fails only if the command cannot be started.
func run(command []string, gpus string) (*runs.Metered, error) {
	const pendingSignals = 16
	signals := make(chan os.Signal, pendingSignals)
	signal.Notify(signals, forwarded...)
	defer signal.Stop(signals)

	sampler := startSampler(gpus)
	m, err := runTimed(command, signals)
	telemetry := sampler.stop()
	if err != nil {
		return nil, err
	}
	telemetry.Fill(&m.Metrics)
	m.GPUs = telemetry.GPUs()
	return m, nil
}

// runTimed measures what the operating system knows of a command.
func runTimed(command []string, signals <-chan os.Signal) (*runs.Metered, error) {
	child := exec.Command(command[0], command[1:]...)
	child.Stdin, child.Stdout, child.Stderr = os.Stdin, os.Stdout, os.Stderr
	runtime.LockOSThread() // the counter follows the children of this thread
	defer runtime.UnlockOSThread()
	cycles := countCycles()
	start := time.Now()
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
	const usage = "wait4, for the command and the children that it waited for"
	state := child.ProcessState
	return &runs.Metered{
		Format:   runs.MeteredFormat,
		Program:  filepath.Base(command[0]),
		Started:  start.UTC().Format(time.RFC3339),
		ExitCode: exitCodeOf(state),
		Metrics: runs.Metrics{
			WallClock: runs.Metric{Value: new(elapsed.Seconds()), Source: "monotonic clock"},
			CPUCycles: cycles(),
			CPUUser:   runs.Metric{Value: new(state.UserTime().Seconds()), Source: usage},
			CPUSystem: runs.Metric{Value: new(state.SystemTime().Seconds()), Source: usage},
		},
	}, nil
}

func exitCodeOf(state *os.ProcessState) int {
	if status, ok := state.Sys().(syscall.WaitStatus); ok && status.Signaled() {
		return exitSignalled + int(status.Signal())
	}
	return state.ExitCode()
}

func forward(signals <-chan os.Signal, child *os.Process, done <-chan struct{}) {
	for {
		select {
		case received := <-signals:
			if !mayBeTyped(received) {
				_ = child.Signal(received)
			}
		case <-done:
			return
		}
	}
}

// mayBeTyped reports whether a signal may have come from the terminal, which sends it to the whole foreground group.
// The child then has it already, and often takes a second Ctrl-C to mean "stop at once".
func mayBeTyped(received os.Signal) bool {
	if received != syscall.SIGINT && received != syscall.SIGQUIT {
		return false
	}
	foreground, err := unix.IoctlGetInt(unix.Stdin, unix.TIOCGPGRP)
	return err == nil && int32(foreground) == int32(unix.Getpgrp())
}
