package hardware

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
)

const bytesPerMiB = 1 << 20

// text returns nil for the ways in which tools say that they do not know.
func text(value string) *string {
	const longest = 200
	value = strings.TrimSpace(strings.ToValidUTF8(value, ""))
	lower := strings.ToLower(strings.Trim(value, "[]"))
	isUnknown := slices.Contains([]string{"", "n/a", "unknown", "redacted", "none"}, lower) ||
		strings.Contains(lower, "deprecated") || strings.Contains(lower, "not supported")
	if isUnknown || len(value) > longest {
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
	const largestExact = 1 << 53 // in JSON
	if number >= largestExact {
		return nil
	}
	return Known(number)
}

func whole(value string) *int64 { return Known(int64(Value(quantity(value)))) }

// idDigits is the length of a PCI vendor or device id in hex.
const idDigits = 4

// hexID gives 16 bits as four hex digits. rocm-smi prints some of them as negative numbers.
func hexID(value string) string {
	id, err := strconv.ParseInt(strings.TrimSpace(value), 0, 32)
	if err != nil {
		return ""
	}
	return fmt.Sprintf("%04x", uint16(id))
}

// pair writes a PCI id as VENDOR:DEVICE. It is nil without a device.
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
