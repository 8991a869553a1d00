package audit

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"example.com/fpm/client"
	"example.com/fpm/fault"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/store/merkle"
)

// Chain is the provenance of a submission, with every event checked by this client.
type Chain struct {
	*catalog.Submission

	Verified   bool          `json:"verified"` // reviewed, and neither withdrawn, superseded nor redacted
	ArchiveID  string        `json:"archive_id"`
	Size       int64         `json:"size"`       // of the log that was replayed
	History    []Description `json:"history"`    // what happened to this submission
	Ancestry   []Description `json:"ancestry"`   // what happened to those that it replaced, and to theirs
	Enrolments []Description `json:"enrolments"` // of everyone who signed any of these, back to genesis
	// Redacted names the files, other than the table itself, whose bytes have been erased.
	Redacted []string `json:"redacted,omitempty"`

	verdict error
}

// Verdict is nil if the table is fit to use, and otherwise says why it is not.
func (c *Chain) Verdict() error { return c.verdict }

// Verify replays the log to learn a submission's standing, then checks each event of its chain and each of its files.
// If local is not nil, the REF is its digest, and its files must be those of the submission.
func Verify(ctx context.Context, c *client.Client, ref catalog.Ref, local *Local) (*Chain, error) {
	var chain *Chain
	err := c.Newest(ctx, func(v *client.Verified) error {
		view, err := resolve(ctx, v, ref, local)
		if err != nil {
			return err
		}
		chain = &Chain{Submission: view, ArchiveID: c.ID.String(), Size: v.Head.Size, verdict: view.Unfit()}
		return chain.check(ctx, v, local)
	})
	if errors.Is(err, client.ErrBehind) && chain != nil && chain.verdict != nil {
		return nil, chain.verdict // the public tree lacks the event that ended it, but the home has replayed that
	}
	return chain, err
}

// check fills in the events of the chain, and checks their files and the local ones.
func (c *Chain) check(ctx context.Context, v *client.Verified, local *Local) error {
	var history, ancestry []int64
	err := v.View(func(state *projections.State) error {
		submission := state.Submission(c.Number)
		history = state.History(submission)
		ancestry = ancestors(state, submission)
		if cited, found := state.Attestation(submission.Attestation); found {
			history = append(history, cited.Index)
		}
		c.Redacted = RedactedSupport(state, c.Submission)
		return nil
	})
	if err != nil {
		return err
	}
	w := &walk{log: v, checked: map[int64]merkle.Logged{}}
	c.History, err = w.visit(ctx, history)
	if err != nil {
		return err
	}
	c.Ancestry, err = w.visit(ctx, ancestry)
	if err != nil {
		return err
	}
	c.Enrolments, err = w.enrolments(ctx)
	if err != nil {
		return err
	}
	for _, index := range history {
		if err := v.CheckFiles(ctx, w.checked[index].Event); err != nil {
			return err
		}
	}
	if local != nil && c.verdict == nil {
		c.verdict = local.Compare(w.checked[c.Index].Event, c.IsRedacted)
	}
	c.Verified = c.verdict == nil
	return nil
}

// resolve finds the submission that a REF or local files stand for.
func resolve(ctx context.Context, v *client.Verified, ref catalog.Ref, local *Local) (*catalog.Submission, error) {
	if local != nil {
		return claimOf(ctx, v, local)
	}
	found, err := v.Find(ref)
	if err != nil {
		return nil, err
	}
	return found.Submission, nil
}

// claimOf picks among the submissions of a local table those that have its other files too, if any do.
// So a sidecar that was superseded does not borrow the standing of its correction.
func claimOf(ctx context.Context, v *client.Verified, local *Local) (*catalog.Submission, error) {
	var claims, matching []*catalog.Submission
	err := v.View(func(state *projections.State) error {
		claims = state.Claims(local.SHA256)
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case len(claims) == 0:
		return nil, fault.Refused.Errorf("%s is not in the archive: no submission has the SHA-256 %s",
			local.Name, local.SHA256).
			Hintf(`the file was changed or never submitted; "fpm get REF -o DIR" fetches an archived one`)
	case len(claims) == 1:
		return claims[0], nil
	}
	for _, claim := range claims {
		if claim.ID == "" {
			continue // a digest alone has no files
		}
		logged, err := v.EventAt(ctx, claim.Index)
		if err != nil {
			return nil, err
		}
		if local.Compare(logged.Event, claim.IsRedacted) == nil {
			matching = append(matching, claim)
		}
	}
	if matching == nil {
		return catalog.BestClaim(claims), nil
	}
	return catalog.BestClaim(matching), nil
}

// walk fetches and checks events, each once.
type walk struct {
	log     *client.Verified
	checked map[int64]merkle.Logged
}

// visit checks those of the events that no earlier call has, and describes them in log order.
func (w *walk) visit(ctx context.Context, indexes []int64) ([]Description, error) {
	var described []Description
	for _, index := range slices.Sorted(slices.Values(indexes)) {
		if _, done := w.checked[index]; done {
			continue
		}
		logged, err := w.log.EventAt(ctx, index)
		if err != nil {
			return nil, err
		}
		w.checked[index] = logged
		described = append(described, Describe(logged))
	}
	return described, nil
}

// enrolments follows each signer to the events that gave them their keys and roles, then the signers of those.
func (w *walk) enrolments(ctx context.Context) ([]Description, error) {
	var all []Description
	for {
		var indexes []int64
		err := w.log.View(func(state *projections.State) error {
			for _, logged := range w.checked {
				indexes = append(indexes, authorityFor(state, logged)...)
			}
			return nil
		})
		if err != nil {
			return nil, err
		}
		found, err := w.visit(ctx, indexes)
		if err != nil {
			return nil, err
		}
		if len(found) == 0 {
			break
		}
		all = append(all, found...)
	}
	slices.SortFunc(all, func(a, b Description) int { return cmp.Compare(a.Index, b.Index) })
	return all, nil
}

// authorityFor lists the earlier events that gave an event's signer their keys and roles.
func authorityFor(state *projections.State, logged merkle.Logged) []int64 {
	var indexes []int64
	signer, _ := state.Member(logged.Signer.Member)
	for _, change := range signer.Changes {
		indexes = append(indexes, change.Index)
	}
	if signer.Name == "" { // the recovery key, which genesis or a settings event named
		indexes = append(indexes, state.Authority()...)
	}
	return slices.DeleteFunc(indexes, func(index int64) bool { return index >= logged.Entry.Index })
}

// ancestors lists the events of what a submission replaced and what it took its measurements from, and of theirs.
func ancestors(state *projections.State, submission ledger.Submission) []int64 {
	const none ledger.Number = 0
	var indexes []int64
	seen := map[ledger.Number]bool{none: true, submission.Number: true}
	queue := append(slices.Clone(submission.Standing.Replaces), submission.Source)
	for len(queue) > 0 {
		n := queue[0]
		queue = queue[1:]
		if seen[n] {
			continue
		}
		seen[n] = true
		ancestor := state.Submission(n)
		indexes = append(indexes, state.History(ancestor)...)
		queue = append(queue, ancestor.Source)
		queue = append(queue, ancestor.Standing.Replaces...)
	}
	return indexes
}
