package main

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"example.com/fpm/fault"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/store/blob"
)

func (a *app) prepare() *cobra.Command {
	var policy string
	var evidence, claims []string
	command := a.command("prepare DIR", "Build the dataset's sidecar from a collector's output and its evidence, in place",
		"fpm prepare ./out --evidence provenance=provenance.json --evidence source_license=LICENSE --claim admission=serving",
		func(ctx context.Context, args []string) error {
			p := dataset.Preparation{Claims: document.Object{}}
			err := eachPair("--evidence", "ROLE=FILE", evidence, func(role, path string) error {
				content, err := blob.FromFile(path)
				if err != nil {
					return fault.Refused.Errorf("--evidence %s: %v", role, err).Hintf("check the path")
				}
				p.Evidence = append(p.Evidence, blob.File{Blob: content, Name: path, Role: strings.ToLower(role)})
				return nil
			})
			err = cmp.Or(err, eachPair("--claim", "FIELD=VALUE", claims, func(field, text string) error {
				p.Claims[field] = claimedValue(text)
				return nil
			}))
			if err != nil {
				return err
			}
			table, err := dataset.FindTable(args[0])
			if err == nil {
				p.Policies, err = a.policiesFor(ctx, policy)
			}
			if err != nil {
				return err
			}
			report, err := dataset.Prepare(table, p)
			if err != nil {
				return err
			}
			v := &verdict{}
			v.add(table, report)
			return a.printVerdict(v, "is ready to submit")
		})
	command.Flags().StringArrayVar(&evidence, "evidence", nil, "a supporting file, as `ROLE=FILE`; repeat the flag for several")
	command.Flags().StringArrayVar(&claims, "claim", nil, "a field of the sidecar that only you can state, as `FIELD=VALUE`; repeat the flag for several")
	command.Flags().StringVar(&policy, "policy", "", policyHelp)
	return command
}

func eachPair(flag, form string, pairs []string, use func(name, value string) error) error {
	for _, pair := range pairs {
		name, value, _ := strings.Cut(pair, "=")
		if name = strings.TrimSpace(name); name == "" || value == "" {
			return fault.Usage.Errorf("%s %s is not of the form %s", flag, pair, form)
		}
		if err := use(name, value); err != nil {
			return err
		}
	}
	return nil
}

// claimedValue reads JSON, with true and false in any letter case, and takes all else as text.
func claimedValue(text string) any {
	if word := strings.ToLower(strings.TrimSpace(text)); word == "true" || word == "false" {
		return word == "true"
	}
	if wrapped, err := document.ParseObject([]byte(`{"":` + text + "}")); err == nil && len(wrapped) == 1 {
		return wrapped[""]
	}
	return text
}

func (a *app) split() *cobra.Command {
	var dir string
	command := a.command("split FILE", "Make one table of each configuration in a collector's file",
		"fpm split ./out/fpm_forward_perf.parquet -o ./tables", func(_ context.Context, args []string) error {
			table, err := dataset.FindTable(args[0])
			if err != nil {
				return err
			}
			parts, err := dataset.Split(table, cmp.Or(dir, filepath.Join(filepath.Dir(table), "split")))
			if err != nil {
				return err
			}
			a.out.result(parts, func() {
				for _, part := range parts {
					a.out.line("%s", part.Path)
					for _, finding := range part.Findings {
						a.say("%s: %s", finding.Severity, finding)
					}
				}
			})
			return nil
		})
	command.Flags().StringVarP(&dir, "output", "o", "", "the folder `DIR` to write the tables' folders into (default: split, beside FILE)")
	return command
}
