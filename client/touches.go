package client

import (
	"context"
	"maps"
	"slices"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/store/merkle"
)

// Touched is all that a revocation, a confirmation or an upgrade would change.
type Touched struct {
	Submissions []TouchedSubmission `json:"submissions"`
	Members     []TouchedMember     `json:"members"`
	Events      []TouchedEvent      `json:"-"`
	// Weakened lists, for an upgrade, the submissions whose withdrawal a lab weakened under rules 1. They stay as they are.
	Weakened []digest.Digest `json:"weakened,omitzero"`

	bannedAgain []*ledger.Submission
}

// TouchedSubmission is a submission whose standing or warnings change.
type TouchedSubmission struct {
	ID     digest.Digest `json:"id"` // or the table's digest, if that is all there is
	SHA256 digest.Digest `json:"sha256"`
	Was    ledger.Status `json:"was"`
	Status ledger.Status `json:"status"`
	Doubts []string      `json:"doubts"` // the new ones
}

// TouchedMember is a member who was enrolled or changed through a revoked key.
type TouchedMember struct {
	Name     string          `json:"name"`
	HadRoles []events.Role   `json:"had_roles"`
	Roles    []events.Role   `json:"roles"`
	Org      string          `json:"org"`
	Keys     []digest.Digest `json:"keys"` // those that may still sign
	Doubts   []string        `json:"doubts"`
}

// TouchedEvent is an admin's act or an attestation that stops counting, or counts again.
type TouchedEvent struct {
	merkle.Logged
	Effect Effect
}

// Effect is what becomes of an event.
type Effect string

// The effects.
const (
	Suspended Effect = "suspended"
	Confirmed Effect = "confirmed"
	Undone    Effect = "undone" // a reinstatement, which can be made again but not confirmed
	Stays     Effect = "stays"  // it rests on a revoked key, and cannot be taken back
)

// Touches works out from this client's own replay what an event would change, were it the deciding vote. If that brings
// back a ban, it first has the archive search for the ban's live copies, and names them in the event.
func (r Replayed) Touches(ctx context.Context, event *events.Event) (*Touched, error) {
	if r.client.Member.Name != "" {
		if err := r.client.Draft(event); err != nil {
			return nil, err
		}
	}
	touched, err := r.client.dryRun(ctx, event)
	if err != nil || len(touched.bannedAgain) == 0 || event.EndedCopies() == nil {
		return touched, err
	}
	var copies []ledger.Number
	for _, banned := range touched.bannedAgain {
		request := wire.CopiesRequest{
			Targets: selection([]ledger.Number{banned.Number}),
			Ban:     events.BanMeasurements,
			BadRows: banned.Standing.BadRows,
		}
		found, err := r.client.copies(ctx, request)
		if err != nil {
			return nil, err
		}
		if found.More > 0 {
			return nil, fault.Refused.
				Errorf("the ban of %s would hold again, and it has more live copies than one reply lists", banned).
				Hintf(`first have a reviewer run "fpm withdraw %s --include-copies --reason TEXT"`, banned.Ref())
		}
		for _, copied := range found.Copies {
			copies = append(copies, copied.Number)
		}
	}
	*event.EndedCopies() = selection(copies)
	return r.client.dryRun(ctx, event)
}

func (c *Client) dryRun(ctx context.Context, event *events.Event) (touched *Touched, err error) {
	err = c.Replay(ctx, false, func(v *Verified) error {
		var effects map[int64]Effect
		err := v.View(func(state *projections.State) error {
			change, err := ledger.DryRunChange(state, event, state.Tree.Size())
			if err != nil {
				return err
			}
			touched = &Touched{Submissions: touchedSubmissions(state, change), Members: touchedMembers(state, change)}
			touched.bannedAgain = bannedAgain(change, state.Tree.Size())
			if event.Upgrade != nil && change.Repeats == nil {
				touched.Weakened = weakened(state)
			}
			effects = effectsOf(change, state.Tree.Size())
			return nil
		})
		if err != nil {
			return err
		}
		for _, index := range slices.Sorted(maps.Keys(effects)) {
			logged, err := v.EventAt(ctx, index)
			if err != nil {
				return err
			}
			touched.Events = append(touched.Events, TouchedEvent{Logged: logged, Effect: effects[index]})
		}
		return nil
	})
	return touched, err
}

func touchedSubmissions(state *projections.State, change ledger.Change) (touched []TouchedSubmission) {
	slices.SortFunc(change.Submissions, func(a, b *ledger.Submission) int { return int(a.Number - b.Number) })
	for _, after := range change.Submissions {
		before := state.Submission(after.Number).Standing
		touched = append(touched, TouchedSubmission{
			ID: after.Subject().Digest.SHA256, SHA256: after.Table, Was: before.Status, Status: after.Standing.Status,
			Doubts: newDoubts(before.AllDoubts(), after.Standing.AllDoubts()),
		})
	}
	return touched
}

func bannedAgain(change ledger.Change, own int64) []*ledger.Submission {
	return slices.DeleteFunc(slices.Clone(change.Submissions), func(s *ledger.Submission) bool {
		return s.Standing.Ended != own || s.Standing.Ban != events.BanMeasurements
	})
}

func weakened(state *projections.State) (ids []digest.Digest) {
	for hit := range state.Search(projections.Search{Statuses: []ledger.Status{ledger.Withdrawn}}, 0, state.Tree.Size()) {
		if submission := state.Submission(hit.Number); submission.Standing.WasWeakenedByALab() {
			ids = append(ids, submission.ID)
		}
	}
	return ids
}

func touchedMembers(state *projections.State, change ledger.Change) (touched []TouchedMember) {
	for _, after := range change.Members {
		before, _ := state.Member(after.Name)
		if slices.Equal(before.Doubts, after.Doubts) && slices.Equal(before.Roles, after.Roles) {
			continue
		}
		member := TouchedMember{
			Name: after.Name, HadRoles: before.Roles, Roles: after.Roles, Org: after.Org,
			Doubts: newDoubts(before.Doubts, after.Doubts),
		}
		for _, key := range after.Keys {
			if key.IsUsable() {
				member.Keys = append(member.Keys, key.Fingerprint())
			}
		}
		touched = append(touched, member)
	}
	return touched
}

func newDoubts(before, after []string) []string {
	return slices.DeleteFunc(slices.Clone(after), func(doubt string) bool { return slices.Contains(before, doubt) })
}

// effectsOf gives by index the earlier events whose standing a change alters.
func effectsOf(change ledger.Change, own int64) map[int64]Effect {
	effects := map[int64]Effect{}
	for _, act := range change.Acts {
		switch {
		case act.Index == own:
			for _, index := range act.Confirms {
				effects[index] = Confirmed
			}
		case act.Suspended == 0:
			effects[act.Index] = Confirmed
		case act.IsFinal():
			effects[act.Index] = Stays
		case act.IsConfirmable():
			effects[act.Index] = Suspended
		default:
			effects[act.Index] = Undone
		}
	}
	for _, attestation := range change.Attestations {
		effects[attestation.Index] = Suspended
		if attestation.Suspended == 0 {
			effects[attestation.Index] = Confirmed
		}
	}
	return effects
}
