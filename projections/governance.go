package projections

import (
	"cmp"
	"slices"
	"strings"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/kv"
	"example.com/fpm/policy/ledger"
)

// recordGovernance keeps what the ledger has no use for: a member's stored bytes, trusted roots, and whom an event is about.
func (s *State) recordGovernance(event *events.Event, index int64) {
	if size := event.FileSize(); size > 0 {
		stored.Put(s.tx, []byte(event.Signer.Member), s.Stored(event.Signer.Member)+size)
	}
	if event.Settings != nil && len(event.Settings.TrustedRoot) > 0 {
		root := digest.Of(event.Settings.TrustedRoot)
		s.tx.Put(texts, root[:], event.Settings.TrustedRoot)
	}
	if about, governs := governedBy(event); governs {
		governance.Put(s.tx, kv.Number(index), about)
	}
}

// outsideGovernance lists the kinds of event that give or take no member's rights, so that a proof can leave them out.
var outsideGovernance = []events.Kind{
	events.KindAttest, events.KindDispute, events.KindLogin, events.KindPolicy, events.KindRedact, events.KindReinstate,
	events.KindReview, events.KindSpec, events.KindSubmit, events.KindSupersede, events.KindWithdraw,
}

// governedBy returns an event's entry in governance: a member's name, or "" for what concerns everyone.
func governedBy(event *events.Event) (about string, governs bool) {
	switch {
	case event.Settings != nil, event.Upgrade != nil, event.Confirm != nil:
		return "", true
	case event.Member != nil && (event.Member.Recovery || slices.Contains(event.Member.Roles, events.Admin)):
		return adminMark + event.Member.Name, true
	case event.Member != nil:
		return event.Member.Name, true
	case event.Key != nil && len(event.Key.Keep) > 0: // what it confirms may be about anyone
		return adminMark + event.Key.Member, true
	case event.Key != nil:
		return event.Key.Member, true
	case event.Genesis != nil:
		return adminMark + event.Signer.Member, true
	default:
		// A kind that nobody has thought about goes into every proof, which is safe.
		return "", !slices.Contains(outsideGovernance, event.Kind())
	}
}

// adminMark starts the name of a member whom the event would make an admin. No name can start with it.
const adminMark = "\n"

// Authority lists the events on which some members' rights rest: every change to them, to anyone who was ever an
// admin, and to the settings.
func (s *State) Authority(names ...string) (indexes []int64) {
	concerned := map[string]bool{"": true}
	for _, name := range names {
		concerned[name] = true
	}
	for _, about := range governance.Scan(s.tx, nil) {
		if name, isAdmin := strings.CutPrefix(about, adminMark); isAdmin {
			concerned[name] = true
		}
	}
	for key, about := range governance.Scan(s.tx, nil) {
		if concerned[strings.TrimPrefix(about, adminMark)] {
			indexes = append(indexes, firstIndex(key))
		}
	}
	return indexes
}

// Member implements ledger.State.
func (s *State) Member(name string) (ledger.Member, bool) {
	name = ledger.FoldName(name)
	if member, cached := s.members[name]; cached {
		return member, true
	}
	member, found := members.Get(s.tx, []byte(name))
	if found {
		s.members[name] = member
	}
	return member, found
}

// Members lists every member by name.
func (s *State) Members() []ledger.Member {
	var all []ledger.Member
	for _, member := range members.Scan(s.tx, nil) {
		all = append(all, member)
	}
	return all
}

// LastGovernance is the index of the last change to a member or a setting.
func (s *State) LastGovernance() int64 { return s.summary.LastGovernance }

// Stored adds up the sizes of the files in a member's events, counting those that the archive already had.
func (s *State) Stored(member string) int64 {
	size, _ := stored.Get(s.tx, []byte(member))
	return size
}

// KeyOwner implements ledger.State.
func (s *State) KeyOwner(fingerprint digest.Digest) (string, bool) {
	return keyOwners.Get(s.tx, fingerprint[:])
}

// Motion implements ledger.State.
func (s *State) Motion(act digest.Digest) []ledger.Signature {
	votes, _ := motions.Get(s.tx, act[:])
	return votes
}

// Motions lists the admins' acts that wait for more votes at a time, with those that they have.
func (s *State) Motions(now int64) (open []ledger.Motion) {
	for act, votes := range motions.Scan(s.tx, nil) {
		votes = slices.DeleteFunc(votes, func(v ledger.Signature) bool { return !v.IsOpen(now) })
		if len(votes) > 0 {
			open = append(open, ledger.Motion{Act: digest.Digest(act), Votes: votes})
		}
	}
	slices.SortFunc(open, func(a, b ledger.Motion) int { return cmp.Compare(a.Votes[0].Index, b.Votes[0].Index) })
	return open
}

// Redaction implements ledger.State.
func (s *State) Redaction(file digest.Digest) (index int64) {
	if s.summary.Archive.Redactions > 0 {
		index, _ = redactions.Get(s.tx, file[:])
	}
	return index
}

// Redacted returns the digests of the files that have been redacted.
func (s *State) Redacted() map[digest.Digest]bool {
	files := map[digest.Digest]bool{}
	for file := range redactions.Scan(s.tx, nil) {
		files[digest.Digest(file)] = true
	}
	return files
}

// TrustedRoot returns a Sigstore trusted root that the log has named, or nil. The ledger says which one is in force.
func (s *State) TrustedRoot(root digest.Digest) []byte { return slices.Clone(s.tx.Get(texts, root[:])) }

// Acts implements ledger.State.
func (s *State) Acts() (all []*ledger.Act) {
	for _, text := range s.tx.Scan(acts, nil) {
		all = append(all, new(readJSON[ledger.Act](text)))
	}
	return all
}

// Suspended lists by index the acts and attestations that do not count until an admin confirms them.
func (s *State) Suspended() (indexes []int64) {
	for _, act := range s.Acts() {
		if act.Suspended != 0 && act.IsConfirmable() {
			indexes = append(indexes, act.Index)
		}
	}
	for _, attestation := range s.Attestations() {
		if attestation.Suspended != 0 {
			indexes = append(indexes, attestation.Index)
		}
	}
	slices.Sort(indexes)
	return indexes
}

// Lacks counts the admins who have yet to sign an act. It is 0 for no motion, and for one that is done.
func (s *State) Lacks(motion *ledger.Motion) int64 {
	if motion == nil || len(motion.Votes) == 0 {
		return 0
	}
	// A threshold that has been lowered since enacts nothing by itself.
	return max(1, s.Archive().AdminThreshold-int64(len(motion.Votes)))
}
