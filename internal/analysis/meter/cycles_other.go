//go:build !linux

package meter

import "example.com/fpm/internal/formats/runs"

func countCycles() func() runs.Metric {
	return func() runs.Metric { return runs.Metric{Source: "no readable counter on this system"} }
}
