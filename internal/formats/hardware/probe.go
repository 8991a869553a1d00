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

// Probe asks this machine. A tool that is there and fails is an error: its cards may well exist.
func Probe(ctx context.Context) (*Report, error) {
	r := &Report{}
	for _, vendor := range [][][]string{
		{{"nvidia-smi", "-q", "-x"}},
		{{"amd-smi", "static", "--json"}, {"rocm-smi", "-a", "--showmeminfo", "vram", "--json"}},
		{{"system_profiler", "SPDisplaysDataType", "-json"}},
	} {
		var err error
		for _, command := range vendor {
			if _, absent := exec.LookPath(command[0]); absent == nil {
				if err = r.ask(ctx, command); err == nil {
					break
				}
			}
		}
		if err != nil {
			return nil, fault.Unavailable.Errorf("%v", err).Hintf("mend the driver, or read a report from a working node with --from FILE")
		}
	}
	r.machine.Source = cmp.Or(r.machine.Source, "no GPU tool")
	r.probeHost(ctx)
	return r, nil
}

func (r *Report) ask(ctx context.Context, command []string) error {
	ctx, cancel := context.WithTimeout(ctx, time.Minute)
	defer cancel()
	tool := exec.CommandContext(ctx, command[0], command[1:]...)
	tool.WaitDelay = time.Second
	output, err := tool.Output()
	if bytes.Contains(output, []byte("No devices were found")) {
		return nil
	} else if err == nil {
		err = r.read(output)
	}
	if err != nil {
		first, _, _ := strings.Cut(strings.TrimSpace(string(output)), "\n")
		return fmt.Errorf("%s failed: %w: %.200s", strings.Join(command, " "), err, first)
	}
	return nil
}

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
		h.MemoryMiB = Known(int64(memory.Total >> 20))
	}
	platform, _, version, _ := host.PlatformInformationWithContext(ctx)
	h.OS = text(strings.Join([]string{runtime.GOOS, platform, version}, " "))
}
