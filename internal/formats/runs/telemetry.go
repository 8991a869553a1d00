package runs

import (
	"bufio"
	"bytes"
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

// slowdowns are those of NVML's reasons for a low clock that mean a limit was hit.
const (
	powerCap         = 0x4
	hardwareSlowdown = 0x8
	softwareThermal  = 0x20
	hardwareThermal  = 0x40
	powerBrake       = 0x80
	slowdowns        = powerCap | hardwareSlowdown | softwareThermal | hardwareThermal | powerBrake
)

const (
	stampLayout = "2006/01/02 15:04:05.999"
	// longestGap is the most time between two samples that counts. The stamps are the wall clock's, which may be set
	// back, or jump an hour ahead.
	longestGap = 30 * time.Minute
	maxReading = 1e12
)

// telemetryColumns gives one name to the columns that versions of nvidia-smi call differently.
var telemetryColumns = map[string]string{
	"power.draw":                     "power",
	"power.draw.instant":             "power",
	"power.draw.average":             "power",
	"memory.used":                    "memory",
	"utilization.gpu":                "use",
	"clocks.sm":                      "sm",
	"clocks.current.sm":              "sm",
	"clocks.mem":                     "mem",
	"clocks.current.memory":          "mem",
	"clocks_event_reasons.active":    "throttled",
	"clocks_throttle_reasons.active": "throttled",
}

func isTelemetry(text []byte) bool {
	header, _, _ := bytes.Cut(text, []byte("\n"))
	if !bytes.HasPrefix(header, []byte("timestamp,")) {
		return false
	}
	return bytes.Contains(header, []byte("power.draw")) || bytes.Contains(header, []byte("utilization.gpu"))
}

// Read takes samples until the stream ends. It skips a line that is cut short.
func (t *Telemetry) Read(stream io.Reader) {
	var header []string
	lines := bufio.NewScanner(stream)
	for lines.Scan() {
		cells := splitCells(lines.Text())
		if cells[0] == "timestamp" {
			header = cells
			continue
		}
		at, err := time.ParseInLocation(stampLayout, cells[0], time.Local)
		if err != nil || len(cells) != len(header) {
			continue
		}
		index, values := readSample(header, cells)
		t.gpu(index).add(at, values)
	}
}

// splitCells drops the unit of each cell after the time stamp.
func splitCells(line string) []string {
	cells := strings.Split(line, ",")
	for i, cell := range cells {
		cells[i] = strings.TrimSpace(cell)
		if i > 0 {
			cells[i], _, _ = strings.Cut(cells[i], " ")
		}
	}
	return cells
}

// readSample returns the index of a line's GPU, and the values that can be read.
func readSample(header, cells []string) (index string, values map[string]float64) {
	values = map[string]float64{}
	for i, name := range header {
		column := telemetryColumns[name]
		switch {
		case name == "index":
			index = cells[i]
		case column == "throttled": // 100 or 0, so that its mean is a percentage
			if reasons, err := strconv.ParseUint(cells[i], 0, 64); err == nil {
				values[column] = float64(100 * min(1, reasons&slowdowns))
			}
		case column != "":
			if value, err := strconv.ParseFloat(cells[i], 64); err == nil && value >= 0 && value < maxReading {
				values[column] = value
			}
		}
	}
	if use, known := values["use"]; known && values["sm"] > 0 {
		values["cycles"] = use / 100 * values["sm"] * million
	}
	return index, values
}

// gpu returns the sums of a GPU, and starts them at its first sample.
func (t *Telemetry) gpu(index string) *gpuSums {
	if t.gpus == nil {
		t.gpus = map[string]*gpuSums{}
		if t.First != nil {
			t.First()
		}
	}
	if t.gpus[index] == nil {
		t.gpus[index] = &gpuSums{sums: map[string]*sum{}}
	}
	return t.gpus[index]
}

func (g *gpuSums) add(at time.Time, values map[string]float64) {
	gap := at.Sub(g.lastAt)
	for column, value := range values {
		s := g.sums[column]
		if s == nil {
			s = &sum{}
			g.sums[column] = s
		}
		s.count++
		s.total += value
		s.peak = max(s.peak, value)
		if before, known := g.last[column]; known && gap > 0 && gap < longestGap {
			s.integral += (before + value) / 2 * gap.Seconds()
		}
	}
	g.last = values
	g.lastAt = at
}

// GPUs is the number of GPUs that gave samples, or nil.
func (t *Telemetry) GPUs() *float64 { return hardware.Known(float64(len(t.gpus))) }

// Fill sets the GPU metrics: sums over the GPUs for amounts, and means for the rest.
func (t *Telemetry) Fill(m *Metrics) {
	const oneSample, twoSamples = 1, 2 // an integral needs two
	peak := func(s *sum) float64 { return s.peak }
	mean := func(s *sum) float64 { return s.total / s.count / float64(len(t.gpus)) }
	integral := func(s *sum) float64 { return s.integral }
	busyTime := func(s *sum) float64 { return s.integral / 100 }
	m.PeakVRAM = t.overGPUs("memory", "memory.used", oneSample, peak)
	m.Utilisation = t.overGPUs("use", "utilization.gpu", oneSample, mean)
	m.SMClock = t.overGPUs("sm", "clocks.sm", oneSample, mean)
	m.MemClock = t.overGPUs("mem", "clocks.mem", oneSample, mean)
	m.Throttled = t.overGPUs("throttled", "samples with a power or thermal limit active", oneSample, mean)
	m.Energy = t.overGPUs("power", "power draw, by the trapezoid rule", twoSamples, integral)
	m.GPUTime = t.overGPUs("use", "utilisation over time", twoSamples, busyTime)
	m.GPUCycles = t.overGPUs("cycles", "estimated as utilisation times SM clock, over time", twoSamples, integral)
}

// overGPUs adds up a value of one column, unless a GPU has too few samples of it.
func (t *Telemetry) overGPUs(column, source string, fewest float64, value func(*sum) float64) Metric {
	if len(t.gpus) == 0 {
		return Metric{Source: "no samples from nvidia-smi"}
	}
	total := 0.0
	for _, index := range slices.Sorted(maps.Keys(t.gpus)) {
		s := t.gpus[index].sums[column]
		if s == nil || s.count < fewest {
			return Metric{Source: "nvidia-smi gave too few values"}
		}
		total += value(s)
	}
	return Metric{Value: &total, Source: "nvidia-smi: " + source}
}
