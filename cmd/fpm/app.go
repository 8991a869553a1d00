package main

import (
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/schollz/progressbar/v3"
	"golang.org/x/term"

	"example.com/fpm/client"
	"example.com/fpm/events"
)

// app is one run of the program: the flags that every command has, and what the command has opened and printed.
type app struct {
	archive    string
	archiveID  string
	publicTree string // --tree, on the commands that have it
	ca         string
	keyFile    string
	keyText    string // what --key held, if keyFile is hiddenKey
	keyless    keylessFlags
	witness    witnessFlags

	remotes  func() (client.Remotes, error) // reads them once
	client   *client.Client                 // nil until open
	out      *output
	bar      *progressbar.ProgressBar // nil until some work is slow
	said     []events.Finding
	started  bool // the command line was accepted
	exitCode int  // of a command that "fpm run" wrapped
}

func newApp() *app {
	return &app{
		out:     &output{},
		remotes: sync.OnceValues(func() (client.Remotes, error) { return client.ReadRemotes(home()) }),
	}
}

// home is the folder of this client's state. It is empty if this user has no folder for settings.
func home() string {
	if dir := os.Getenv("FPM_HOME"); dir != "" {
		return dir
	}
	config, err := os.UserConfigDir()
	if err != nil {
		return ""
	}
	return filepath.Join(config, "fpm")
}

// say writes a line of progress or advice to standard error.
func (a *app) say(format string, args ...any) {
	fmt.Fprintln(os.Stderr, "fpm:", plain(fmt.Sprintf(format, args...)))
}

// sayFindings says each once, however often a command comes by it.
func (a *app) sayFindings(findings []events.Finding) {
	for _, finding := range findings {
		if !slices.Contains(a.said, finding) {
			a.said = append(a.said, finding)
			a.say("%s: %s", finding.Severity, finding)
		}
	}
}

func (a *app) logger() *slog.Logger { return slog.New(slog.NewTextHandler(os.Stderr, nil)) }

const (
	barDelay  = 300 * time.Millisecond // quicker work gets no bar
	barRedraw = 100 * time.Millisecond
)

// progress draws a bar on a terminal, once the work has taken long enough to wonder about.
func (a *app) progress(what string) func(done, total int64) {
	start := time.Now()
	return func(done, total int64) {
		if a.bar == nil {
			if time.Since(start) <= barDelay || !term.IsTerminal(int(os.Stderr.Fd())) {
				return
			}
			a.bar = progressbar.NewOptions64(total,
				progressbar.OptionSetWriter(os.Stderr),
				progressbar.OptionThrottle(barRedraw),
				progressbar.OptionShowCount(),
				progressbar.OptionClearOnFinish())
		}
		a.bar.Describe(what)
		a.bar.ChangeMax64(total)
		_ = a.bar.Set64(done)
	}
}
