package ledger

import (
	"slices"

	"example.com/fpm/digest"
	"example.com/fpm/events"
)

// read returns a submission as this event has left it so far. Pass it to edit before changing it.
func (d *decision) read(n Number) *Submission {
	if s, ok := d.edited[n]; ok {
		return s
	}
	return new(d.state.Submission(n))
}

// edit marks a submission as changed by this event.
func (d *decision) edit(s *Submission) *Standing {
	if d.edited[s.Number] != nil {
		return &s.Standing
	}
	if d.edited == nil {
		d.edited = map[Number]*Submission{}
	}
	d.edited[s.Number] = s
	d.Submissions = append(d.Submissions, s)
	s.Standing.Changed = d.index
	return &s.Standing
}

// create gives a new submission its number.
func (d *decision) create(s *Submission) {
	d.Archive.Submissions++
	s.Number, s.Index = d.Archive.Submissions, d.index
	s.Standing = Standing{Status: Submitted, Opened: d.index}
	d.edit(s)
}

// find returns the first of the submissions that matches, or nil.
func (d *decision) find(numbers []Number, match func(*Submission) bool) *Submission {
	for _, n := range numbers {
		if s := d.read(n); match(s) {
			return s
		}
	}
	return nil
}

// target returns the submission that a subject names. For a table that is the bare one, or nil.
func (d *decision) target(subject events.Subject) (*Submission, error) {
	id := subject.Digest.SHA256
	if subject.Name == events.AboutTable {
		return d.find(d.state.WithTable(id), (*Submission).IsBare), nil
	}
	n, found := d.state.NumberOf(id)
	if !found {
		return nil, noSuch(id)
	}
	return d.read(n), nil
}

func (d *decision) existingTarget(subject events.Subject) (*Submission, error) {
	s, err := d.target(subject)
	if err != nil {
		return nil, err
	}
	if s == nil {
		return nil, noSuch(subject.Digest.SHA256)
	}
	return s, nil
}

func noSuch(id digest.Digest) error {
	return refuse(CodeNoSuchSubmission, "the archive has no submission %s", id)
}

// promote makes a reviewed submission current, unless its configuration has a current table.
func (d *decision) promote(s *Submission) {
	for _, key := range s.Configuration {
		if n := d.state.Current(key); n != 0 && d.read(n).Standing.Current {
			return
		}
		if other := d.promoted[key]; other != nil && other.Standing.Current {
			return
		}
	}
	d.edit(s).Current = true
	if d.promoted == nil {
		d.promoted = map[digest.Digest]*Submission{}
	}
	for _, key := range s.Configuration {
		d.promoted[key] = s
	}
}

// end withdraws or supersedes a submission in the signer's name.
func (d *decision) end(s *Submission, status Status, reason string, ban events.Ban) {
	standing := d.edit(s)
	standing.Status = status
	standing.Current = false
	standing.Reason = reason
	standing.Ban = ban
	standing.Ended = d.index
	standing.setEnder(Signature{Index: d.index, Member: d.signer.Name, Key: d.key})
}

// editMember returns this event's own copy of a member.
func (d *decision) editMember(m Member) *Member {
	if i := slices.IndexFunc(d.Members, func(edited *Member) bool { return edited.Name == m.Name }); i >= 0 {
		return d.Members[i]
	}
	m.Roles = slices.Clone(m.Roles)
	m.Keys = slices.Clone(m.Keys)
	m.Changes = slices.Clone(m.Changes)
	m.Doubts = slices.Clone(m.Doubts)
	d.Members = append(d.Members, &m)
	return &m
}

// changeMember is editMember for a change that belongs in the member's history.
func (d *decision) changeMember(m Member) *Member {
	edited := d.editMember(m)
	if len(edited.Changes) == 0 || edited.lastChange() != d.index {
		edited.Changes = append(edited.Changes, d.signature())
	}
	return edited
}
