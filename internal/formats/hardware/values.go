package hardware

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

// text returns nil for the ways in which tools say that they do not know.
func text(value string) *string {
	value = strings.TrimSpace(strings.ToValidUTF8(value, ""))
	if lower := strings.ToLower(strings.Trim(value, "[]")); slices.Contains([]string{"", "n/a", "unknown", "redacted", "none"}, lower) ||
		strings.Contains(lower, "deprecated") || strings.Contains(lower, "not supported") || len(value) > 200 {
		return nil
	}
	return &value
}

var firstNumber = sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(`^\W*?(\d+(?:\.\d+)?)`) })

// quantity reads the number at the start of a value such as "700.00 W" or "(500Mhz)". Zero is unknown too.
func quantity(value string) *float64 {
	match := firstNumber().FindStringSubmatch(value)
	if match == nil || strings.Contains(value, "-") {
		return nil
	}
	number, _ := strconv.ParseFloat(match[1], 64)
	if number >= 1<<53 {
		return nil
	}
	return Known(number)
}

func whole(value string) *int64 { return Known(int64(Value(quantity(value)))) }

// hexID gives 16 bits as four hex digits. rocm-smi prints some of them as negative numbers.
func hexID(value string) string {
	id, err := strconv.ParseInt(strings.TrimSpace(value), 0, 32)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%04x", uint16(id))
}

func pair(vendor, device string) *string {
	if device == "" {
		return nil
	}
	return new(vendor + ":" + device)
}

// Value returns the zero value for what is unknown.
func Value[T any](known *T) (value T) {
	if known != nil {
		value = *known
	}
	return value
}

// Known returns nil for the zero value.
func Known[T comparable](value T) *T {
	if value == *new(T) {
		return nil
	}
	return &value
}
