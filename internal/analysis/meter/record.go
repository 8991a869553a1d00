package meter

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/durable"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/internal/formats/runs"
	"example.com/fpm/policy/privacy"
)

// Options say what to record besides the command's own use of the machine.
type Options struct {
	Result string // the benchmark's own result file
	Model  string
	GPUs   string // nvidia-smi's indexes
}

// Record runs a command and writes the run file. It returns the command's exit code, as a shell would.
func Record(ctx context.Context, command []string, path string, o Options) (exitCode int, _ error) {
	// A benchmark may take hours, so whatever can fail is tried first.
	if err := checkOutput(path, o.Result); err != nil {
		return 0, err
	}
	machine, err := probe(ctx, o.GPUs)
	if err != nil {
		return 0, err
	}
	before, _ := os.ReadFile(o.Result)
	start := time.Now()
	m, err := run(command, o.GPUs)
	if err != nil {
		exitCode = exitCannotRun
		if errors.Is(err, exec.ErrNotFound) || errors.Is(err, fs.ErrNotExist) {
			exitCode = exitNotFound
		}
		return exitCode, fault.Refused.Errorf("cannot run %s: %v", command[0], err).Hintf("check the command after --")
	}
	m.Hardware = machine
	m.Model = hardware.Known(new(privacy.Cleaner).Text(o.Model)) // often a path in someone's home
	var unread error
	if o.Result != "" {
		m.Results, unread = results(o.Result, before, start)
	}
	if err := save(path, m); err != nil {
		return m.ExitCode, fault.Unavailable.Errorf("cannot write %s: %v", path, err).Hintf("check the disk space")
	}
	if unread != nil {
		return m.ExitCode, fault.Refused.Errorf("%s has the hardware's metrics alone: --result %s: %v", path, o.Result, unread).
			Hintf("name the file that the benchmark writes")
	}
	return m.ExitCode, nil
}

func save(path string, m *runs.Metered) error {
	text, err := json.Marshal(m, json.Deterministic(true), jsontext.WithIndent("  "), jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	return durable.Replace(path, append(text, '\n'), 0o644)
}

// checkOutput refuses a path that cannot be written, or whose file is not fpm's to replace.
func checkOutput(path, result string) error {
	earlier, _ := os.ReadFile(path)
	isForeign := len(earlier) > 0 && !bytes.Contains(earlier, []byte(runs.MeteredFormat))
	if isForeign || filepath.Clean(path) == filepath.Clean(result) {
		return fault.Refused.Errorf("%s is another file than a run of fpm's", path).Hintf("choose another name for -o")
	}
	if err := tryWriting(path); err != nil {
		return fault.Refused.Errorf("cannot write %s: %v", path, err).Hintf("choose a file in a folder that you can write to")
	}
	return nil
}

func tryWriting(path string) error {
	trial, err := os.CreateTemp(filepath.Dir(path), ".fpm-")
	if err != nil {
		return err
	}
	if err := errors.Join(trial.Close(), os.Remove(trial.Name())); err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		return errors.New("it is a folder")
	}
	return nil
}

// probe leaves out every identifier, since the file belongs to no archive yet. A broken tool does not stop a benchmark.
func probe(ctx context.Context, gpus string) (machine events.Machine, _ error) {
	report, err := hardware.Probe(ctx)
	if err != nil {
		return events.Machine{Source: "the GPU tool failed"}, ctx.Err()
	}
	machine = report.Machine(nil, digest.Digest{})
	if gpus == "" {
		return machine, nil
	}
	all := machine.GPUs
	machine.GPUs = nil
	for text := range strings.SplitSeq(gpus, ",") {
		index, err := strconv.Atoi(text)
		if err != nil || index < 0 || index >= len(all) {
			return machine, fault.Usage.Errorf("--gpus has %.20q, and this machine has %d GPUs", text, len(all)).
				Hintf("give indexes from 0, such as 0,1")
		}
		machine.GPUs = append(machine.GPUs, all[index])
	}
	return machine, nil
}

// results takes only what the command added, since tools append to their files.
func results(path string, before []byte, start time.Time) ([]any, error) {
	saved, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if len(saved) > len(before) {
		saved = bytes.TrimPrefix(saved, before)
	} else if bytes.Equal(saved, before) && !isWrittenSince(path, start) {
		return nil, errors.New("the command wrote nothing new to it")
	}
	file, err := runs.Parse(saved)
	if err != nil {
		return nil, err
	}
	var cleaner privacy.Cleaner
	cleaner.Learn(saved)
	return file.Clean(&cleaner), nil
}

func isWrittenSince(path string, start time.Time) bool {
	const clockTick = 10 * time.Millisecond // a file's time lags behind the clock
	info, err := os.Stat(path)
	return err == nil && !info.ModTime().Before(start.Add(-clockTick))
}
