package main

import (
	"cmp"
	"context"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/internal/dataset/checkout"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/inspect"
)

// verdict is the result of check and of prepare.
type verdict struct {
	OK       bool               `json:"ok"`
	Tables   []checkedTable     `json:"tables"`
	Findings admission.Findings `json:"findings"`
}

type checkedTable struct {
	Path     string             `json:"path"`
	SHA256   digest.Digest      `json:"sha256,omitzero"`
	Policies []events.PolicyRef `json:"policies"`
}

func (v *verdict) add(table string, report *admission.Report) {
	checked := checkedTable{Path: table, Policies: report.Facts.Policies}
	if len(report.Files) > 0 {
		checked.SHA256 = report.Files[0].SHA256
	}
	v.Tables, v.Findings = append(v.Tables, checked), append(v.Findings, dataset.Locate(report.Findings, filepath.Dir(table))...)
}

// printVerdict prints every finding, and fails if one is an error.
func (a *app) printVerdict(v *verdict, passed string) error {
	v.OK = !v.Findings.Refuses()
	policies, errors, hint := []string{}, 0, ""
	for _, table := range v.Tables {
		for _, p := range table.Policies {
			if !slices.Contains(policies, p.Name) {
				policies = append(policies, p.Name)
			}
		}
	}
	under := "the rules for every table"
	if len(policies) > 0 {
		under += " and the policy " + strings.Join(policies, ", ")
	}
	for _, finding := range v.Findings {
		if finding.Severity == events.Error {
			errors, hint = errors+1, cmp.Or(hint, finding.Hint)
		}
	}
	a.out.result(v, func() {
		a.printFindings(v.Findings)
		if v.OK {
			a.out.line("%s %s under %s", count(len(v.Tables), "table"), passed, under)
		}
	})
	if v.OK {
		return nil
	}
	return fault.Refused.Errorf("refused, with %s, under %s", count(errors, "error"), under).Hintf("%s", cmp.Or(hint, "correct the files and try again"))
}

func (a *app) printFindings(findings []events.Finding) {
	for _, finding := range findings {
		a.out.line("%s: %s", finding.Severity, finding.String())
	}
}

func readSources(path string) (*checkout.Sources, error) {
	file, err := readFile(path, document.MaxSize)
	if err != nil {
		return nil, err
	}
	return checkout.ReadSources(*file)
}

const sourcesHelp = `the reviewed and withdrawn lists, as a JSON ` + "`FILE`" + ` in the form that "fpm sources" prints`

func (a *app) check() *cobra.Command {
	var policy, sources string
	var flags submitFlags
	command := a.command("check PATH...", "Give the archive's verdict on a table, a run or a checkout, without submitting",
		"fpm check examples/h100/dense-8b\nfpm check ./dataset --sources sources.json", func(ctx context.Context, args []string) (err error) {
			options := checkout.Options{Progress: a.progress("checking")}
			if options.Policies, err = a.policiesFor(ctx, policy); err != nil {
				return err
			}
			v := &verdict{}
			if sources != "" {
				options.Sources, err = readSources(sources)
			}
			for i := 0; err == nil && i < len(args); i++ {
				if checkout.Is(args[i]) {
					err = checkCheckout(ctx, v, args[i], options)
				} else {
					err = a.checkOne(ctx, v, args[i], options, flags)
				}
			}
			if fault.Is(err, fault.Refused) {
				cause := fault.From(err, fault.Refused)
				v.Findings = append(v.Findings, events.Finding{Rule: "input", Severity: events.Error, Message: cause.Message, Hint: cause.Hint})
			} else if err != nil {
				return err
			}
			return a.printVerdict(v, "passed")
		})
	command.Flags().StringVar(&policy, "policy", "", policyHelp)
	command.Flags().StringVar(&sources, "sources", "", sourcesHelp+"; also checks a checkout's manifests and catalog")
	return flags.add(command)
}

func checkCheckout(ctx context.Context, v *verdict, dir string, options checkout.Options) error {
	checked, err := checkout.Check(ctx, dir, options)
	if err != nil {
		return err
	}
	for _, t := range checked.Tables {
		v.Tables = append(v.Tables, checkedTable{t.Path, t.SHA256, t.Submit.Facts.Policies})
	}
	v.Findings = append(v.Findings, checked.Findings...)
	return nil
}

func (a *app) checkOne(ctx context.Context, v *verdict, path string, options checkout.Options, flags submitFlags) error {
	table, check, err := dataset.Find(path, flags.strip)
	if err != nil {
		return err
	}
	report := check()
	if err := a.judge(ctx, report, options.Policies, flags); err != nil {
		return err
	}
	v.add(table, report)
	if options.Sources != nil && !report.IsRun() {
		_, findings := options.Sources.Judge(report, table)
		v.Findings = append(v.Findings, findings...)
	}
	if a.client != nil && !report.Findings.Refuses() {
		if err = a.client.Foresee(ctx, report.Event()); err == nil {
			err = inspect.CheckCopies(ctx, a.client, report, report.Source.Relation == events.Derived)
		}
		if err == nil {
			err = inspect.InspectDerived(ctx, a.client, report.Event(), report)
		}
		if fault.Is(err, fault.Refused) {
			v.Findings, err = append(v.Findings, admission.LedgerFinding(table, err)), nil
		}
	}
	return err
}
