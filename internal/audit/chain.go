package audit

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"example.com/fpm/internal/blob"
	"example.com/fpm/internal/client"
	"example.com/fpm/internal/door"
	"example.com/fpm/internal/fault"
	"example.com/fpm/internal/replay"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
)

// Chain is the provenance of a submission, with every link checked by this client.
type Chain struct {
	*projections.View

	Verified   bool   `json:"verified"` // reviewed, and neither withdrawn nor superseded
	ArchiveID  string `json:"archive_id"`
	Size       int64  `json:"size"`       // of the log that was replayed
	History    []Link `json:"history"`    // what happened to this submission
	Ancestry   []Link `json:"ancestry"`   // what happened to those that it replaced, and to theirs
	Enrolments []Link `json:"enrolments"` // of everyone who signed any of these, back to genesis
}

// Verify replays the log to learn a submission's standing, then checks each event of its chain and each of its files.
// If local is not nil, it must be the submission's table.
func Verify(ctx context.Context, c *client.Client, ref projections.Ref, local *blob.File) (chain *Chain, err error) {
	err = c.Replay(ctx, false, func(v *client.Verified) error {
		chain = &Chain{ArchiveID: c.ID.String(), Size: v.Head.Size}
		w := &walk{ctx: ctx, log: v, checked: map[int64]replay.Logged{}}
		var history, ancestry []int64
		if err := v.View(func(state *projections.State) error {
			submission, err := resolve(state, ref, local)
			if err == nil {
				chain.View, history, ancestry = state.View(submission, chain.Size), state.History(submission), ancestors(state, submission)
				if cited, found := state.Attestation(submission.Attestation); found {
					history = append(history, cited.Index)
				}
			}
			return err
		}); err != nil {
			return err
		}
		chain.Verified = chain.Status == ledger.Reviewed
		chain.History, chain.Ancestry = w.links(history), w.links(ancestry)
		if chain.Enrolments = w.enrolments(); w.err != nil {
			return w.err
		}
		for _, index := range history {
			for _, file := range w.checked[index].Files() {
				if content, err := v.File(ctx, file); err == nil {
					content.Remove()
				} else if !errors.Is(err, door.ErrRedacted) {
					return err
				}
			}
		}
		if local != nil && chain.ID != "" {
			return local.Check(w.checked[chain.Index].Subjects[0], fault.Integrity)
		}
		return nil
	})
	return chain, err
}

func resolve(state *projections.State, ref projections.Ref, local *blob.File) (ledger.Submission, error) {
	submission, found, err := state.Resolve(ref, state.Tree.Size(), projections.ToRead)
	switch {
	case err != nil || found:
		return submission, err
	case local != nil:
		return submission, fault.Refused.Errorf("%s is not in the archive: no submission has the SHA-256 %s", local.Name, local.SHA256).
			Hintf(`the file was changed or never submitted; "fpm get REF -o DIR" fetches an archived one`)
	}
	return submission, projections.NoMatch(ref)
}

// Verdict is nil if the table is fit to use, and otherwise says why it is not.
func (c *Chain) Verdict() error {
	if c.Verified {
		return nil
	}
	return Unusable(c.View)
}

// Unusable explains the standing of a submission that is not reviewed.
func Unusable(v *projections.View) *fault.Error {
	switch {
	case v.Status == ledger.Submitted:
		return fault.Refused.Errorf("table %s is submitted, and not reviewed yet", v.SHA256.Short()).
			Hintf(`a reviewer can run "fpm review %.12s --approve"`, v.ID)
	case v.Successor != "":
		return fault.Refused.Errorf("table %s is %s: %s", v.SHA256.Short(), v.Status, v.Reason).
			Hintf(`its successor is %s; fetch it with "fpm get %.12s -o DIR"`, v.Successor, v.Successor)
	}
	return fault.Refused.Errorf("table %s is %s: %s", v.SHA256.Short(), v.Status, v.Reason).
		Hintf(`it has no successor; "fpm list --status reviewed" shows the tables that are fit to use`)
}

// walk fetches and checks events, each once. It stops at its first error.
type walk struct {
	ctx     context.Context
	log     *client.Verified
	checked map[int64]replay.Logged
	err     error
}

// links returns those of the events that no earlier call has.
func (w *walk) links(indexes []int64) (links []Link) {
	for _, index := range slices.Sorted(slices.Values(indexes)) {
		if _, done := w.checked[index]; !done && w.err == nil {
			var logged replay.Logged
			if logged, w.err = w.log.EventAt(w.ctx, index); w.err == nil {
				w.checked[index], links = logged, append(links, Describe(logged))
			}
		}
	}
	return links
}

// ancestors follows what a submission replaced and what it took its measurements from, and theirs.
func ancestors(state *projections.State, submission ledger.Submission) (indexes []int64) {
	seen := map[ledger.Number]bool{0: true, submission.Number: true}
	for queue := append(slices.Clone(submission.Standing.Replaces), submission.Source); len(queue) > 0; queue = queue[1:] {
		if !seen[queue[0]] {
			ancestor := state.Submission(queue[0])
			seen[queue[0]], indexes = true, append(indexes, state.History(ancestor)...)
			queue = append(append(queue, ancestor.Source), ancestor.Standing.Replaces...)
		}
	}
	return indexes
}

// enrolments follows each signer to the events that gave them their keys and roles, then the signers of those.
func (w *walk) enrolments() (links []Link) {
	for {
		var indexes []int64
		w.err = cmp.Or(w.err, w.log.View(func(state *projections.State) error {
			for index, logged := range w.checked {
				signer, _ := state.Member(logged.Signer.Member)
				for _, change := range signer.Changes {
					if change.Index < index {
						indexes = append(indexes, change.Index)
					}
				}
				if signer.Name == "" { // the recovery key, which genesis or a settings event named
					indexes = append(indexes, slices.DeleteFunc(state.Authority(), func(i int64) bool { return i >= index })...)
				}
			}
			return nil
		}))
		found := w.links(indexes)
		if len(found) == 0 {
			return slices.SortedFunc(slices.Values(links), func(a, b Link) int { return int(a.Index - b.Index) })
		}
		links = append(links, found...)
	}
}
