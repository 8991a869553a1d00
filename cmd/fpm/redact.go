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

func (a *app) redact() *cobra.Command {
	var reason string
	var dryRun bool
	command := a.command("redact SHA256|FILE... --reason TEXT", "Erase the bytes of stored files for good, and keep their digests (admins)",
		"fpm redact ./table/provenance/secrets.json --reason 'it holds a token' --dry-run", func(ctx context.Context, args []string) error {
			c, err := a.open(ctx, !dryRun)
			if err != nil {
				return err
			}
			files, holders, err := filesToRedact(ctx, c, args)
			if err != nil {
				return err
			}
			if dryRun {
				return a.printViews(holders)
			}
			receipt, err := c.Redact(ctx, files, reason)
			if inForce := !receipt.Event.IsZero() && receipt.Lacks == 0; inForce { // even if its bytes are not all gone
				a.warnOfCurrent(holders)
			}
			done := fmt.Sprintf("erased %s of %s; each mirror follows at its next run", count(len(files), "file"), count(len(holders), "submission"))
			return a.printAct(receipt, err, map[string]any{"files": files}, done)
		})
	command.Flags().StringVar(&reason, "reason", "", "say why, in `TEXT` that stays in the log")
	command.Flags().BoolVar(&dryRun, "dry-run", false, "list the submissions that have the files, and stop")
	return required(command, "reason")
}

// filesToRedact returns each file that the arguments name once, and the submissions that have them.
func filesToRedact(ctx context.Context, c *client.Client, args []string) (files []digest.Digest, holders []*catalog.Submission, _ error) {
	for _, arg := range args {
		file, err := storedFile(ctx, c, arg)
		if err != nil {
			return nil, nil, err
		}
		if slices.Contains(files, file) {
			continue
		}
		views, err := c.Holders(ctx, file)
		if err != nil {
			return nil, nil, err
		}
		files, holders = append(files, file), append(holders, views...)
	}
	return files, holders, nil
}

func (a *app) warnOfCurrent(holders []*catalog.Submission) {
	for _, view := range holders {
		if view.Current {
			a.say("warning: submission %.12s is current, and an export leaves it out without the file; a reviewer should withdraw or supersede it", view.ID)
		}
	}
}

// storedFile takes no prefix, since a redaction cannot be undone.
func storedFile(ctx context.Context, c *client.Client, arg string) (digest.Digest, error) {
	file, err := digest.Parse(strings.TrimPrefix(strings.ToLower(strings.TrimSpace(arg)), "sha256:"))
	if err != nil {
		content, err := blob.FromFile(arg)
		if err != nil {
			return file, fault.Refused.Errorf("%s is neither a file nor a whole SHA-256", arg).Hintf(`"fpm show REF --json" gives the digests of a submission's files`)
		}
		file = content.SHA256
	}
	if !c.Stores(ctx, file) {
		return file, fault.Refused.Errorf("the archive has no file with the SHA-256 %s", file).Hintf(`"fpm show REF --json" gives the digests of a submission's files`)
	}
	return file, nil
}
