package main

import (
	"cmp"
	"context"
	"path/filepath"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

// submitFlags are what submit and check share.
type submitFlags struct {
	strip                               bool
	attestation, corrects, borrowedFrom string
}

func (f *submitFlags) add(command *cobra.Command) *cobra.Command {
	command.Flags().BoolVar(&f.strip, "strip", false, "use a copy of a run without credentials, host names, UUIDs and generated text")
	command.Flags().StringVar(&f.attestation, "attestation", "", "cite this `SYSTEM|ID` of yours, or none (default: the one that fits, if just one does)")
	command.Flags().StringVar(&f.corrects, "corrects", "", "declare that these are the measurements of this `REF`, whose labels were wrong")
	command.Flags().StringVar(&f.borrowedFrom, "borrowed-from", "", "declare that the measurements of this `REF` stand in for something that was not measured")
	command.MarkFlagsMutuallyExclusive("corrects", "borrowed-from")
	return command
}

// judge puts a report under the policies, with the attestation that it cites.
func (a *app) judge(ctx context.Context, report *admission.Report, policies admission.Policies, flags submitFlags) (err error) {
	var several []string
	if a.client != nil && a.client.Member.Name != "" {
		policies.Cited, several, err = a.client.Citation(ctx, report, policies.Registry, flags.attestation)
	} else if a.client == nil && flags.attestation != "" && flags.attestation != client.NoAttestation {
		err = fault.Usage.Errorf("--attestation needs --archive and --key, and no --policy")
	}
	if several != nil {
		a.say("it cites no hardware, since several of your systems fit: %s; choose one with --attestation", join(several, ", "))
	} else if policies.Cited != nil && flags.attestation == "" {
		a.say("it cites your system %s, the only one that fits", policies.Cited.System)
	}
	report.Under(policies)
	return cmp.Or(err, a.declare(ctx, report, flags))
}

// declare sets where the measurements come from: by a flag, or by a sidecar that "fpm derive" wrote.
func (a *app) declare(ctx context.Context, report *admission.Report, flags submitFlags) error {
	relation, text := events.Derived, document.As[string](report.Sidecar, admission.DerivedField)
	if flags.corrects != "" {
		relation, text = events.Corrects, flags.corrects
	} else if flags.borrowedFrom != "" {
		relation, text = events.Borrowed, flags.borrowedFrom
	}
	if text == "" || a.client == nil {
		return nil
	}
	ref, err := catalog.ParseRef(text)
	if err != nil {
		return err
	}
	found, err := a.client.Find(ctx, catalog.Lookup{Ref: ref})
	if err == nil {
		report.Source = events.Source{Relation: relation, Submission: found.View.Subject().Digest.SHA256}
	}
	return err
}

func (a *app) submit() *cobra.Command {
	var flags submitFlags
	return flags.add(a.command("submit PATH", "Check a table or a run, sign it and send it (labs)",
		"fpm submit examples/h100/dense-8b\nfpm submit examples/runs/h100.json --strip", func(ctx context.Context, args []string) error {
			file, check, err := dataset.Find(args[0], flags.strip)
			if err != nil {
				return err
			}
			// The files are checked while the archive opens.
			checked := make(chan *admission.Report, 1)
			go func() { checked <- check() }()
			c, err := a.open(ctx, signs)
			if err != nil {
				return err
			}
			return a.send(ctx, c, <-checked, filepath.Dir(file), flags)
		}))
}

// send submits files that messages name from dir.
func (a *app) send(ctx context.Context, c *client.Client, report *admission.Report, dir string, flags submitFlags) error {
	policies, err := c.InForce(ctx)
	if err == nil {
		err = a.judge(ctx, report, policies, flags)
	}
	findings := dataset.Locate(report.Findings, dir)
	var receipt client.Receipt
	if err = cmp.Or(err, findings.Err()); err == nil {
		receipt, err = c.Publish(client.WithProgress(ctx, a.progress("sending")), report.Event(), report.Files)
	}
	if err == nil && receipt.Repeat && flags.attestation != "" {
		err = citesTheSame(ctx, c, receipt, report.Event().Submit.Attestation)
	}
	if fault.Is(err, fault.Refused) {
		a.printRefusal(report, findings, fault.From(err, fault.Refused))
	}
	if err != nil {
		return err
	}
	return a.printOutcome(ctx, c, receipt, receipt.Event)
}

// citesTheSame refuses to call a submission done, when the log has its files with other hardware than was asked for.
func citesTheSame(ctx context.Context, c *client.Client, repeat client.Receipt, attestation digest.Digest) error {
	earlier, err := c.EventAt(ctx, repeat.Index)
	if err != nil || earlier.Submit.Attestation == attestation {
		return err
	}
	return fault.Refused.Errorf("you have submitted these files already, as %s, and that cites other hardware", earlier.ID.Short()).
		Hintf(`to change that, first run "fpm withdraw %s --ban none --reason TEXT"`, earlier.ID.Short())
}

// printRefusal gives a refused submission the fields of an accepted one.
func (a *app) printRefusal(report *admission.Report, findings admission.Findings, cause *fault.Error) {
	if !findings.Refuses() {
		findings = append(findings, admission.LedgerFinding("", cause))
	}
	refusal := map[string]any{"id": "", "sha256": "", "status": "refused", "policies": report.Facts.Policies, "findings": findings, "error": cause.Message, "hint": cause.Hint}
	if len(report.Files) > 0 {
		refusal["sha256"] = report.Files[0].SHA256
	}
	a.out.result(refusal, func() {})
}

func (a *app) derive() *cobra.Command {
	var drop, dir string
	command := a.command("derive REF --drop ROWS", "Submit a table again without some rows, with its parent on record (labs)",
		"fpm derive 3f80617c --drop 'latency_ms > 220'", func(ctx context.Context, args []string) error {
			return a.withRefs(dir == "", func(ctx context.Context, c *client.Client, refs []catalog.Ref) error {
				found, err := c.Find(ctx, catalog.Lookup{Ref: refs[0]})
				if err != nil {
					return err
				}
				parent, err := inspect.Reread(ctx, c, found.View.Subject().Digest.SHA256, admission.Policies{})
				if err != nil {
					return err
				}
				defer inspect.Release(parent.Files)
				dropped, err := dataset.SelectRows(parent.Table, drop)
				if err != nil {
					return err
				}
				report, err := dataset.Derive(parent, found.View.ID, dropped)
				if err != nil {
					return err
				}
				if a.say("it drops %s: %s", count(len(dropped), "row"), dropped); dir == "" {
					flags := submitFlags{attestation: client.NoAttestation}
					if ledger.SameName(found.View.Org, c.Member.Org) {
						flags.attestation = cmp.Or(found.View.Hardware.Attestation, client.NoAttestation)
					}
					return a.send(ctx, c, report, "", flags)
				}
				if err = dataset.Save(dir, report.Files, false); err == nil {
					a.out.result(map[string]any{"sha256": report.Files[0].SHA256, "dropped": dropped}, func() { a.out.line("wrote %s, to submit", dir) })
				}
				return err
			})(ctx, args)
		})
	command.Flags().StringVar(&drop, "drop", "", "the "+rowsHelp)
	command.Flags().StringVarP(&dir, "output", "o", "", "write the files to this `DIR`, and submit nothing")
	return required(command, "drop")
}
