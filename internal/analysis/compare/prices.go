package compare

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"example.com/fpm/internal/formats/runs"
)

// Prices turn measurements into costs. A cost is never stored, since prices change.
type Prices struct {
	runs.Prices
	// GPUHours has the prices of single models of GPU, which take precedence over GPUHour.
	GPUHours map[string]float64
}

// SetGPUHour reads PRICE, or GPU=PRICE.
func (p *Prices) SetGPUHour(text string) (err error) {
	gpu, number, named := strings.Cut(text, "=")
	if !named {
		p.GPUHour, err = ParseAmount(text)
		return err
	}
	if p.GPUHours == nil {
		p.GPUHours = map[string]float64{}
	}
	p.GPUHours[strings.ToLower(strings.TrimSpace(gpu))], err = ParseAmount(number)
	return err
}

// ParseAmount reads a number that is finite and not negative.
func ParseAmount(text string) (float64, error) {
	const tooLarge = 1e12
	price, err := strconv.ParseFloat(strings.TrimSpace(text), 64)
	if err != nil || !(price >= 0 && price < tooLarge) {
		return 0, fmt.Errorf("%.40q is not a number such as 2.49", text)
	}
	return price, nil
}

// On gives the prices for one model of GPU.
func (p Prices) On(gpu string) runs.Prices {
	p.GPUHour = cmp.Or(p.GPUHours[strings.ToLower(gpu)], p.GPUHour)
	return p.Prices
}
