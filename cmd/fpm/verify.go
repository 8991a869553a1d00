package main

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/fpm/client/audit"
	"example.com/fpm/fault"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/proof"
)

type verifyCmd struct {
	*app
	proofFile string
	maxAge    age
}

func (a *app) verifyCommand() *cobra.Command {
	cmd := &verifyCmd{app: a, maxAge: age(proof.DefaultMaxAge)}
	command := a.command(help{
		use:   "verify REF|FILE|DIR",
		short: "Check and print a table's provenance; exit 0 only if it is reviewed and stands",
		example: "fpm verify 3f80617c\n" +
			"fpm verify ./table/fpm_forward_perf.parquet --proof table.proof --archive-id $ID",
	}, cmd.run)
	flags := command.Flags()
	flags.StringVar(&cmd.proofFile, "proof", "",
		"check this proof `FILE`, with no archive and no network; needs --archive-id")
	flags.Var(&cmd.maxAge, "max-age", "refuse a proof that is older than this, such as 12h or 30d")
	a.addTreeFlag(command)
	command.MarkFlagsMutuallyExclusive("proof", "tree")
	return command
}

func (cmd *verifyCmd) run(ctx context.Context, args []string) error {
	ref, local, err := refOrTable(args[0])
	if err != nil {
		return err
	}
	if cmd.proofFile != "" {
		return cmd.verifyProof(ctx, ref, local)
	}
	c, err := cmd.open(ctx, toRead)
	if err != nil {
		return err
	}
	chain, err := audit.Verify(ctx, c, ref, local)
	if err != nil {
		return err
	}
	cmd.out.result(chain, func() { cmd.printChain(chain) })
	for _, name := range chain.Redacted {
		cmd.say("warning: %s has been redacted", name)
	}
	return chain.Verdict()
}

// refOrTable reads an argument as a file if there is one of that name.
func refOrTable(arg string) (catalog.Ref, *audit.Local, error) {
	if exists(arg) {
		local, err := audit.OpenLocal(arg)
		if err != nil {
			return "", nil, err
		}
		return catalog.Ref(local.SHA256.String()), local, nil
	}
	ref, err := catalog.ParseRef(arg)
	if err != nil {
		return "", nil, fault.Refused.Errorf("%s is neither a file nor a REF", arg).
			Hintf("check the path, or %s", explain(err, fault.Usage).Hint)
	}
	return ref, nil, nil
}

func (cmd *verifyCmd) printChain(chain *audit.Chain) {
	cmd.printSubmission(chain.Submission)
	cmd.printSection("Its history:", chain.History)
	cmd.printSection("What it replaced, or comes from:", chain.Ancestry)
	cmd.printSection("Who enrolled the signers:", chain.Enrolments)
	cmd.out.line("\nChecked the digests of each file, and the signature and inclusion of each event above.")
	cmd.out.line("%s: %s, as of %d events in archive %s",
		verdictText(chain.Verified), chain.Status, chain.Size, chain.ArchiveID)
}

func (cmd *verifyCmd) printSection(title string, section []audit.Description) {
	if len(section) > 0 {
		cmd.out.line("\n%s", title)
	}
	for _, event := range section {
		cmd.printEvent(event)
	}
}

func verdictText(verified bool) string {
	if verified {
		return "VERIFIED"
	}
	return "NOT FIT TO USE"
}
