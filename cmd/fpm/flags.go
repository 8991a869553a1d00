package main

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/fpm/internal/analysis/compare"
	"example.com/fpm/projections/catalog"
)

// choices is a flag that takes values from a fixed list, repeated or with commas, in any letter case.
type choices[T ~string] struct {
	allowed []T
	single  bool
	chosen  []T
}

func oneOf[T ~string](allowed ...T) *choices[T] { return &choices[T]{allowed: allowed, single: true} }

func anyOf[T ~string](allowed ...T) *choices[T] { return &choices[T]{allowed: allowed} }

func (c *choices[T]) Set(text string) error {
	for word := range strings.SplitSeq(text, ",") {
		value := T(strings.ToLower(strings.TrimSpace(word)))
		if !slices.Contains(c.allowed, value) {
			return fmt.Errorf("choose from %s", c.Type())
		}
		if !slices.Contains(c.chosen, value) {
			c.chosen = append(c.chosen, value)
		}
	}
	if c.single && len(c.chosen) > 1 {
		return errors.New("choose only one")
	}
	return nil
}

// value is the choice of a single-valued flag, or empty.
func (c *choices[T]) value() T { return cmp.Or(c.chosen...) }

func (c *choices[T]) String() string { return join(c.chosen, ",") }
func (c *choices[T]) Type() string   { return join(c.allowed, "|") }

func join[T ~string](values []T, separator string) string {
	words := make([]string, len(values))
	for i, value := range values {
		words[i] = string(value)
	}
	return strings.Join(words, separator)
}

// moment is the --at flag.
type moment struct{ catalog.Moment }

const atHelp = "answer as of an earlier size of the log, or a time such as 2027-01-31T12:00:00Z (a date alone means its end, in UTC)"

func (m *moment) Set(text string) (err error) {
	m.Moment, err = catalog.ParseMoment(text)
	return err
}

func (*moment) String() string { return "" }
func (*moment) Type() string   { return "SIZE|TIME" }

// age is a length of time that may also be given in days.
type age time.Duration

func (a *age) Set(text string) error {
	number, inDays := strings.CutSuffix(strings.ToLower(strings.TrimSpace(text)), "d")
	unit := time.Duration(1)
	if inDays {
		number, unit = number+"h", 24
	}
	length, err := time.ParseDuration(number)
	if err != nil || length < 0 || length > math.MaxInt64/unit {
		return errors.New("give a length of time such as 90m, 12h or 30d")
	}
	*a = age(length * unit)
	return nil
}

func (a *age) String() string { return fmt.Sprint(time.Duration(*a).Hours()/24, "d") }
func (*age) Type() string     { return "AGE" }

// amount is a number that is finite and not negative.
type amount float64

func (n *amount) Set(text string) error {
	value, err := compare.ParseAmount(text)
	*n = amount(value)
	return err
}

func (*amount) String() string { return "" }
func (*amount) Type() string   { return "N" }

// amounts adds flags, each given as its name, a space and its help.
func amounts(command *cobra.Command, flags map[string]*float64) {
	for text, value := range flags {
		name, help, _ := strings.Cut(text, " ")
		command.Flags().Var((*amount)(value), name, help)
	}
}

// gpuHour is the --gpu-hour flag.
type gpuHour struct{ *compare.Prices }

func (g gpuHour) Set(text string) error { return g.SetGPUHour(text) }
func (gpuHour) String() string          { return "" }
func (gpuHour) Type() string            { return "[GPU=]N" }

func withPrices(command *cobra.Command, prices *compare.Prices) *cobra.Command {
	command.Flags().Var(gpuHour{prices}, "gpu-hour", "the price of one GPU for an hour; repeat as GPU=N for several models")
	amounts(command, map[string]*float64{"kwh the price of a kWh": &prices.KWh,
		"input-price the price of a million prompt tokens": &prices.Input, "output-price the price of a million output tokens": &prices.Output})
	return command
}
