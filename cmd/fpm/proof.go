package main

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/audit"
	"example.com/fpm/internal/blob"
	"example.com/fpm/internal/client"
	"example.com/fpm/internal/durable"
	"example.com/fpm/internal/fault"
	"example.com/fpm/internal/proof"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
)

// proofView keeps apart what a proof proves and what it only passes on.
type proofView struct {
	ID        digest.Digest `json:"id"`
	SHA256    digest.Digest `json:"sha256"`
	Status    ledger.Status `json:"status"` // the log's word
	Verified  bool          `json:"verified"`
	ArchiveID digest.Digest `json:"archive_id"`
	Size      int64         `json:"size"`
	Time      string        `json:"time"`
	Proved    struct {
		Quorum bool         `json:"quorum"`
		Events []audit.Link `json:"events"`
	} `json:"proved"`
	Word proof.Standing `json:"log_says"`
}

func viewProof(c *proof.Checked) *proofView {
	w := c.Word
	view := &proofView{ID: w.Submission, SHA256: w.Table, Status: w.Status, ArchiveID: c.Events[0].ID, Size: w.Size, Time: projections.FormatTime(w.Time), Word: w.Standing}
	view.Proved.Quorum = c.Reviewed
	for _, logged := range c.Events {
		view.Proved.Events = append(view.Proved.Events, audit.Describe(logged))
	}
	return view
}

func (a *app) prove() *cobra.Command {
	var path string
	command := a.command("prove REF -o FILE", "Write one file from which anyone can verify a table offline", "fpm prove 3f80617c -o table.proof",
		a.withRefs(reading, func(ctx context.Context, c *client.Client, refs []projections.Ref) error {
			if earlier, err := readFile(path, proof.MaxSize); err == nil && earlier.Size > 0 {
				saved, _ := earlier.Bytes(earlier.Size)
				if _, err := proof.Parse(saved); err != nil {
					return fault.Refused.Errorf("%s exists, and is not a proof", path).Hintf("choose another name")
				}
			}
			p, checked, err := c.Prove(ctx, refs[0])
			if err != nil {
				return err
			}
			if err := durable.Replace(path, p.Marshal(), 0o644); err != nil {
				return fault.Refused.Errorf("%v", err).Hintf("choose a folder that exists and that you can write to")
			}
			view := viewProof(checked)
			view.Verified = view.Status == ledger.Reviewed
			a.out.result(view, func() {
				a.out.line("wrote %s: table %s is %s, as of %d events in archive %s", path, view.SHA256.Short(), view.Status, view.Size, view.ArchiveID)
			})
			return nil
		}))
	command.Flags().StringVarP(&path, "output", "o", "", "the `FILE` to write")
	return required(command, "output")
}

func (a *app) verifyProof(ctx context.Context, path string, ref projections.Ref, local *blob.File, maxAge time.Duration) error {
	options, err := a.options(ctx, reading)
	if err != nil {
		return err
	} else if options.ID.IsZero() {
		return errNoArchiveID
	}
	file, err := readFile(path, proof.MaxSize)
	if err != nil {
		return err
	}
	saved, _ := file.Bytes(file.Size)
	var checked *proof.Checked
	p, err := proof.Parse(saved)
	if err == nil {
		checked, err = p.Check(options.ID)
	}
	if err == nil {
		err = options.Witnesses.Check(checked.Checkpoint)
	}
	if err != nil {
		return fmt.Errorf("%s: %w", path, err)
	}
	word, files := checked.Word, checked.Submit.Subjects
	if !ref.Matches(word.Table) && !ref.Matches(word.Submission) {
		return fault.Refused.Errorf("%s is the proof of table %s, not of %s", path, word.Table, ref).Hintf("the table was changed, or the proof is another table's")
	} else if local != nil {
		if err := local.Check(files[0], fault.Integrity); err != nil {
			return err
		}
	}
	if files[0].Annotations.Role == events.RoleTable {
		a.compareSidecar(local, files[1].Digest.SHA256, word.Submission.String())
	}
	verdict := word.Fresh(time.Now(), maxAge)
	if word.Status != ledger.Reviewed {
		verdict = audit.Unusable(&projections.View{ID: word.Submission.String(), SHA256: word.Table, Status: word.Status, Reason: word.Reason, Successor: word.Successor})
	}
	view := viewProof(checked)
	view.Verified = verdict == nil
	a.out.result(view, func() { a.printProof(view) })
	return verdict
}

func (a *app) printProof(view *proofView) {
	a.out.line("Proved: each of these events has a good signature, was its signer's to sign, and is in the log of archive %s.", view.ArchiveID)
	for _, link := range view.Proved.Events {
		a.printLink(link)
	}
	if view.Proved.Quorum {
		a.out.line("They make table %s reviewed.", view.SHA256.Short())
	}
	w := view.Word
	a.out.line("\nThe log's word, signed but not proved, as of %d events at %s:", view.Size, view.Time)
	a.out.line("it is %s", withReason((&projections.View{Status: w.Status, Admission: w.Admission, Current: w.Current, Successor: w.Successor}).Standing(), w.Reason))
	if w.Disputes > 0 {
		a.out.line(`it is disputed; "fpm show %s" says why`, w.Submission.Short())
	}
	if w.Doubts > 0 {
		a.out.line(`revoked keys had a hand in it; "fpm show %s" says how`, w.Submission.Short())
	}
	a.out.line("\n%s", map[bool]string{true: "VERIFIED", false: "NOT FIT TO USE"}[view.Verified])
}
