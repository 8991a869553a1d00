package meter

import (
	"encoding/binary"
	"unsafe"

	"golang.org/x/sys/unix"

	"example.com/fpm/internal/formats/runs"
)

// countCycles counts in each process that this thread starts, from its exec on. It returns the way to read the sum.
func countCycles() func() runs.Metric {
	attributes := &unix.PerfEventAttr{
		Type:   unix.PERF_TYPE_HARDWARE,
		Config: unix.PERF_COUNT_HW_CPU_CYCLES,
		Size:   uint32(unsafe.Sizeof(unix.PerfEventAttr{})),
		Bits: unix.PerfBitDisabled | unix.PerfBitInherit | unix.PerfBitEnableOnExec |
			unix.PerfBitExcludeKernel | unix.PerfBitExcludeHv,
	}
	const thisThread, anyCPU, noGroup = 0, -1, -1
	counter, err := unix.PerfEventOpen(attributes, thisThread, anyCPU, noGroup, unix.PERF_FLAG_FD_CLOEXEC)
	if err != nil {
		return func() runs.Metric { return runs.Metric{Source: "no readable counter: " + err.Error()} }
	}
	return func() runs.Metric {
		defer unix.Close(counter)
		var count [8]byte
		if _, err := unix.Read(counter, count[:]); err != nil || count == [8]byte{} {
			return runs.Metric{Source: "the counter did not count"}
		}
		cycles := float64(binary.NativeEndian.Uint64(count[:]))
		return runs.Metric{Value: &cycles, Source: "perf_event_open: cycles in user space"}
	}
}
