package catalog

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// Moment is a point in the log's history. With neither field set it is now.
type Moment struct {
	Size *int64
	Time *int64 // Unix milliseconds
}

// ParseMoment reads a size of the log, a time or a date.
func ParseMoment(text string) (Moment, error) {
	text = strings.ToUpper(strings.TrimSpace(text))
	if size, err := strconv.ParseInt(text, 10, 64); err == nil && size >= 0 {
		return Moment{Size: &size}, nil
	}
	// A time covers the whole of its last unit, so that "now" to the second includes what has just happened.
	for _, form := range []struct {
		layout string
		unit   time.Duration
	}{{time.RFC3339, time.Second}, {"2006-01-02T15:04Z07:00", time.Minute}, {time.DateOnly, 24 * time.Hour}} {
		if at, err := time.Parse(form.layout, strings.Replace(text, " ", "T", 1)); err == nil {
			if !strings.ContainsAny(text, ".,") {
				at = at.Add(form.unit - time.Millisecond)
			}
			return Moment{Time: new(at.UnixMilli())}, nil
		}
	}
	return Moment{}, errors.New("give a size of the log, a date such as 2027-01-31, or a time with its zone such as 2027-01-31T12:00:00Z")
}
