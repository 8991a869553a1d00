package catalog

import (
	"errors"
	"strconv"
	"strings"
	"time"
)

// Moment is a point in the log's history. With neither field set it is now.
type Moment struct {
	Size *int64 // of the log
	Time *int64 // Unix milliseconds
}

// timeForms are the ways to write a time, each with the smallest unit that it gives.
var timeForms = []struct {
	layout string
	unit   time.Duration
}{
	{layout: time.RFC3339, unit: time.Second},
	{layout: "2006-01-02T15:04Z07:00", unit: time.Minute},
	{layout: time.DateOnly, unit: 24 * time.Hour},
}

// ParseMoment reads a size of the log, a time or a date. A time covers the whole of its last unit, so that the present
// second includes what has just happened.
func ParseMoment(text string) (Moment, error) {
	text = strings.ToUpper(strings.TrimSpace(text))
	if size, err := strconv.ParseInt(text, 10, 64); err == nil && size >= 0 {
		return Moment{Size: &size}, nil
	}
	text = strings.Replace(text, " ", "T", 1)
	hasFraction := strings.ContainsAny(text, ".,")
	for _, form := range timeForms {
		at, err := time.Parse(form.layout, text)
		if err != nil {
			continue
		}
		if !hasFraction {
			at = at.Add(form.unit - time.Millisecond)
		}
		return Moment{Time: new(at.UnixMilli())}, nil
	}
	return Moment{}, errors.New("give a size of the log, a date such as 2027-01-31, " +
		"or a time with its zone such as 2027-01-31T12:00:00Z")
}

// FormatTime is how a time of the log is shown. ParseMoment reads it back exactly.
func FormatTime(unixMilli int64) string {
	return time.UnixMilli(unixMilli).UTC().Format("2006-01-02T15:04:05.000Z")
}
