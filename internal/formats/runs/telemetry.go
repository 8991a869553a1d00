package runs

import (
	"bufio"
	"bytes"
	"cmp"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"example.com/fpm/internal/formats/hardware"
)

// Telemetry sums up the CSV that nvidia-smi streams. It keeps no samples, so a run may last for days.
type Telemetry struct {
	// First, if set, is called at the first sample.
	First func()
	gpus  map[string]*gpuSums
}

type gpuSums struct {
	last   map[string]float64
	lastAt time.Time
	sums   map[string]*sum
}

// sum is one column of one GPU. The integral is over seconds, by the trapezoid rule.
type sum struct{ count, total, peak, integral float64 }

// slowdowns are the reasons for a low clock that are limits being hit: power cap, hardware slowdown, thermal and power brake.
const slowdowns = 0x4 | 0x8 | 0x20 | 0x40 | 0x80

var telemetryColumns = map[string]string{
	"power.draw.instant": "power", "power.draw": "power", "power.draw.average": "power", "memory.used": "memory", "utilization.gpu": "use",
	"clocks.current.sm": "sm", "clocks.sm": "sm", "clocks.current.memory": "mem", "clocks.mem": "mem",
	"clocks_event_reasons.active": "throttled", "clocks_throttle_reasons.active": "throttled",
}

func isTelemetry(text []byte) bool {
	header, _, _ := bytes.Cut(text, []byte("\n"))
	return bytes.HasPrefix(header, []byte("timestamp,")) && (bytes.Contains(header, []byte("power.draw")) || bytes.Contains(header, []byte("utilization.gpu")))
}

// Read takes samples until the stream ends. It skips a line that is cut short.
func (t *Telemetry) Read(stream io.Reader) {
	var header []string
	for lines := bufio.NewScanner(stream); lines.Scan(); {
		cells := strings.Split(lines.Text(), ",")
		for i, cell := range cells {
			if cells[i] = strings.TrimSpace(cell); i > 0 {
				cells[i], _, _ = strings.Cut(cells[i], " ") // a unit
			}
		}
		if cells[0] == "timestamp" {
			header = cells
		} else if at, err := time.ParseInLocation("2006/01/02 15:04:05.999", cells[0], time.Local); err == nil && len(cells) == len(header) {
			t.add(at, header, cells)
		}
	}
}

func (t *Telemetry) add(at time.Time, header, cells []string) {
	values, index := map[string]float64{}, ""
	for i, name := range header {
		switch column := telemetryColumns[name]; {
		case name == "index":
			index = cells[i]
		case column == "throttled":
			if reasons, err := strconv.ParseUint(cells[i], 0, 64); err == nil {
				values[column] = float64(100 * min(1, reasons&slowdowns))
			}
		case column != "":
			if value, err := strconv.ParseFloat(cells[i], 64); err == nil && value >= 0 && value < 1e12 {
				values[column] = value
			}
		}
	}
	if use, known := values["use"]; known && values["sm"] > 0 {
		values["cycles"] = use / 100 * values["sm"] * 1e6
	}
	if t.gpus == nil {
		if t.gpus = map[string]*gpuSums{}; t.First != nil {
			t.First()
		}
	}
	if t.gpus[index] == nil {
		t.gpus[index] = &gpuSums{sums: map[string]*sum{}}
	}
	gpu := t.gpus[index]
	for column, value := range values {
		s := cmp.Or(gpu.sums[column], &sum{})
		s.count, s.total, s.peak, gpu.sums[column] = s.count+1, s.total+value, max(s.peak, value), s
		// The stamps are the wall clock's, which may be set back or jump an hour ahead.
		if before, known := gpu.last[column]; known && at.After(gpu.lastAt) && at.Sub(gpu.lastAt) < 30*time.Minute {
			s.integral += (before + value) / 2 * at.Sub(gpu.lastAt).Seconds()
		}
	}
	gpu.last, gpu.lastAt = values, at
}

// GPUs is the number of GPUs that gave samples, or nil.
func (t *Telemetry) GPUs() *float64 { return hardware.Known(float64(len(t.gpus))) }

// Fill sets the GPU metrics: sums over the GPUs for amounts, and means for the rest.
func (t *Telemetry) Fill(m *Metrics) {
	over := func(column, source string, least float64, value func(*sum) float64) Metric {
		total := 0.0
		for _, index := range slices.Sorted(maps.Keys(t.gpus)) {
			s := t.gpus[index].sums[column]
			if s == nil || s.count < least {
				return Metric{Source: "nvidia-smi gave too few values"}
			}
			total += value(s)
		}
		if len(t.gpus) == 0 {
			return Metric{Source: "no samples from nvidia-smi"}
		}
		return Metric{&total, "nvidia-smi: " + source}
	}
	mean := func(s *sum) float64 { return s.total / s.count / float64(len(t.gpus)) }
	integral := func(s *sum) float64 { return s.integral }
	m.PeakVRAM = over("memory", "memory.used", 1, func(s *sum) float64 { return s.peak })
	m.Utilisation, m.SMClock, m.MemClock = over("use", "utilization.gpu", 1, mean), over("sm", "clocks.sm", 1, mean), over("mem", "clocks.mem", 1, mean)
	m.Throttled = over("throttled", "samples with a power or thermal limit active", 1, mean)
	m.Energy = over("power", "power draw, by the trapezoid rule", 2, integral)
	m.GPUTime = over("use", "utilisation over time", 2, func(s *sum) float64 { return s.integral / 100 })
	m.GPUCycles = over("cycles", "estimated as utilisation times SM clock, over time", 2, integral)
}
