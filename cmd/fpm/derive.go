package main

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/events"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

type deriveCmd struct {
	*app
	drop string
	dir  string
}

func (a *app) deriveCommand() *cobra.Command {
	cmd := &deriveCmd{app: a}
	command := a.command(help{
		use:     "derive REF --drop ROWS",
		short:   "Submit a table again without some rows, with its parent on record (labs)",
		example: "fpm derive 3f80617c --drop 'latency_ms > 220'",
	}, cmd.run)
	flags := command.Flags()
	flags.StringVar(&cmd.drop, "drop", "", "the "+rowsHelp)
	flags.StringVarP(&cmd.dir, "output", "o", "", "write the files to this `DIR`, and submit nothing")
	markRequired(command, "drop")
	return command
}

func (cmd *deriveCmd) run(ctx context.Context, args []string) error {
	onlyWrite := cmd.dir != ""
	c, refs, err := cmd.openWithRefs(ctx, toSignUnless(onlyWrite), args)
	if err != nil {
		return err
	}
	found, err := c.Catalog.Find(ctx, catalog.Lookup{Ref: refs[0]})
	if err != nil {
		return err
	}
	parent := found.View
	original, err := inspect.Reread(ctx, c.ForInspection(), parent.Subject().Digest.SHA256, admission.Policies{})
	if err != nil {
		return err
	}
	defer inspect.Release(original.Files)
	dropped, err := dataset.SelectRows(original.Table, cmd.drop)
	if err != nil {
		return err
	}
	derived, err := dataset.Derive(original, parent.ID, dropped)
	if err != nil {
		return err
	}
	cmd.say("it drops %s: %s", count(len(dropped), "row"), dropped)
	if onlyWrite {
		return cmd.write(derived, dropped)
	}
	return cmd.submit(ctx, c, derived, client.SubmitOptions{Attestation: inheritedAttestation(parent, c.Member.Org)})
}

func (cmd *deriveCmd) write(derived *admission.Report, dropped events.RowList) error {
	if err := dataset.Save(cmd.dir, derived.Files, false); err != nil {
		return err
	}
	result := map[string]any{"sha256": derived.Main().SHA256, "dropped": dropped}
	cmd.out.resultLine(result, "wrote %s, to submit", cmd.dir)
	return nil
}

// inheritedAttestation is the parent's, if it has one and the same organisation measured it.
func inheritedAttestation(parent *catalog.Submission, org string) string {
	if parent.Hardware.Attestation == "" || !ledger.SameName(parent.Org, org) {
		return client.NoAttestation
	}
	return parent.Hardware.Attestation
}
