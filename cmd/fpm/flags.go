package main

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"example.com/fpm/internal/analysis/compare"
	"example.com/fpm/projections/catalog"
)

// The help of --reason says who will read it.
const (
	loggedReasonHelp = "say why, in `TEXT` that stays in the log"
	shownReasonHelp  = "say why, in `TEXT` that consumers will see"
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
func (c *choices[T]) value() T {
	if len(c.chosen) == 0 {
		return ""
	}
	return c.chosen[0]
}

func (c *choices[T]) String() string { return join(c.chosen, ",") }
func (c *choices[T]) Type() string   { return join(c.allowed, "|") }

// moment is the --at flag.
type moment struct{ catalog.Moment }

const atHelp = "answer as of an earlier size of the log, or a time such as 2027-01-31T12:00:00Z " +
	"(a date alone means its end, in UTC)"

func (m *moment) Set(text string) (err error) {
	m.Moment, err = catalog.ParseMoment(text)
	return err
}

func (*moment) String() string { return "" }
func (*moment) Type() string   { return "SIZE|TIME" }

const hoursInDay = 24

// age is a length of time that may also be given in days.
type age time.Duration

func (a *age) Set(text string) error {
	text = strings.ToLower(strings.TrimSpace(text))
	// ParseDuration knows no days, so they are read as hours and then scaled.
	scale := time.Duration(1)
	if days, ok := strings.CutSuffix(text, "d"); ok {
		text, scale = days+"h", hoursInDay
	}
	length, err := time.ParseDuration(text)
	if err != nil || length < 0 || length > math.MaxInt64/scale {
		return errors.New("give a length of time such as 90m, 12h or 30d")
	}
	*a = age(length * scale)
	return nil
}

func (a *age) String() string { return fmt.Sprint(time.Duration(*a).Hours()/hoursInDay, "d") }
func (*age) Type() string     { return "AGE" }

// amount is a number that is finite and not negative.
type amount float64

func amountVar(flags *pflag.FlagSet, value *float64, name, usage string) {
	flags.Var((*amount)(value), name, usage)
}

func (n *amount) Set(text string) error {
	value, err := compare.ParseAmount(text)
	*n = amount(value)
	return err
}

func (*amount) String() string { return "" }
func (*amount) Type() string   { return "N" }

// gpuHour is the --gpu-hour flag.
type gpuHour struct{ prices *compare.Prices }

func (g gpuHour) Set(text string) error { return g.prices.SetGPUHour(text) }
func (gpuHour) String() string          { return "" }
func (gpuHour) Type() string            { return "[GPU=]N" }

func addPriceFlags(flags *pflag.FlagSet, prices *compare.Prices) {
	flags.Var(gpuHour{prices: prices}, "gpu-hour", "the price of one GPU for an hour; repeat as GPU=N for several models")
	amountVar(flags, &prices.KWh, "kwh", "the price of a kWh")
	amountVar(flags, &prices.Input, "input-price", "the price of a million prompt tokens")
	amountVar(flags, &prices.Output, "output-price", "the price of a million output tokens")
}
