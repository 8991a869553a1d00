package main

import (
	"context"
	"time"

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
	view := &proofView{ID: w.Submission, SHA256: w.Table, Status: w.Status, ArchiveID: c.Events[0].ID, Size: w.Size, Time: catalog.FormatTime(w.Time), Word: w.Standing}
	view.Proved.Quorum = c.Reviewed
	for _, logged := range c.Events {
		view.Proved.Events = append(view.Proved.Events, audit.Describe(logged))
	}
	return view
}

func (a *app) prove() *cobra.Command {
	var path string
	command := a.command("prove REF -o FILE", "Write one file from which anyone can verify a table offline", "fpm prove 3f80617c -o table.proof",
		a.withRefs(reading, func(ctx context.Context, c *client.Client, refs []catalog.Ref) error {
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
			a.rememberProof(c.Memory(), checked)
			view := viewProof(checked)
			view.Verified = view.Status == ledger.Reviewed && !view.Word.Redacted
			a.out.result(view, func() {
				a.out.line("wrote %s: table %s is %s, as of %d events in archive %s", path, view.SHA256.Short(), view.Status, view.Size, view.ArchiveID)
			})
			return nil
		}))
	command.Flags().StringVarP(&path, "output", "o", "", "the `FILE` to write")
	return required(command, "output")
}

// readProof returns a proof whose signatures hold, for the archive and the witnesses that the user names.
func readProof(path string, options client.Options) (*proof.Checked, error) {
	if options.ID.IsZero() {
		return nil, errNoArchiveID
	}
	return parseFile(path, proof.MaxSize, func(saved []byte) (*proof.Checked, error) {
		p, err := proof.Parse(saved)
		if err != nil {
			return nil, err
		}
		checked, err := p.Check(options.ID)
		if err != nil {
			return nil, err
		}
		return checked, options.Witnesses.Check(checked.Checkpoint)
	})
}

func (a *app) verifyProof(ctx context.Context, path string, ref catalog.Ref, local *audit.Local, maxAge time.Duration) error {
	options, err := a.options(ctx, reading)
	if err != nil {
		return err
	}
	checked, err := readProof(path, options)
	if err != nil {
		return err
	}
	memory := client.MemoryOf(options.Home, options.ID)
	a.rememberProof(memory, checked)
	word := checked.Word
	if !ref.Matches(word.Table) && !ref.Matches(word.Submission) {
		return fault.Refused.Errorf("%s is the proof of table %s, not of %s", path, word.Table, ref).
			Hintf("the table was changed, or the proof is another table's")
	}
	verdict := audit.ProofVerdict(memory, checked)
	if verdict == nil {
		verdict = word.Fresh(time.Now(), maxAge)
	}
	if verdict == nil && local != nil {
		// A proof does not say which of the other files have been redacted, so a folder needs them all.
		verdict = local.Compare(checked.Submit, func(digest.Digest) bool { return false })
	}
	view := viewProof(checked)
	view.Verified = verdict == nil
	a.out.result(view, func() { a.printProof(view) })
	return verdict
}

// rememberProof only warns, since a proof can be checked where nothing can be written.
func (a *app) rememberProof(memory client.Memory, checked *proof.Checked) {
	if err := audit.RememberProof(memory, checked); err != nil {
		a.say("warning: %v", err)
	}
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
	a.out.line("it is %s", withReason((&catalog.Submission{Status: w.Status, Admission: w.Admission, Current: w.Current, Successor: w.Successor}).Standing(), w.Reason))
	if w.Disputes > 0 {
		a.out.line(`it is disputed; "fpm show %s" says why`, w.Submission.Short())
	}
	if w.Doubts > 0 {
		a.out.line(`revoked keys had a hand in it; "fpm show %s" says how`, w.Submission.Short())
	}
	if w.Redacted {
		a.out.line("its bytes have been redacted")
	}
	a.out.line("\n%s", verdictWord(view.Verified))
}

func verdictWord(verified bool) string {
	if verified {
		return "VERIFIED"
	}
	return "NOT FIT TO USE"
}
