package main

import (
	"context"
	"os"
	"runtime/debug"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/client/audit"
	"example.com/fpm/fault"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/proof"
)

func (a *app) verify() *cobra.Command {
	var proofFile string
	maxAge := age(7 * 24 * time.Hour)
	command := a.command("verify REF|FILE|DIR", "Check and print a table's provenance; exit 0 only if it is reviewed and stands",
		"fpm verify 3f80617c\nfpm verify ./table/fpm_forward_perf.parquet --proof table.proof --archive-id $ID", func(ctx context.Context, args []string) error {
			ref, local, err := refOrTable(args[0])
			if err != nil {
				return err
			}
			if proofFile != "" {
				return a.verifyProof(ctx, proofFile, ref, local, time.Duration(maxAge))
			}
			c, err := a.open(ctx, reading)
			if err != nil {
				return err
			}
			chain, err := audit.Verify(ctx, c, ref, local)
			if err != nil {
				return err
			}
			a.out.result(chain, func() { a.printChain(chain) })
			for _, name := range chain.Redacted {
				a.say("warning: %s has been redacted", name)
			}
			return chain.Verdict()
		})
	command.Flags().StringVar(&proofFile, "proof", "", "check this proof `FILE`, with no archive and no network; needs --archive-id")
	command.Flags().Var(&maxAge, "max-age", "refuse a proof that is older than this, such as 12h or 30d")
	a.withTree(command).MarkFlagsMutuallyExclusive("proof", "tree")
	return command
}

// refOrTable reads an argument as a file if there is one of that name.
func refOrTable(arg string) (catalog.Ref, *audit.Local, error) {
	if _, err := os.Stat(arg); err != nil {
		ref, err := catalog.ParseRef(arg)
		if err != nil {
			return "", nil, fault.Refused.Errorf("%s is neither a file nor a REF", arg).Hintf("check the path, or %s", fault.From(err, fault.Usage).Hint)
		}
		return ref, nil, nil
	}
	local, err := audit.OpenLocal(arg)
	if err != nil {
		return "", nil, err
	}
	return catalog.Ref(local.SHA256.String()), local, nil
}

func (a *app) printChain(chain *audit.Chain) {
	a.printView(chain.Submission)
	for _, part := range []struct {
		title string
		links []audit.Link
	}{{"Its history:", chain.History}, {"What it replaced, or comes from:", chain.Ancestry}, {"Who enrolled the signers:", chain.Enrolments}} {
		if len(part.links) > 0 {
			a.out.line("\n%s", part.title)
		}
		for _, link := range part.links {
			a.printLink(link)
		}
	}
	a.out.line("\nChecked the digests of each file, and the signature and inclusion of each event above.")
	a.out.line("%s: %s, as of %d events in archive %s", verdictWord(chain.Verified), chain.Status, chain.Size, chain.ArchiveID)
}

func (a *app) audit() *cobra.Command {
	options := audit.Options{Progress: a.progress("checking files")}
	var proofs []string
	command := a.command("audit", "Check every signature, and replay the whole log under the ledger rules",
		"fpm audit --deep\nfpm audit --tree ./mirror --archive-id $ID", a.with(reading, func(ctx context.Context, c *client.Client, _ []string) error {
			// A long replay holds bytes with no pointers, which are cheap to collect often.
			debug.SetGCPercent(25)
			for _, path := range proofs {
				file, err := readFile(path, proof.MaxSize)
				if err != nil {
					return err
				}
				options.Proofs = append(options.Proofs, *file)
			}
			result, err := audit.Run(ctx, c, options)
			if err != nil {
				return err
			}
			a.out.result(result, func() { a.printAudit(result) })
			return nil
		}))
	command.Flags().BoolVar(&options.Deep, "deep", false, "also hash every file, and run admission again")
	command.Flags().BoolVar(&options.Full, "full", false, "replay a tree from genesis, and not from where its last audit ended")
	command.Flags().StringArrayVar(&proofs, "proof", nil, "test the log's word in this proof `FILE` against the replay; repeat for several")
	return a.withTree(command)
}

func (a *app) printAudit(result *audit.Result) {
	for _, what := range result.Repaired {
		a.out.line("the archive has repaired %s", what)
	}
	for _, remark := range result.Remarks {
		a.out.line("event %d passed version %d of admission; today's would refuse it:", remark.Index, remark.AdmissionVersion)
		for line := range strings.Lines(remark.Message) {
			a.out.line("  %s", strings.TrimSpace(line))
		}
	}
	a.out.line("archive %s is sound: %d events, root %s", result.ArchiveID, result.Size, result.Root)
	if result.From > 0 {
		a.out.line("its first %d events were replayed before", result.From)
	}
	if result.Deep {
		a.out.line("its %d files (%d bytes) have their digests and pass admission", result.Files, result.Bytes)
	} else if result.Files > 0 {
		a.out.line("its %d files (%d bytes) have their digests", result.Files, result.Bytes)
	}
	if result.Redacted > 0 && !result.Deep {
		a.out.line("%s had been redacted", count(int(result.Redacted), "other file"))
	} else if result.Redacted > 0 {
		a.out.line("%s had been redacted, so admission was not run where it needs those", count(int(result.Redacted), "other file"))
	}
	if result.Proofs > 0 {
		a.out.line("the log's word in %s is true", count(result.Proofs, "proof"))
	}
}

func (a *app) bundle() *cobra.Command {
	return a.command("bundle REF", "Print an event's Sigstore bundle, byte for byte", "fpm bundle 3f80617c > submit.sigstore.json",
		a.withRefs(reading, func(ctx context.Context, c *client.Client, refs []catalog.Ref) error {
			logged, err := c.EventFor(ctx, refs[0])
			if err == nil {
				_, err = a.out.Write(logged.Entry.Bundle)
			}
			return err
		}))
}
