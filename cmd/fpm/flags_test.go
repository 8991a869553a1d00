package main

import (
	"errors"
	"reflect"
	"testing"
	"time"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/fault"
)

func TestFlagOfAnAge(t *testing.T) {
	for text, want := range map[string]time.Duration{"0": 0, "90m": 90 * time.Minute, " 1.5D ": 36 * time.Hour} {
		var got age
		if err := got.Set(text); err != nil || time.Duration(got) != want {
			t.Errorf("%q gives %v and %v, want %v", text, time.Duration(got), err, want)
		}
	}
	for _, text := range []string{"", "d", "7", "-1h", "soon", "200000d"} {
		if err := new(age).Set(text); err == nil {
			t.Errorf("%q is taken as an age", text)
		}
	}
}

func TestFlagOfChoices(t *testing.T) {
	several := anyOf("a", "b", "c")
	if err := errors.Join(several.Set("C, a"), several.Set("a")); err != nil || several.String() != "c,a" {
		t.Errorf("got %s and %v, want c,a", several, err)
	}
	if err := several.Set("d"); err == nil || err.Error() != "choose from a|b|c" {
		t.Errorf("an unknown choice gives %v", err)
	}
	one := oneOf("a", "b")
	if one.value() != "" {
		t.Errorf("the default is %q", one.value())
	}
	if err := one.Set("b,B"); err != nil || one.value() != "b" {
		t.Errorf("got %q and %v, want b", one.value(), err)
	}
	if err := one.Set("a"); err == nil {
		t.Error("a second choice is accepted")
	}
}

func TestFlagOfAClaim(t *testing.T) {
	for text, want := range map[string]any{
		" TRUE":   true,
		"False":   false,
		`"true"`:  "true",
		`["a"]`:   []any{"a"},
		"serving": "serving",
		`1,"a":2`: `1,"a":2`,
	} {
		if got := claimedValue(text); !reflect.DeepEqual(got, want) {
			t.Errorf("%s gives %#v, want %#v", text, got, want)
		}
	}
	for _, pair := range []string{"field", "field=", " =value"} {
		if _, err := parseClaims([]string{pair}); !fault.Is(err, fault.Usage) {
			t.Errorf("%q gives %v, want an error of usage", pair, err)
		}
	}
}

func TestUsageDecidesTheNumberOfArguments(t *testing.T) {
	command := &cobra.Command{}
	family("fpm", "", command)
	for use, want := range map[string][]int{
		"init --name ADMIN":               {0},
		"log [REF]":                       {0, 1},
		"diff A B":                        {2},
		"add REF... -o FILE":              {1, 2, 3},
		"withdraw [REF...] --reason TEXT": {0, 1, 2, 3},
	} {
		var accepted []int
		for n := range 4 {
			if err := (help{use: use}).checkArguments(command, make([]string, n)); err == nil {
				accepted = append(accepted, n)
			}
		}
		if !reflect.DeepEqual(accepted, want) {
			t.Errorf("%s accepts %v arguments, want %v", use, accepted, want)
		}
	}
}

func TestWatchWaitsOutOnlyWhatMayPass(t *testing.T) {
	down := fault.Unavailable.Errorf("synthetic")
	for _, test := range []struct {
		err   error
		first bool
		ends  bool
	}{
		{err: nil, first: true},
		{err: client.ErrBehind, first: true},
		{err: down},
		{err: down, first: true, ends: true},
		{err: fault.Integrity.Errorf("synthetic"), ends: true},
		{err: fault.Refused.Errorf("synthetic"), ends: true},
	} {
		if got := endsWatch(test.err, test.first); got != test.ends {
			t.Errorf("%+v: ends is %t", test, got)
		}
	}
}
