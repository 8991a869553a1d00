package hardware

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"strings"
	"time"

	"github.com/shirou/gopsutil/v4/cpu"
	"github.com/shirou/gopsutil/v4/host"
	"github.com/shirou/gopsutil/v4/mem"

	"example.com/fpm/fault"
)

// vendorTools has the command lines that list each vendor's cards, best first.
var vendorTools = [][][]string{
	{{"nvidia-smi", "-q", "-x"}},
	{{"amd-smi", "static", "--json"}, {"rocm-smi", "-a", "--showmeminfo", "vram", "--json"}},
	{{"system_profiler", "SPDisplaysDataType", "-json"}},
}

// Probe asks this machine. A tool that is there and fails is an error: its cards may well exist.
func Probe(ctx context.Context) (*Report, error) {
	r := &Report{}
	for _, commands := range vendorTools {
		if err := r.askAny(ctx, commands); err != nil {
			return nil, fault.Unavailable.Errorf("%v", err).
				Hintf("mend the driver, or read a report from a working node with --from FILE")
		}
	}
	r.machine.Source = cmp.Or(r.machine.Source, "no GPU tool")
	r.probeHost(ctx)
	return r, nil
}

// askAny stops at the first tool that works. If those that are installed all fail, it returns the last failure.
func (r *Report) askAny(ctx context.Context, commands [][]string) (failure error) {
	for _, command := range commands {
		if _, err := exec.LookPath(command[0]); err != nil {
			continue
		}
		failure = r.ask(ctx, command)
		if failure == nil {
			break
		}
	}
	return failure
}

func (r *Report) ask(ctx context.Context, command []string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	tool := exec.CommandContext(ctx, command[0], command[1:]...)
	tool.WaitDelay = time.Second
	output, err := tool.Output()
	if bytes.Contains(output, []byte("No devices were found")) {
		return nil
	}
	failed := func(cause error) error {
		first, _, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
		return fmt.Errorf("%s failed: %w: %.200s", strings.Join(command, " "), cause, first)
	}
	if err != nil {
		return failed(err)
	}
	if err := r.read(output); err != nil {
		return failed(err)
	}
	return nil
}

// probeHost leaves unknown what the system does not tell.
func (r *Report) probeHost(ctx context.Context) {
	h := &r.machine.Host
	r.hostName, _ = os.Hostname()
	if cpus, err := cpu.InfoWithContext(ctx); err == nil && len(cpus) > 0 {
		h.CPU = text(cpus[0].ModelName)
	}
	if cores, err := cpu.CountsWithContext(ctx, true); err == nil {
		h.Cores = Known(int64(cores))
	}
	if memory, err := mem.VirtualMemoryWithContext(ctx); err == nil {
		h.MemoryMiB = Known(int64(memory.Total / bytesPerMiB))
	}
	platform, _, version, _ := host.PlatformInformationWithContext(ctx)
	h.OS = text(strings.Join([]string{runtime.GOOS, platform, version}, " "))
}
