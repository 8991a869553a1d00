package audit

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"example.com/fpm/client"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/projections/replay"
)

// Chain is the provenance of a submission, with every link checked by this client.
type Chain struct {
	*catalog.Submission

	Verified   bool   `json:"verified"` // reviewed, and neither withdrawn, superseded nor redacted
	ArchiveID  string `json:"archive_id"`
	Size       int64  `json:"size"`       // of the log that was replayed
	History    []Link `json:"history"`    // what happened to this submission
	Ancestry   []Link `json:"ancestry"`   // what happened to those that it replaced, and to theirs
	Enrolments []Link `json:"enrolments"` // of everyone who signed any of these, back to genesis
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
		chain = &Chain{Submission: view, ArchiveID: c.ID.String(), Size: v.Head.Size, verdict: Unfit(view)}
		return chain.check(ctx, v, local)
	})
	if errors.Is(err, client.ErrBehind) && chain != nil && chain.verdict != nil {
		return nil, chain.verdict // the tree lacks the event that ended it, but the home has replayed that
	}
	return chain, err
}

// check fills in the links of the chain, and checks their files and the local ones.
func (c *Chain) check(ctx context.Context, v *client.Verified, local *Local) error {
	var history, ancestry []int64
	err := v.View(func(state *projections.State) error {
		submission := state.Submission(c.Number)
		history, ancestry = state.History(submission), ancestors(state, submission)
		if cited, found := state.Attestation(submission.Attestation); found {
			history = append(history, cited.Index)
		}
		c.Redacted = RedactedSupport(state, c.Submission)
		return nil
	})
	if err != nil {
		return err
	}
	w := &walk{ctx: ctx, log: v, checked: map[int64]replay.Logged{}}
	c.History = w.links(history)
	c.Ancestry = w.links(ancestry)
	c.Enrolments = w.enrolments()
	if w.err != nil {
		return w.err
	}
	for _, index := range history {
		for _, file := range w.checked[index].Files() {
			if _, err := hashFile(ctx, v, file); err != nil {
				return err
			}
		}
	}
	if local != nil && c.verdict == nil {
		c.verdict = local.Compare(w.checked[c.Index].Event, c.IsRedacted)
	}
	c.Verified = c.verdict == nil
	return nil
}

// hashFile checks both digests of an archived file. It reports false for one that has been redacted.
func hashFile(ctx context.Context, v *client.Verified, file events.Subject) (bool, error) {
	content, err := v.File(ctx, file)
	if errors.Is(err, inspect.ErrRedacted) {
		return false, nil
	}
	if err != nil {
		return false, err
	}
	content.Remove()
	return true, nil
}

// resolve finds the submission that a REF or local files stand for.
func resolve(ctx context.Context, v *client.Verified, ref catalog.Ref, local *Local) (*catalog.Submission, error) {
	if local != nil {
		return claimOf(ctx, v, local)
	}
	var view *catalog.Submission
	err := v.View(func(state *projections.State) error {
		submission, found, err := state.Resolve(ref, v.Head.Size, catalog.ToRead)
		if err != nil {
			return err
		}
		if !found {
			return catalog.NoMatch(ref)
		}
		view = state.View(submission, v.Head.Size)
		return nil
	})
	return view, err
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
		return nil, fault.Refused.Errorf("%s is not in the archive: no submission has the SHA-256 %s", local.Name, local.SHA256).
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
		return BestClaim(claims), nil
	}
	return BestClaim(matching), nil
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
