package store

import (
	"sort"

	"example.com/fpm/internal/kv"
)

// clockRestarts lists the ticks whose time is before that of the last. They split the log into stretches in which
// time only goes forward. A log whose clock was never wrong is one stretch.
var clockRestarts = kv.Scattered("clock-restarts", kv.ListOf(kv.Int[int64]))

func noteClockRestart(tx *kv.Tx, tick int64) {
	earlier, _ := clockRestarts.Get(tx, onlyKey)
	clockRestarts.Put(tx, onlyKey, append(earlier, tick))
}

// SizeAt returns the number of events that the log had at a time, in Unix milliseconds. If a wrong clock has left the
// times out of order, it is the size that the fewest of them contradict.
func SizeAt(tx *kv.Tx, time int64) int64 {
	head := ReadHead(tx)
	indexOf := func(tick int64) int64 {
		if tick > head.ticks {
			return head.Checkpoint.Size
		}
		return ticks.Need(tx, kv.Number(tick)).Index
	}
	restarts, _ := clockRestarts.Get(tx, onlyKey)

	// A size scores one for each event below it that is dated by the time, and loses one for each that is dated later.
	var best, bestScore, score int64
	first := int64(1)
	for _, end := range append(restarts, head.ticks+1) {
		dated := sort.Search(int(end-first), func(i int) bool { return ticks.Need(tx, kv.Number(first+int64(i))).Time > time })
		size := indexOf(first + int64(dated))
		score += size - indexOf(first)
		if dated > 0 && score >= bestScore {
			best, bestScore = size, score
		}
		score -= indexOf(end) - size
		first = end
	}
	return best
}
