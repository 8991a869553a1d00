package events

import (
	"encoding/binary"
	"fmt"
	"strconv"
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
		return fault.Refused.Errorf("that is %d rows, and one event can name %d", len(r), MaxRowList).
			WithCode(CodeTooManyRows)
	}
	for i, row := range r {
		if row < 1 || !isCount(row) || (i > 0 && row <= r[i-1]) {
			return malformed("rows are counted from 1, and ascend")
		}
	}
	return nil
}

// maxListedRows is how many rows String names.
const maxListedRows = 10

func (r RowList) String() string {
	var listed []string
	for _, row := range r[:min(len(r), maxListedRows)] {
		listed = append(listed, strconv.FormatInt(row, 10))
	}
	text := strings.Join(listed, ", ")
	if more := len(r) - len(listed); more > 0 {
		text += fmt.Sprintf(" and %d more", more)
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
		s = binary.AppendUvarint(s, uint64(n-last))
		last = n
	}
	return s
}

// Numbers returns nil for a malformed selection.
func (s Selection) Numbers() (numbers []int64) {
	var last int64
	for len(s) > 0 {
		step, length := binary.Uvarint(s)
		last += int64(step)
		if length <= 0 || step == 0 || !isCount(int64(step), last) {
			return nil
		}
		numbers = append(numbers, last)
		s = s[length:]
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
