package client

import (
	"context"
	"fmt"
	"strings"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
)

// replayed reads the archive's newest state as this client has worked it out. read may be called twice.
func (c *Client) replayed(ctx context.Context, read func(*projections.State) error) error {
	return c.Replay(ctx, false, func(v *Verified) error { return v.View(read) })
}

func (c *Client) verifiedMembers(ctx context.Context) (members []ledger.Member, err error) {
	err = c.replayed(ctx, func(state *projections.State) error {
		members = state.Members()
		return nil
	})
	return members, err
}

// FindMember returns a member in the form that SetMember takes. It ignores letter case.
func (r Replayed) FindMember(ctx context.Context, name string) (events.Member, bool, error) {
	members, err := r.client.verifiedMembers(ctx)
	if err != nil {
		return events.Member{}, false, err
	}
	for _, m := range members {
		if ledger.SameName(m.Name, name) {
			return m.Restated(), true, nil
		}
	}
	return events.Member{}, false, nil
}

// ShowVerified is Show for an event that depends on how a submission stands, and not only on which one it is.
func (r Replayed) ShowVerified(ctx context.Context, submission digest.Digest) (*catalog.Submission, error) {
	ref := catalog.Ref(submission.String())
	found, err := r.client.ownLookup(ctx, catalog.Lookup{Ref: ref})
	if err != nil {
		return nil, err
	}
	if found.View == nil {
		return nil, catalog.NoMatch(ref)
	}
	return found.View, nil
}

// Claims describes every submission of a table, oldest first.
func (r Replayed) Claims(ctx context.Context, table digest.Digest) ([]*catalog.Submission, error) {
	claims, err := r.ClaimsOn(ctx, []digest.Digest{table})
	return claims[table], err
}

// ClaimsOn is Claims for many tables, in one replay.
func (r Replayed) ClaimsOn(ctx context.Context, tables []digest.Digest) (map[digest.Digest][]*catalog.Submission, error) {
	claims := make(map[digest.Digest][]*catalog.Submission, len(tables))
	err := r.client.replayed(ctx, func(state *projections.State) error {
		for _, table := range tables {
			claims[table] = state.Claims(table)
		}
		return nil
	})
	return claims, err
}

// Gather counts all that a filter and statuses select now, and describes the first few of them.
func (r Replayed) Gather(ctx context.Context, request catalog.Query, described int) (all catalog.Page, err error) {
	filter, err := projections.NewFilter(request.Where)
	if err != nil {
		return all, err
	}
	filter.While(ctx.Err)
	err = r.client.replayed(ctx, func(state *projections.State) error {
		all = catalog.Page{}
		size := state.Tree.Size()
		for hit := range state.Search(filter.Narrow(request.Statuses), 0, size) {
			matches, missing, err := filter.Confirms(state, hit.Number, size)
			if err != nil {
				return err
			}
			noteMissing(&all, missing == "", missing)
			if !matches {
				continue
			}
			all.Numbers = append(all.Numbers, hit.Number)
			if hit.Current {
				all.Current++
			}
			if len(all.Views) < described {
				all.Views = append(all.Views, state.View(state.Submission(hit.Number), size))
			}
		}
		return misspelt(all)
	})
	return all, err
}

// noteMissing adds to what a listing knows of the fields that its filter needs.
func noteMissing(listing *catalog.Page, decided bool, missing string) {
	listing.Decided = listing.Decided || decided
	if listing.Missing == "" {
		listing.Missing = missing
	}
}

// misspelt refuses a filter that needs a field which no submission has. An empty result would hide the mistake.
func misspelt(listing catalog.Page) error {
	if listing.Missing == "" || listing.Decided {
		return nil
	}
	return projections.FilterError(fmt.Errorf("no submission has the field %q", listing.Missing))
}

// FindKey returns the one key that matches: by the start of its fingerprint, or by the name of a member who has one.
func (r Replayed) FindKey(ctx context.Context, text string) (owner string, key ledger.Key, _ error) {
	members, err := r.client.verifiedMembers(ctx)
	if err != nil {
		return "", ledger.Key{}, err
	}
	ref, _ := catalog.ParseRef(text) // empty for most names
	var found []string
	for _, member := range members {
		for _, candidate := range member.Keys {
			if (ref != "" && ref.Matches(candidate.Fingerprint())) || ledger.SameName(member.Name, text) {
				owner, key = member.Name, candidate
				found = append(found, candidate.Fingerprint().Short())
			}
		}
	}
	if len(found) == 0 {
		return "", ledger.Key{}, fault.Refused.Errorf("no key or member matches %.80q", text).
			Hintf(`"fpm key list" shows the keys`)
	}
	if len(found) > 1 {
		return "", ledger.Key{}, fault.Refused.Errorf("%.80q matches the keys %s", text, strings.Join(found, ", ")).
			Hintf("name one of them")
	}
	return owner, key, nil
}
