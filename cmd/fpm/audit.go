package main

import (
	"context"
	"runtime/debug"
	"strings"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/client/audit"
	"example.com/fpm/proof"
)

// auditGCPercent keeps a long replay small. It holds bytes with no pointers, which are cheap to collect often.
const auditGCPercent = 25

type auditCmd struct {
	*app
	options audit.Options
	proofs  []string
}

func (a *app) auditCommand() *cobra.Command {
	cmd := &auditCmd{app: a, options: audit.Options{Progress: a.progress("checking files")}}
	command := a.command(help{
		use:     "audit",
		short:   "Check every signature, and replay the whole log under the ledger rules",
		example: "fpm audit --deep\nfpm audit --tree ./mirror --archive-id $ID",
	}, a.with(toRead, cmd.run))
	flags := command.Flags()
	flags.BoolVar(&cmd.options.Deep, "deep", false, "also hash every file, and run admission again")
	flags.BoolVar(&cmd.options.Full, "full", false, "replay a tree from genesis, and not from where its last audit ended")
	flags.StringArrayVar(&cmd.proofs, "proof", nil,
		"test the log's word in this proof `FILE` against the replay; repeat for several")
	a.addTreeFlag(command)
	return command
}

func (cmd *auditCmd) run(ctx context.Context, c *client.Client, _ []string) error {
	debug.SetGCPercent(auditGCPercent)
	for _, path := range cmd.proofs {
		file, err := readFile(path, proof.MaxSize)
		if err != nil {
			return err
		}
		cmd.options.Proofs = append(cmd.options.Proofs, *file)
	}
	result, err := audit.Run(ctx, c, cmd.options)
	if err != nil {
		return err
	}
	cmd.out.result(result, func() { cmd.print(result) })
	return nil
}

func (cmd *auditCmd) print(result *audit.Result) {
	out := cmd.out
	for _, what := range result.Repaired {
		out.line("the archive has repaired %s", what)
	}
	for _, remark := range result.Remarks {
		out.line("event %d passed version %d of admission; today's would refuse it:", remark.Index, remark.AdmissionVersion)
		for line := range strings.Lines(remark.Message) {
			out.line("  %s", strings.TrimSpace(line))
		}
	}
	out.line("archive %s is sound: %d events, root %s", result.ArchiveID, result.Size, result.Root)
	if result.From > 0 {
		out.line("its first %d events were replayed before", result.From)
	}
	if result.Deep {
		out.line("its %d files (%d bytes) have their digests and pass admission", result.Files, result.Bytes)
	} else if result.Files > 0 {
		out.line("its %d files (%d bytes) have their digests", result.Files, result.Bytes)
	}
	if result.Redacted > 0 {
		text := count(result.Redacted, "other file") + " had been redacted"
		if result.Deep {
			text += ", so admission was not run where it needs those"
		}
		out.line("%s", text)
	}
	if result.Proofs > 0 {
		out.line("the log's word in %s is true", count(result.Proofs, "proof"))
	}
}
