package main

import (
	"context"

	"github.com/spf13/cobra"

	"example.com/fpm/client"
	"example.com/fpm/client/audit"
	"example.com/fpm/digest"
	"example.com/fpm/fault"
	"example.com/fpm/internal/durable"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/proof"
)

// proofView keeps apart what a proof proves and what it only passes on.
type proofView struct {
	ID        digest.Digest  `json:"id"`
	SHA256    digest.Digest  `json:"sha256"`
	Status    ledger.Status  `json:"status"` // from the status note
	Verified  bool           `json:"verified"`
	ArchiveID digest.Digest  `json:"archive_id"`
	Size      int64          `json:"size"`
	Time      string         `json:"time"`
	Proved    provedView     `json:"proved"`
	LogSays   proof.Standing `json:"log_says"`
}

type provedView struct {
	Quorum bool                `json:"quorum"`
	Events []audit.Description `json:"events"`
}

func viewProof(verdict *proof.Verdict, verified bool) *proofView {
	note := verdict.StatusNote
	view := &proofView{
		ID:        note.Submission,
		SHA256:    note.Table,
		Status:    note.Status,
		Verified:  verified,
		ArchiveID: verdict.Archive,
		Size:      note.Size,
		Time:      catalog.FormatTime(note.Time),
		Proved:    provedView{Quorum: verdict.Reviewed},
		LogSays:   note.Standing,
	}
	for _, logged := range verdict.Events {
		view.Proved.Events = append(view.Proved.Events, audit.Describe(logged))
	}
	return view
}

type proveCmd struct {
	*app
	path string
}

func (a *app) proveCommand() *cobra.Command {
	cmd := &proveCmd{app: a}
	command := a.command(help{
		use:     "prove REF -o FILE",
		short:   "Write one file from which anyone can verify a table offline",
		example: "fpm prove 3f80617c -o table.proof",
	}, a.withRefs(toRead, cmd.run))
	command.Flags().StringVarP(&cmd.path, "output", "o", "", "the `FILE` to write")
	markRequired(command, "output")
	return command
}

func (cmd *proveCmd) run(ctx context.Context, c *client.Client, refs []catalog.Ref) error {
	if holdsOtherThanProof(cmd.path) {
		return fault.Refused.Errorf("%s exists, and is not a proof", cmd.path).Hintf("choose another name")
	}
	p, verdict, err := c.Prove(ctx, refs[0])
	if err != nil {
		return err
	}
	if err := durable.Replace(cmd.path, p.Marshal(), publicMode); err != nil {
		return unwritable(err)
	}
	cmd.rememberProof(c.Memory(), verdict)
	view := viewProof(verdict, verdict.StatusNote.Unfit() == nil)
	cmd.out.resultLine(view, "wrote %s: table %s is %s, as of %d events in archive %s",
		cmd.path, view.SHA256.Short(), view.Status, view.Size, view.ArchiveID)
	return nil
}

func holdsOtherThanProof(path string) bool {
	earlier, err := readBytes(path, proof.MaxSize)
	if err != nil || len(earlier) == 0 {
		return false
	}
	_, err = proof.Parse(earlier)
	return err != nil
}

// rememberProof only warns, since a proof can be checked where nothing can be written.
func (a *app) rememberProof(memory client.Memory, verdict *proof.Verdict) {
	if err := audit.RememberProof(memory, verdict); err != nil {
		a.say("warning: %v", err)
	}
}
