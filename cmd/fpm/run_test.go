package main

import (
	"bufio"
	"bytes"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"example.com/fpm/internal/fpmtest/synthetic"
)

func TestRunPassesOnSignals(t *testing.T) {
	file := filepath.Join(t.TempDir(), "run.json")
	command := exec.Command(binary, "run", "-o", file, "--", "sh", "-c", "echo ready; exec sleep 60")
	output := synthetic.Must(command.StdoutPipe())
	synthetic.Must(0, command.Start())
	synthetic.Must(bufio.NewReader(output).ReadString('\n'))
	synthetic.Must(0, command.Process.Signal(syscall.SIGTERM))
	if code := exitCode(command.Wait()); code != 143 || !bytes.Contains(synthetic.Must(os.ReadFile(file)), []byte(`"exit_code": 143`)) {
		t.Errorf("exit code %d", code)
	}
	if code := exitCode(exec.Command(binary, "run", "-o", file, "--", "./absent").Run()); code != 127 {
		t.Errorf("exit code %d for a missing command", code)
	}
}
