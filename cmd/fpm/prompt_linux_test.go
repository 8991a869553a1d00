package main

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"example.com/fpm/internal/fpmtest/synthetic"
)

// terminal is a command on a pseudo-terminal of its own.
type terminal struct {
	t              *testing.T
	command        *exec.Cmd
	keyboard, line *os.File // the user's side, and the command's
	screen         *bufio.Reader
}

// terminalPatience only ends a test that would otherwise hang.
const terminalPatience = time.Minute

func (w *world) onTerminal(args ...string) *terminal {
	descriptor := synthetic.Must(unix.Open("/dev/ptmx", unix.O_RDWR|unix.O_NOCTTY|unix.O_NONBLOCK|unix.O_CLOEXEC, 0))
	synthetic.Must(0, unix.IoctlSetPointerInt(descriptor, unix.TIOCSPTLCK, 0))
	number := synthetic.Must(unix.IoctlGetInt(descriptor, unix.TIOCGPTN))
	p := &terminal{t: w.t, command: w.command(args...), keyboard: os.NewFile(uintptr(descriptor), "ptmx")}
	p.line = synthetic.Must(os.OpenFile(fmt.Sprint("/dev/pts/", number), os.O_RDWR|unix.O_NOCTTY, 0))
	p.screen = bufio.NewReader(p.keyboard)
	synthetic.Must(0, p.keyboard.SetReadDeadline(time.Now().Add(terminalPatience)))
	p.command.Stdin, p.command.Stdout, p.command.Stderr = p.line, p.line, p.line
	p.command.SysProcAttr = &syscall.SysProcAttr{Setsid: true, Setctty: true}
	synthetic.Must(0, p.command.Start())
	stuck := time.AfterFunc(terminalPatience, func() { _ = p.command.Process.Kill() })
	w.t.Cleanup(func() {
		stuck.Stop()
		_ = p.command.Process.Kill()
		_ = p.keyboard.Close()
		_ = p.line.Close()
	})
	return p
}

// await reads the screen up to a text.
func (p *terminal) await(text string) {
	p.t.Helper()
	var shown []byte
	for !strings.HasSuffix(string(shown), text) {
		next, err := p.screen.ReadByte()
		if err != nil {
			p.t.Fatalf("no %q on the screen: %v\n%s", text, err, shown)
		}
		shown = append(shown, next)
	}
}

func (p *terminal) echoes() bool {
	return synthetic.Must(unix.IoctlGetTermios(int(p.line.Fd()), unix.TCGETS)).Lflag&unix.ECHO != 0
}

// press types the keys that end the command.
func (p *terminal) press(keys string, code int) {
	p.t.Helper()
	synthetic.Must(p.keyboard.WriteString(keys))
	if got := exitCode(p.command.Wait()); got != code {
		p.t.Errorf("%v after %q: exit code %d, want %d", p.command.Args[1:], keys, got, code)
	}
	if !p.echoes() {
		p.t.Errorf("%v left the terminal with no echo", p.command.Args[1:])
	}
}

const ctrlC = "\x03"

func TestAQuestionHoldsNoLock(t *testing.T) {
	w := newWorld(t)
	shown, shownRef := w.table(1)
	later, laterRef := w.table(2)
	w.expect(0, "submit", shown)
	ask := func() *terminal {
		p := w.onTerminal("withdraw", "--where", "true", "--reason", "synthetic", "--key", "reviewer-1")
		p.await("[y/N] ")
		return p
	}
	status := func(ref string) string { return w.expect(0, "show", ref, "--json") }

	ask().press(ctrlC, 3)
	ask().press("\n", 1)
	if strings.Contains(status(shownRef), `"status": "withdrawn"`) {
		t.Fatal("it was withdrawn with no yes")
	}

	p := ask()
	w.expect(0, "submit", later) // it would wait for the lock
	p.press("y\n", 0)
	if !strings.Contains(status(shownRef), `"status": "withdrawn"`) || strings.Contains(status(laterRef), `"status": "withdrawn"`) {
		t.Errorf("the yes was not for what was shown:\n%s", w.expect(0, "list"))
	}
}

func TestAPassphraseHoldsNoLock(t *testing.T) {
	w := newWorld(t)
	encrypted := synthetic.Must(w.Keys["reviewer-1"].EncryptedPEM([]byte("synthetic")))
	synthetic.Must(0, os.WriteFile(filepath.Join(w.Root, "locked"), encrypted, 0o600))
	ask := func(question string, args ...string) *terminal {
		p := w.onTerminal(args...)
		p.await(question)
		for start := time.Now(); p.echoes() && time.Since(start) < terminalPatience; {
			time.Sleep(time.Millisecond)
		}
		return p
	}
	ask("New passphrase: ", "keygen", "new", "--passphrase").press(ctrlC, 3)
	ask("Passphrase for locked: ", "queue", "--key", "locked").press(ctrlC, 3)
	p := ask("Passphrase for locked: ", "queue", "--key", "locked")
	w.expect(0, "list")
	p.press("synthetic\n", 0)
}

func TestAYesIsJudgedByWhatWasShown(t *testing.T) {
	w := newWorld(t)
	files := synthetic.Table{Columns: map[string]any{"latency_ms": synthetic.At(5, 1000.0)}}.Files()
	ref := files[0].SHA256.String()
	w.expect(0, "submit", synthetic.Write(t.TempDir(), files...))
	p := w.onTerminal("review", ref, "--approve", "--key", "reviewer-1")
	p.await("[y/N] ")
	w.expect(0, "review", ref, "--reject", "--reason", "from another terminal", "--key", "reviewer-1")
	defer serve(w.Dir).stop() // and a server has taken the folder meanwhile
	p.press("y\n", 1)
	p.await("fpm: hint: ")
}
