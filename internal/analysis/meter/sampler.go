package meter

import (
	"os/exec"
	"syscall"
	"time"

	"example.com/fpm/internal/formats/runs"
)

// sampler is one nvidia-smi process that streams at 10 Hz. Starting one for each sample would take a whole core.
type sampler struct {
	process   *exec.Cmd
	telemetry *runs.Telemetry
	ended     chan struct{}
}

// startSampler returns once there is a first sample, or none can be had.
func startSampler(gpus string) *sampler {
	// Older drivers know the last two fields by other names, and then refuse the whole query.
	for _, fields := range []string{"power.draw.instant,clocks_event_reasons.active", "power.draw,clocks_throttle_reasons.active"} {
		args := []string{"--query-gpu=timestamp,index,memory.used,utilization.gpu,clocks.sm,clocks.mem," + fields, "--format=csv,nounits", "-lms", "100"}
		if gpus != "" {
			args = append(args, "-i", gpus)
		}
		first := make(chan struct{})
		s := &sampler{process: exec.Command("nvidia-smi", args...), telemetry: &runs.Telemetry{First: func() { close(first) }}, ended: make(chan struct{})}
		s.process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of Ctrl-C's reach
		stream, err := s.process.StdoutPipe()
		if err != nil || s.process.Start() != nil {
			break
		}
		go func() {
			defer close(s.ended)
			s.telemetry.Read(stream)
		}()
		select {
		case <-first:
		case <-time.After(5 * time.Second):
		case <-s.ended:
			if s.telemetry.GPUs() == nil {
				s.stop()
				continue
			}
		}
		return s
	}
	return &sampler{telemetry: &runs.Telemetry{}}
}

func (s *sampler) stop() *runs.Telemetry {
	if s.process != nil {
		// One more sample covers the command's end.
		for _, step := range []struct {
			wait   time.Duration
			signal syscall.Signal
		}{{110 * time.Millisecond, syscall.SIGTERM}, {2 * time.Second, syscall.SIGKILL}} {
			select {
			case <-s.ended:
			case <-time.After(step.wait):
			}
			_ = syscall.Kill(-s.process.Process.Pid, step.signal)
		}
		_ = s.process.Wait()
		<-s.ended
	}
	return s.telemetry
}
