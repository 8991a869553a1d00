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
// times out of order, it is the size that the fewest of them contradict. From the last event's time on, it is the size
// of the whole log.
func SizeAt(tx *kv.Tx, time int64) int64 {
	head := ReadHead(tx)
	restarts, _ := clockRestarts.Get(tx, onlyKey)

	// Each stretch offers one place to cut the log: after its last tick that is dated by the time. A cut scores one for
	// each such tick before it, and loses one for each tick before it that is dated later. next follows the best cut.
	var score, bestScore int64
	first, next := int64(1), int64(1)
	for _, end := range append(restarts, head.ticks+1) {
		isLater := func(i int) bool { return ticks.Need(tx, kv.Number(first+int64(i))).Time > time }
		dated := int64(sort.Search(int(end-first), isLater))
		score += dated
		if dated > 0 && (score >= bestScore || first+dated > head.ticks) {
			next = first + dated
			bestScore = score
		}
		score -= end - first - dated
		first = end
	}
	if next > head.ticks {
		return head.Checkpoint.Size
	}
	return ticks.Need(tx, kv.Number(next)).Index
}
