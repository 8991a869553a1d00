package main

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/digest"
	"example.com/fpm/fault"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/store/blob"
)

type redactCmd struct {
	*app
	reason string
	dryRun bool
}

func (a *app) redactCommand() *cobra.Command {
	cmd := &redactCmd{app: a}
	command := a.command(help{
		use:     "redact SHA256|FILE... --reason TEXT",
		short:   "Erase the bytes of stored files for good, and keep their digests (admins)",
		example: "fpm redact ./table/provenance/secrets.json --reason 'it holds a token' --dry-run",
	}, cmd.run)
	flags := command.Flags()
	flags.StringVar(&cmd.reason, "reason", "", loggedReasonHelp)
	flags.BoolVar(&cmd.dryRun, "dry-run", false, "list the submissions that have the files, and stop")
	markRequired(command, "reason")
	return command
}

func (cmd *redactCmd) run(ctx context.Context, args []string) error {
	c, err := cmd.open(ctx, toSignUnless(cmd.dryRun))
	if err != nil {
		return err
	}
	files, holders, err := filesToRedact(ctx, c, args)
	if err != nil {
		return err
	}
	if cmd.dryRun {
		return cmd.printSubmissions(itemsOf(holders))
	}
	receipt, err := c.Admin.Redact(ctx, files, cmd.reason)
	// A receipt comes with an error if the event is in force and some bytes are not gone yet.
	if !receipt.Event.IsZero() && receipt.Lacks == 0 {
		cmd.warnOfCurrent(holders)
	}
	if err != nil {
		return err
	}
	done := fmt.Sprintf("erased %s of %s; each mirror follows at its next run",
		count(len(files), "file"), count(len(holders), "submission"))
	cmd.printAct(receipt, map[string]any{"files": files}, done)
	return nil
}

func (cmd *redactCmd) warnOfCurrent(holders []*catalog.Submission) {
	for _, holder := range holders {
		if holder.Current {
			cmd.say("warning: submission %.12s is current, and an export leaves it out without the file; "+
				"a reviewer should withdraw or supersede it", holder.ID)
		}
	}
}

// filesToRedact returns each file that the arguments name once, and the submissions that have them.
func filesToRedact(ctx context.Context, c *client.Client, args []string) ([]digest.Digest, []*catalog.Submission, error) {
	var files []digest.Digest
	var holders []*catalog.Submission
	for _, arg := range args {
		file, err := digestOrFile(arg)
		if err != nil {
			return nil, nil, err
		}
		if slices.Contains(files, file) {
			continue
		}
		if !c.Catalog.Stores(ctx, file) {
			return nil, nil, fault.Refused.Errorf("the archive has no file with the SHA-256 %s", file).Hintf(digestsHint)
		}
		submissions, err := c.Catalog.Holders(ctx, file)
		if err != nil {
			return nil, nil, err
		}
		files = append(files, file)
		holders = append(holders, submissions...)
	}
	return files, holders, nil
}

const digestsHint = `"fpm show REF --json" gives the digests of a submission's files`

// digestOrFile takes no prefix of a digest, since a redaction cannot be undone.
func digestOrFile(arg string) (digest.Digest, error) {
	digits := strings.TrimPrefix(strings.ToLower(strings.TrimSpace(arg)), "sha256:")
	if sum, err := digest.Parse(digits); err == nil {
		return sum, nil
	}
	content, err := blob.FromFile(arg)
	if err != nil {
		return digest.Digest{}, fault.Refused.Errorf("%s is neither a file nor a whole SHA-256", arg).Hintf(digestsHint)
	}
	return content.SHA256, nil
}
