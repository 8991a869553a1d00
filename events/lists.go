package events

import (
	"encoding/binary"
	"fmt"
	"strings"

	"example.com/fpm/digest"
	"example.com/fpm/fault"
)

// RowList is rows of a table, counted from 1, ascending.
type RowList []int64

// MaxRowList keeps an event within its size.
const MaxRowList = 50_000

func (r RowList) validate() error {
	if len(r) > MaxRowList {
		return fault.Refused.Errorf("that is %d rows, and one event can name %d", len(r), MaxRowList).Hintf("leave out --rows, which means the whole table")
	}
	for i, row := range r {
		if row < 1 || !isCount(row) || (i > 0 && row <= r[i-1]) {
			return malformed("rows are counted from 1, and ascend")
		}
	}
	return nil
}

func (r RowList) String() string {
	text := strings.ReplaceAll(strings.Trim(fmt.Sprint([]int64(r[:min(len(r), 10)])), "[]"), " ", ", ")
	if len(r) > 10 {
		text += fmt.Sprintf(" and %d more", len(r)-10)
	}
	return text
}

// Selection is submissions by their numbers, which count them in log order: each is a varint, the step from the last.
// The checkpoint that the signer saw fixes what a number means, so a replay needs no stored list.
type Selection []byte

// Select takes ascending numbers.
func Select[Number ~int64](numbers []Number) (s Selection) {
	var last Number
	for _, n := range numbers {
		s, last = binary.AppendUvarint(s, uint64(n-last)), n
	}
	return s
}

// Numbers returns nil for a malformed selection.
func (s Selection) Numbers() (numbers []int64) {
	for last := int64(0); len(s) > 0; {
		step, length := binary.Uvarint(s)
		if last += int64(step); length <= 0 || step == 0 || !isCount(int64(step), last) {
			return nil
		}
		numbers, s = append(numbers, last), s[length:]
	}
	return numbers
}

// Subjects mentions the selection.
func (s Selection) Subjects() []Subject { return []Subject{About(AboutSelection, digest.Of(s))} }

// Indexes are places in the log after genesis, ascending.
type Indexes []int64

func (list Indexes) validate() error {
	var last int64
	for _, index := range list {
		if index <= last || !isCount(index) {
			return malformed("the indexes of events are above 0, and ascend")
		}
		last = index
	}
	return nil
}
