package main

import (
	"context"
	"errors"
	"time"

	"example.com/fpm/client"
	"example.com/fpm/client/audit"
	"example.com/fpm/digest"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/proof"
)

// verifyProof is "fpm verify --proof". local is nil unless the user named files.
func (cmd *verifyCmd) verifyProof(ctx context.Context, ref catalog.Ref, local *audit.Local) error {
	options, err := cmd.clientOptions(ctx, toRead)
	if err != nil {
		return err
	}
	if options.Archive.IsZero() {
		return errNoArchiveID
	}
	file, err := readBytes(cmd.proofFile, proof.MaxSize)
	if err != nil {
		return err
	}
	verdict, refusal := proof.Verify(file, proof.Options{
		Archive:   options.Archive,
		Ref:       ref,
		MaxAge:    cmd.proofMaxAge(),
		Witnesses: options.Witnesses,
		Name:      cmd.proofFile,
	})
	if verdict == nil {
		return refusal
	}
	memory := client.MemoryOf(options.Home, options.Archive)
	cmd.rememberProof(memory, verdict)
	if errors.Is(refusal, proof.ErrOtherTable) {
		return refusal
	}
	// This home may know of a later ending than the proof does.
	if err := audit.ProofVerdict(memory, verdict); err != nil {
		refusal = err
	}
	if refusal == nil && local != nil {
		refusal = local.Compare(verdict.Submit, noneRedacted)
	}
	view := viewProof(verdict, refusal == nil)
	cmd.out.result(view, func() { cmd.printProof(view) })
	return refusal
}

// proofMaxAge translates --max-age 0, which allows no age. To package proof, 0 means the default.
func (cmd *verifyCmd) proofMaxAge() time.Duration {
	const noAge = -1
	if cmd.maxAge == 0 {
		return noAge
	}
	return time.Duration(cmd.maxAge)
}

// noneRedacted makes a folder need all of its files, since a proof does not say which have been redacted.
func noneRedacted(digest.Digest) bool { return false }

func (cmd *verifyCmd) printProof(view *proofView) {
	out := cmd.out
	out.line("Proved: each of these events has a good signature, was its signer's to sign, "+
		"and is in the log of archive %s.", view.ArchiveID)
	for _, event := range view.Proved.Events {
		cmd.printEvent(event)
	}
	if view.Proved.Quorum {
		out.line("They make table %s reviewed.", view.SHA256.Short())
	}

	note := view.LogSays
	stated := &catalog.Submission{
		Status:    note.Status,
		Admission: note.Admission,
		Current:   note.Current,
		Successor: note.Successor,
	}
	out.line("\nThe log's word, signed but not proved, as of %d events at %s:", view.Size, view.Time)
	out.line("it is %s", withReason(stated.Standing(), note.Reason))
	if note.Disputes > 0 {
		out.line(`it is disputed; "fpm show %s" says why`, note.Submission.Short())
	}
	if note.Doubts > 0 {
		out.line(`revoked keys had a hand in it; "fpm show %s" says how`, note.Submission.Short())
	}
	if note.Redacted {
		out.line("its bytes have been redacted")
	}
	out.line("\n%s", verdictText(view.Verified))
}
