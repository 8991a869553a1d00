package meter

import (
	"os/exec"
	"strconv"
	"syscall"
	"time"

	"example.com/fpm/internal/formats/runs"
)

const (
	sampleInterval  = 100 * time.Millisecond
	firstSampleWait = 5 * time.Second
	lastSampleWait  = sampleInterval + 10*time.Millisecond // one more sample covers the command's end
	terminationWait = 2 * time.Second
)

const commonFields = "timestamp,index,memory.used,utilization.gpu,clocks.sm,clocks.mem,"

// queries are tried in order. Older drivers know the last two fields by other names, and refuse a query with the new ones.
var queries = []string{
	commonFields + "power.draw.instant,clocks_event_reasons.active",
	commonFields + "power.draw,clocks_throttle_reasons.active",
}

// sampler is one nvidia-smi process that streams at 10 Hz. Starting one for each sample would take a whole core.
type sampler struct {
	process   *exec.Cmd
	telemetry *runs.Telemetry
	first     chan struct{} // closed at the first sample
	ended     chan struct{} // closed when the output ends
}

// startSampler returns once there is a first sample, or none can be had.
func startSampler(gpus string) *sampler {
	for _, query := range queries {
		s, err := launch(query, gpus)
		if err != nil {
			break
		}
		if !s.isRefused() {
			return s
		}
		s.stop()
	}
	return &sampler{telemetry: &runs.Telemetry{}}
}

func launch(query, gpus string) (*sampler, error) {
	interval := strconv.FormatInt(sampleInterval.Milliseconds(), 10)
	args := []string{"--query-gpu=" + query, "--format=csv,nounits", "-lms", interval}
	if gpus != "" {
		args = append(args, "-i", gpus)
	}
	s := &sampler{process: exec.Command("nvidia-smi", args...), first: make(chan struct{}), ended: make(chan struct{})}
	s.telemetry = &runs.Telemetry{First: func() { close(s.first) }}
	s.process.SysProcAttr = &syscall.SysProcAttr{Setpgid: true} // out of Ctrl-C's reach
	stream, err := s.process.StdoutPipe()
	if err != nil {
		return nil, err
	}
	if err := s.process.Start(); err != nil {
		return nil, err
	}
	go func() {
		defer close(s.ended)
		s.telemetry.Read(stream)
	}()
	return s, nil
}

// isRefused waits for the first sample, and reports whether the tool ended without one.
func (s *sampler) isRefused() bool {
	select {
	case <-s.first:
		return false
	case <-time.After(firstSampleWait):
		return false
	case <-s.ended:
		return s.telemetry.GPUs() == nil
	}
}

func (s *sampler) stop() *runs.Telemetry {
	if s.process == nil {
		return s.telemetry
	}
	s.signalAfter(lastSampleWait, syscall.SIGTERM)
	s.signalAfter(terminationWait, syscall.SIGKILL)
	_ = s.process.Wait()
	<-s.ended
	return s.telemetry
}

// signalAfter signals the tool's process group when its output ends, or else after the wait.
func (s *sampler) signalAfter(wait time.Duration, signal syscall.Signal) {
	select {
	case <-s.ended:
	case <-time.After(wait):
	}
	_ = syscall.Kill(-s.process.Process.Pid, signal)
}
