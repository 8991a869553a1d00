package runs

import (
	"fmt"
	"math"
	"strings"

	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/hardware"
)

// Units.
const (
	millisPerSecond = 1000
	secondsPerHour  = 3600
	mibPerGiB       = 1024
	million         = 1e6
	billion         = 1e9
	trillion        = 1e12
)

// maxNumber is above any count, time or rate that a benchmark gives.
const maxNumber = 1e24

// word returns the text under some keys, or nil if it is missing or empty.
func word(value any, keys ...string) *string {
	return hardware.Known(document.As[string](value, keys...))
}

// first returns the first item of the list under some keys, or nil.
func first(value any, keys ...string) any {
	if list := document.As[[]any](value, keys...); len(list) > 0 {
		return list[0]
	}
	return nil
}

// number returns nil for what is missing, and notes a value that is there and is no measurement.
func (r *Run) number(value any, keys ...string) *float64 {
	var number float64
	switch found := document.Lookup(value, keys...).(type) {
	case nil:
		return nil
	case int64:
		number = float64(found)
	case float64:
		number = found
	default:
		if found != "NaN" {
			r.contradict("%s is %s, and must be a number", strings.Join(keys, "."), document.Show(found))
		}
		return nil
	}
	if number < 0 || number > maxNumber {
		r.contradict("%s is %g, which cannot be", strings.Join(keys, "."), number)
		return nil
	}
	return &number
}

func (r *Run) contradict(format string, args ...any) {
	const enough = 20
	if len(r.contradictions) < enough {
		r.contradictions = append(r.contradictions, fmt.Sprintf(format, args...))
	}
}

// addsUp notes a stated rate that is not what the counts give. slack is the tool's own rounding.
func (r *Run) addsUp(field string, stated, tokens, seconds *float64, slack float64) {
	if stated == nil || tokens == nil || seconds == nil {
		return
	}
	rate, count, time := *stated, *tokens, *seconds
	if math.Abs(rate*time-count) > sumTolerance*count+slack {
		r.contradict("%s is %.6g, and %g tokens in %.6g s give %.6g", field, rate, count, time, count/time)
	}
}

// sumTolerance is the share by which a stated rate may differ from what the counts give.
const sumTolerance = 0.001

// scaled returns nil if the value is unknown, or the product is not finite.
func scaled(value *float64, factor float64) *float64 {
	if value == nil || math.IsInf(*value*factor, 0) || math.IsNaN(*value*factor) {
		return nil
	}
	return new(*value * factor)
}

// Ratio returns nil unless both are known, and the divisor is not zero.
func Ratio(a, b *float64) *float64 { return scaled(a, 1/hardware.Value(b)) }
