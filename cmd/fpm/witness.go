package main

import (
	"cmp"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/spf13/pflag"

	"example.com/fpm/fault"
	"example.com/fpm/store/merkle"
)

// maxWitnessPolicy bounds the file of --witness-policy.
const maxWitnessPolicy = 1 << 20

// witnessFlags say whose cosignatures a checkpoint needs.
type witnessFlags struct {
	keys       []string
	quorum     int
	policyFile string
}

func (f *witnessFlags) add(flags *pflag.FlagSet) {
	flags.StringArrayVar(&f.keys, "require-witness", nil,
		"refuse a log that the witness with this `KEY` has not cosigned; repeat for several (FPM_WITNESSES)")
	flags.IntVar(&f.quorum, "witness-quorum", 0, "the number `N` of those witnesses that is enough (default: all)")
	flags.StringVar(&f.policyFile, "witness-policy", "",
		"refuse a log whose cosignatures do not satisfy this witness policy `FILE`, in the format of Sigsum and Tessera")
}

// policy requires what the file does, and the quorum of the keys as well.
func (f *witnessFlags) policy() (merkle.WitnessPolicy, error) {
	policy, err := f.readPolicyFile()
	if err != nil {
		return policy, err
	}
	for _, text := range f.distinctKeys() {
		key, err := merkle.ParseWitnessKey(text)
		if err != nil {
			return policy, err
		}
		policy.Keys = append(policy.Keys, key)
	}
	given := len(policy.Keys)
	policy.Quorum = cmp.Or(f.quorum, given)
	if policy.Quorum < 0 || policy.Quorum > given {
		return policy, fault.Usage.Errorf("--witness-quorum is %d, and %d witnesses are given", policy.Quorum, given).
			Hintf("name them with --require-witness")
	}
	return policy, nil
}

func (f *witnessFlags) readPolicyFile() (merkle.WitnessPolicy, error) {
	if f.policyFile == "" {
		return merkle.WitnessPolicy{}, nil
	}
	return parseFile(f.policyFile, maxWitnessPolicy, merkle.ParseWitnessPolicy)
}

// distinctKeys come from the flag, or else from the environment.
func (f *witnessFlags) distinctKeys() []string {
	keys := f.keys
	if keys == nil {
		isSeparator := func(r rune) bool { return r == ',' || unicode.IsSpace(r) }
		keys = strings.FieldsFunc(os.Getenv("FPM_WITNESSES"), isSeparator)
	}
	return slices.Compact(slices.Sorted(slices.Values(keys)))
}
