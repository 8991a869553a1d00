package main

import (
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"example.com/fpm/internal/fpmtest/synthetic"
)

// blocks returns a page's sh blocks as one script. Those marked console need a server or other programs, and are not run.
func blocks(path string) (script string) {
	for _, match := range regexp.MustCompile("(?s)```sh\n(.*?)```").FindAllStringSubmatch(string(synthetic.Must(os.ReadFile(path))), -1) {
		script += match[1]
	}
	return script
}

// Each page starts from the README's archive, in an empty home.
func TestTheDocsCommandsRun(t *testing.T) {
	for _, page := range synthetic.Must(filepath.Glob("../../docs/*.md")) {
		if blocks(page) == "" {
			continue
		}
		t.Run(filepath.Base(page), func(t *testing.T) {
			t.Parallel()
			shell := exec.Command("sh", "-exc", blocks("../../README.md")+blocks(page))
			shell.Dir = t.TempDir()
			shell.Env = bareEnv("HOME="+shell.Dir, "PATH="+filepath.Dir(binary)+":/usr/bin:/bin")
			synthetic.Must(0, os.CopyFS(filepath.Join(shell.Dir, "examples"), os.DirFS("../../examples")))
			if output, err := shell.CombinedOutput(); err != nil {
				t.Errorf("%v\n%s", err, output[max(0, len(output)-2000):])
			}
		})
	}
}

func TestEveryCommandHasAnExampleWithItsOwnFlags(t *testing.T) {
	root := newApp().rootCommand()
	for commands := root.Commands(); len(commands) > 0; commands = append(commands[1:], commands[0].Commands()...) {
		command := commands[0]
		if command.Runnable() && !command.HasSubCommands() && !strings.Contains(command.Example, command.CommandPath()) {
			t.Errorf("%s has no example", command.CommandPath())
		}
		for line := range strings.Lines(command.Example) {
			own, _, _ := strings.Cut(line, " -- ")
			shown, _, _ := root.Find(strings.Fields(own)[1:])
			for _, flag := range regexp.MustCompile(` --([a-z0-9-]+)`).FindAllStringSubmatch(own, -1) {
				if shown.Flag(flag[1]) == nil {
					t.Errorf("%s has no flag --%s", shown.CommandPath(), flag[1])
				}
			}
		}
	}
	if script := synthetic.Must(exec.Command(binary, "completion", "bash").Output()); !bytes.Contains(script, []byte("__start_fpm")) {
		t.Error("there is no completion")
	}
}
