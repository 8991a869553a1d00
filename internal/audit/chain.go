package audit

import (
	"context"
	"maps"
	"slices"

	"example.com/fpm/internal/blob"
	"example.com/fpm/internal/client"
	"example.com/fpm/internal/door"
	"example.com/fpm/internal/fault"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
)

// Chain is the provenance of a submission, with every link checked by this client.
type Chain struct {
	*projections.View `json:",inline"`

	Verified   bool   `json:"verified"` // reviewed, and neither withdrawn nor superseded
	ArchiveID  string `json:"archive_id"`
	Size       int64  `json:"size"`       // of the log that was replayed
	History    []Link `json:"history"`    // what happened to this submission
	Ancestry   []Link `json:"ancestry"`   // what happened to those that it replaced, and to theirs
	Enrolments []Link `json:"enrolments"` // of everyone who signed any of these, back to genesis
}

// Verify replays the log to learn a submission's standing, then checks each event of its chain and each of its files.
// If local is not nil, it must be the submission's table.
func Verify(ctx context.Context, c *client.Client, ref projections.Ref, local *blob.File, progress Progress) (*Chain, error) {
	var chain *Chain
	var own map[int64]client.Logged
	err := Ask(ctx, c, progress, func(state *projections.State) error {
		size := state.Tree.Size()
		submission, found, err := state.Resolve(ref, size, projections.ToRead)
		switch {
		case err != nil:
			return err
		case !found && local != nil:
			return fault.Refused.Errorf("%s is not in the archive: no submission has the SHA-256 %s", local.Name, local.SHA256).
				Hintf(`the file was changed or never submitted; "fpm get REF -o DIR" fetches an archived one`)
		case !found:
			return projections.NoMatch(ref)
		}
		chain = &Chain{View: state.View(submission, size), ArchiveID: c.ID.String(), Size: size}
		chain.Verified = chain.Status == ledger.Reviewed
		w := &walk{ctx: ctx, client: c, state: state, checked: map[int64]client.Logged{}}
		chain.History = w.links(state.History(submission))
		own = maps.Clone(w.checked)
		chain.Ancestry = w.links(w.ancestry(submission))
		chain.Enrolments = w.enrolments()
		return w.err
	})
	if err != nil {
		return nil, err
	}
	for _, link := range chain.History {
		files, err := door.Fetch(ctx, c, own[link.Index].Files())
		if err != nil {
			return nil, err
		}
		door.Release(files)
	}
	if local != nil && chain.ID != "" {
		err = local.Check(own[chain.Index].Subjects[0], fault.Integrity)
	}
	return chain, err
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
	client  *client.Client
	state   *projections.State
	checked map[int64]client.Logged
	err     error
}

// links returns those of the events that no earlier call has.
func (w *walk) links(indexes []int64) (links []Link) {
	for _, index := range slices.Sorted(slices.Values(indexes)) {
		if _, done := w.checked[index]; !done && w.err == nil {
			var logged client.Logged
			if logged, w.err = w.client.EventAt(w.ctx, index); w.err == nil {
				w.checked[index], links = logged, append(links, Describe(logged))
			}
		}
	}
	return links
}

func (w *walk) ancestry(submission ledger.Submission) (indexes []int64) {
	for queue := submission.Standing.Replaces; len(queue) > 0; queue = queue[1:] {
		ancestor := w.state.Submission(queue[0])
		indexes, queue = append(indexes, w.state.History(ancestor)...), append(queue, ancestor.Standing.Replaces...)
	}
	return indexes
}

// enrolments follows each signer to the events that gave them their keys and roles, then the signers of those.
func (w *walk) enrolments() (links []Link) {
	for {
		var indexes []int64
		for index, logged := range w.checked {
			signer, _ := w.state.Member(logged.Signer.Member)
			before, _ := slices.BinarySearch(signer.Changes, index)
			indexes = append(indexes, signer.Changes[:before]...)
		}
		found := w.links(indexes)
		if len(found) == 0 {
			return slices.SortedFunc(slices.Values(links), func(a, b Link) int { return int(a.Index - b.Index) })
		}
		links = append(links, found...)
	}
}
