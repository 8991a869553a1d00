package client

import (
	"context"
	"slices"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/wire"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
)

// Lookup finds a submission. The view is nil if the REF matches none.
//
// One inclusion proof shows that the submission is in the log, and that the REF names it. Its standing is the
// server's word. Where an event that is about to be signed would rest on that word, the client's own replay answers.
func (k Catalog) Lookup(ctx context.Context, request catalog.Lookup) (*catalog.Found, error) {
	found, err := wire.Find.Call(ctx, k.client.conn, request)
	if err != nil {
		return nil, err
	}
	if found.View != nil {
		if err := k.client.checkFound(ctx, request.Ref, found.View); err != nil {
			return nil, err
		}
	}
	if request.Intent == catalog.ToRead || k.client.isPlainTarget(request.Ref, found.View) {
		return found, nil
	}
	return k.client.ownLookup(ctx, request)
}

// Find is Lookup for a submission that must exist.
func (k Catalog) Find(ctx context.Context, request catalog.Lookup) (*catalog.Found, error) {
	found, err := k.Lookup(ctx, request)
	if err != nil {
		return nil, err
	}
	if found.View == nil {
		return nil, catalog.NoMatch(request.Ref)
	}
	return found, nil
}

// Show returns the submission that an event made or was about, as it is now.
func (k Catalog) Show(ctx context.Context, id digest.Digest) (*catalog.Submission, error) {
	found, err := k.Find(ctx, catalog.Lookup{Ref: catalog.Ref(id.String())})
	if err != nil {
		return nil, err
	}
	return found.View, nil
}

// isPlainTarget reports whether nothing that the server could have made up or left out goes into an event.
func (c *Client) isPlainTarget(ref catalog.Ref, view *catalog.Submission) bool {
	if view == nil {
		// A whole digest that is said to match nothing would be banned as a table's, in place of a submission.
		_, err := digest.Parse(string(ref))
		return err != nil
	}
	// A lab's default ban is the weakest while its table is not reviewed.
	bansLess := c.Member.Name != "" && !c.Member.Has(events.Reviewer) && view.Admission == ""
	return view.ID != "" && namesItself(ref, view) && view.Status.IsLive() && !bansLess && !hasRedactedFile(view)
}

func namesItself(ref catalog.Ref, view *catalog.Submission) bool {
	return ref.Matches(view.SHA256) || ref.Matches(view.Subject().Digest.SHA256)
}

// ownLookup answers from this client's replay, as of now.
func (c *Client) ownLookup(ctx context.Context, request catalog.Lookup) (found *catalog.Found, err error) {
	err = c.replayed(ctx, func(state *projections.State) error {
		found = &catalog.Found{}
		signer, _ := state.Member(c.Member.Name)
		if request.Intent != catalog.ToRead && !slices.Equal(signer.Roles, c.Member.Roles) {
			return fault.Unavailable.Errorf("the archive gave your roles as %v, and its log as %v", c.Member.Roles, signer.Roles).
				Hintf("if they have just changed, run the command again; otherwise tell the archive's operator")
		}
		size := state.Tree.Size()
		submission, matched, err := state.Resolve(request.Ref, size, request.Intent)
		if matched {
			found.View, found.History = state.View(submission, size), state.History(submission)
		}
		return err
	})
	return found, err
}

// checkFound holds a view to the event that made the submission, and to the REF that was asked for.
func (c *Client) checkFound(ctx context.Context, ref catalog.Ref, view *catalog.Submission) error {
	made, err := c.claimedEvent(ctx, view.Index)
	if err != nil {
		return err
	}
	if !describes(view, made.Event) {
		return lie("what it says of %s is not what event %d says", view.Subject().Digest.SHA256.Short(), view.Index)
	}
	return c.checkNamed(ctx, ref, view)
}

// checkNamed refuses a submission that the REF does not name: by its id, its table, or an event about it.
func (c *Client) checkNamed(ctx context.Context, ref catalog.Ref, view *catalog.Submission) error {
	if namesItself(ref, view) {
		return nil
	}
	about, isEvent, err := c.Proven.FindEvent(ctx, ref)
	if err != nil {
		return err
	}
	if !isEvent || !mayConcern(about.Event, view) {
		return wrongAnswer(ref, view.Subject().Digest.SHA256)
	}
	return nil
}

// describes reports whether the view has what the event that made its submission says.
func describes(view *catalog.Submission, made *events.Event) bool {
	if view.ID == "" {
		return made.Withdraw != nil && slices.Contains(made.Subjects, view.Subject())
	}
	if made.Submit == nil || made.ID.String() != view.ID || made.Signer.Member != view.Submitter {
		return false
	}
	for _, finding := range made.Submit.Findings {
		if !slices.Contains(view.Findings, finding) {
			return false
		}
	}
	sameFile := func(shown catalog.File, signed events.Subject) bool {
		return shown.Name == signed.Name && shown.SHA256 == signed.Digest.SHA256 && shown.Size == signed.Annotations.Size
	}
	return view.SHA256 == made.MainFile().Digest.SHA256 && slices.EqualFunc(view.Files, made.Files(), sameFile)
}

// mayConcern reports whether the id of an event can stand for a submission.
func mayConcern(event *events.Event, view *catalog.Submission) bool {
	switch event.Kind() {
	case events.KindSubmit:
		return event.ID.String() == view.ID
	case events.KindWithdraw:
		return len(event.Withdraw.Selection) > 0 || slices.Contains(event.Subjects, view.Subject())
	case events.KindReview, events.KindDispute, events.KindSupersede, events.KindReinstate:
		return slices.Contains(event.Subjects, view.Subject())
	case events.KindGenesis, events.KindMember, events.KindKey,
		events.KindAttest, events.KindSpec, events.KindPolicy, events.KindRedact:
		return false
	default:
		return true // it may change submissions that it does not name
	}
}
