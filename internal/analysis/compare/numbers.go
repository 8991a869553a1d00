package compare

import (
	"fmt"
	"math"
	"reflect"
	"slices"
	"strconv"
)

// Quantile sorts the values, of which there must be some, and interpolates.
func Quantile(values []float64, q float64) float64 {
	slices.Sort(values)
	place, share := math.Modf(q * float64(len(values)-1))
	return values[int(place)]*(1-share) + values[min(int(place)+1, len(values)-1)]*share
}

// Round shows four digits or all whole ones, and never an exponent.
func Round(value float64) string {
	if math.Abs(value) >= 1000 {
		return strconv.FormatFloat(value, 'f', 0, 64)
	}
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(value, 'g', 4, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// Show writes a value, or a dash for a nil pointer.
func Show(value any) string {
	switch known := reflect.Indirect(reflect.ValueOf(value)); {
	case !known.IsValid():
		return "-"
	case known.CanFloat():
		return Round(known.Float())
	default:
		return fmt.Sprint(known.Interface())
	}
}
