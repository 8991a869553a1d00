package main

import (
	"context"
	"fmt"

	"example.com/fpm/client"
	"example.com/fpm/digest"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

// receiptView is the JSON of an event that a command has sent.
type receiptView struct {
	Event      digest.Digest `json:"event"`
	EventIndex int64         `json:"event_index"`
	Repeat     bool          `json:"repeat"`
	Lacks      int64         `json:"admins_needed,omitzero"`
}

func viewReceipt(r client.Receipt) receiptView {
	return receiptView{Event: r.Event, EventIndex: r.Index, Repeat: r.Repeat, Lacks: r.Lacks}
}

// sayIfNoEffect tells the user of an event that has changed nothing, or nothing yet.
func (a *app) sayIfNoEffect(receipt client.Receipt) {
	if receipt.Repeat {
		a.say("nothing was added: event %d says this already", receipt.Index)
	}
	if receipt.Lacks > 0 {
		a.say(`not in force yet: it needs %s, who can run "fpm admin approve %d"`,
			count(receipt.Lacks, "more admin"), receipt.Index)
	}
}

// printAct reports an admin's event. fields go into its JSON, and done is said only if the event took effect.
func (a *app) printAct(receipt client.Receipt, fields map[string]any, done string) {
	a.sayIfNoEffect(receipt)
	fields = document.Merge(fields, document.Object{
		"event":       receipt.Event,
		"event_index": receipt.Index,
		"repeat":      receipt.Repeat,
	})
	if receipt.Lacks > 0 {
		fields["admins_needed"] = receipt.Lacks
		done = fmt.Sprint("your vote is event ", receipt.Index)
	}
	a.out.resultLine(fields, "%s", done)
}

// outcome is the submission that an event was about, as it now stands.
type outcome struct {
	*catalog.Submission
	receiptView
	All []*catalog.Submission `json:"submissions,omitzero"` // where a command can name several
}

// reportOutcome looks up and prints what an event has made of a submission.
func (a *app) reportOutcome(ctx context.Context, c *client.Client, receipt client.Receipt, id digest.Digest) error {
	submission, err := c.Lifecycle.Outcome(ctx, receipt, id)
	if err != nil {
		return err
	}
	a.printOutcome(receipt, submission, c.Genesis.Genesis.Quorum)
	return nil
}

func (a *app) printOutcome(receipt client.Receipt, s *catalog.Submission, quorum int64) {
	a.sayIfNoEffect(receipt)
	a.out.result(outcome{Submission: s, receiptView: viewReceipt(receipt)}, func() { a.printStanding(s) })
	a.sayFindings(s.Findings)
	switch {
	case len(s.Votes) > 0:
		a.say("it is superseded once %d reviewers have voted for the same successor", quorum)
	case s.Status == ledger.Submitted && len(s.Reviews) > 0:
		a.say("it has %d of the %d approvals that it needs", len(s.Reviews), quorum)
	}
}

// reportOutcomes is reportOutcome for an event about one or more submissions.
func (a *app) reportOutcomes(
	ctx context.Context, c *client.Client, receipt client.Receipt, targets []*catalog.Submission,
) error {
	var all []*catalog.Submission
	for _, target := range targets {
		submission, err := c.Lifecycle.Outcome(ctx, receipt, target.Subject().Digest.SHA256)
		if err != nil {
			return err
		}
		all = append(all, submission)
	}
	a.sayIfNoEffect(receipt)
	a.out.result(outcome{Submission: all[0], receiptView: viewReceipt(receipt), All: all}, func() {
		for _, submission := range all {
			a.printStanding(submission)
		}
	})
	return nil
}

func (a *app) printStanding(s *catalog.Submission) {
	if s.ID == "" {
		a.out.line("table %s: %s", s.SHA256, s.Standing())
		return
	}
	a.out.line("submission %s (%s %s): %s", s.ID, s.Kind, s.SHA256.Short(), s.Standing())
}
