package main

import (
	"context"
	"path/filepath"

	"github.com/go-json-experiment/json/jsontext"
	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/client/audit"
	"example.com/fpm/fault"
	"example.com/fpm/internal/analysis/compare"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/projections/replay"
)

func (a *app) list() *cobra.Command {
	var at moment
	var where string
	statuses := anyOf(ledger.Statuses...)
	command := a.command("list", "List the submissions, of every status unless told",
		"fpm list --status reviewed\n"+`fpm list --where 'current && identity.system == "h100_sxm"' --at 2027-01-31`,
		a.with(reading, func(ctx context.Context, c *client.Client, _ []string) error {
			request := catalog.Query{Cursor: catalog.Cursor{At: at.Moment}, Statuses: statuses.chosen, Where: where}
			return a.listViews(func(item func(*catalog.Submission) error) error { return c.List(ctx, request, item) })
		}))
	command.Flags().Var(statuses, "status", "only this status; repeat the flag for several")
	command.Flags().StringVar(&where, "where", "", "only those that match this `CEL` expression over the fields of show")
	command.Flags().Var(&at, "at", atHelp)
	return command
}

func (a *app) show() *cobra.Command {
	var at moment
	command := a.command("show REF", "Show a submission and its standing", "fpm show 3f80617c\nfpm show 3f80617c --at 12",
		a.withRefs(reading, func(ctx context.Context, c *client.Client, refs []catalog.Ref) error {
			found, err := c.Find(ctx, catalog.Lookup{Ref: refs[0], At: at.Moment, Reproductions: true})
			if err != nil {
				return err
			}
			shown := struct {
				*catalog.Submission
				Reproductions []compare.Reproduction `json:"reproductions,omitempty"`
			}{Submission: found.View}
			if shown.Reproductions, err = compare.Reproductions(ctx, c, found.View, found.Reproductions); err != nil {
				a.say("warning: its reproductions cannot be compared: %v", err)
			}
			a.out.result(shown, func() {
				a.printView(found.View)
				for _, r := range shown.Reproductions {
					a.out.line("reproduced by %s in %.12s (%s): %d shared rows differ by %s%% at the median, and %s%% at most", r.Submitter, r.ID, r.Status, r.Shared, compare.Show(r.Median), compare.Show(r.Largest))
				}
				a.printIdentity(found.View)
			})
			return nil
		}))
	command.Flags().Var(&at, "at", atHelp)
	return command
}

func (a *app) log() *cobra.Command {
	return a.command("log [REF]", "List the events of the archive or of one submission, oldest first", "fpm log\nfpm log 3f80617c",
		a.withRefs(reading, func(ctx context.Context, c *client.Client, refs []catalog.Ref) error {
			return listing(a.out, a.printLink, func(item func(audit.Link) error) error {
				describe := func(logged replay.Logged) error { return item(audit.Describe(logged)) }
				if len(refs) == 0 {
					return c.Log(ctx, describe)
				}
				return c.History(ctx, refs[0], describe)
			})
		}))
}

func (a *app) get() *cobra.Command {
	var dir string
	var force, overwrite bool
	command := a.command("get REF -o DIR", "Write a submission's files, checked against its signed event", "fpm get 3f80617c -o ./table",
		a.withRefs(reading, func(ctx context.Context, c *client.Client, refs []catalog.Ref) error {
			found, err := c.Find(ctx, catalog.Lookup{Ref: refs[0]})
			if err != nil {
				return err
			}
			view := found.View
			if unusable := audit.Unusable(view); view.ID == "" {
				return fault.Refused.Errorf("the archive never had the bytes, and %s", unusable.Message).Hintf("%s", unusable.Hint)
			} else if !view.Status.IsLive() && !force {
				return unusable.Hintf("%s; --force fetches this one anyway", unusable.Hint)
			} else if view.Status != ledger.Reviewed {
				a.say("warning: %s", unusable.Message)
			}
			if view.Caveat() != "" {
				a.say(`warning: it is %s; see "fpm show %.12s"`, view.Caveat(), view.ID)
			}
			for i, file := range view.Files {
				if file.Redacted && i == 0 {
					return fault.Refused.Errorf("the bytes of table %s have been redacted", view.SHA256.Short()).Hintf(`"fpm log" shows why`)
				} else if file.Redacted {
					a.say("warning: %s has been redacted, and is left out", file.Name)
				}
			}
			files, err := c.Files(client.WithProgress(ctx, a.progress("fetching")), view, refs[0])
			if err != nil {
				return err
			}
			defer inspect.Release(files)
			if err := dataset.Save(dir, files, overwrite); err != nil {
				return err
			}
			a.out.result(view, func() {
				for _, file := range files {
					a.out.line("%s", filepath.Join(dir, file.Name))
				}
			})
			return nil
		}))
	command.Flags().StringVarP(&dir, "output", "o", "", "the folder `DIR` to write to")
	command.Flags().BoolVar(&force, "force", false, "fetch a withdrawn or superseded table")
	command.Flags().BoolVar(&overwrite, "overwrite", false, "replace other files of the same names in DIR")
	return required(command, "output")
}

func (a *app) sources() *cobra.Command {
	var at moment
	command := a.command("sources", "Print the REVIEWED and WITHDRAWN sets, as JSON", "fpm sources > sources.json",
		a.with(reading, func(ctx context.Context, c *client.Client, _ []string) error {
			sets := struct {
				Reviewed   map[string]jsontext.Value `json:"reviewed"`
				Withdrawn  map[string]string         `json:"withdrawn"`
				Successors map[string]string         `json:"successors,omitempty"`
			}{map[string]jsontext.Value{}, map[string]string{}, map[string]string{}}
			err := c.Sources(ctx, at.Moment, func(source wire.Source) (err error) {
				table := source.Table.String()
				if source.Redacted {
					sets.Reviewed[table] = jsontext.Value(`{"redacted":true}`)
				} else if source.Reviewed {
					sets.Reviewed[table], err = document.Text(source.RecordBytes)
				} else if sets.Withdrawn[table] = source.Reason; source.Successor != "" {
					sets.Successors[table] = source.Successor
				}
				return err
			})
			if err != nil {
				return err
			}
			a.out.json = true
			a.out.result(sets, nil)
			return nil
		}))
	command.Flags().Var(&at, "at", atHelp)
	return command
}
