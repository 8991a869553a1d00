package proof

import (
	"errors"
	"maps"
	"slices"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/store/merkle"
)

// excerpt is the ledger's state after a proof's events alone. It is whole for the members concerned, and has at most
// one submission.
type excerpt struct {
	archive    ledger.Archive
	members    map[string]ledger.Member
	motions    map[digest.Digest][]ledger.Signature
	acts       map[int64]ledger.Act
	roots      map[digest.Digest][]byte
	submission ledger.Submission // its Number is 0 until there is one
	seen       events.Seen       // what the signer of the event in hand had seen of the log
}

func newExcerpt() *excerpt {
	return &excerpt{
		members: map[string]ledger.Member{},
		motions: map[digest.Digest][]ledger.Signature{},
		acts:    map[int64]ledger.Act{},
		roots:   map[digest.Digest][]byte{},
	}
}

// withoutCitations drops from a submit event what rests on events that a proof leaves out: the attestation and the
// source that it cites, and how imported history ended.
func withoutCitations(event *events.Event) *events.Event {
	if event.Submit == nil {
		return event
	}
	submit := *event.Submit
	submit.Attestation = digest.Digest{}
	submit.Source = events.Source{}
	if submit.Import.IsHistory() {
		submit.Import = &events.Import{Files: submit.Import.Files}
	}
	alone := *event
	alone.Submit = &submit
	return &alone
}

// apply has the ledger's rules decide on the next event, and keeps what it changes.
func (x *excerpt) apply(logged merkle.Logged) error {
	event := withoutCitations(logged.Event)
	x.seen = event.Seen
	change, err := ledger.Decide(x, event, ledger.Position{Index: logged.Entry.Index, Time: logged.Entry.Leaf.Time})
	if err != nil {
		return err
	}
	if change.Repeats != nil || change.Archive.Submissions > 1 {
		return errors.New("it does not belong in this proof")
	}
	change.Apply(x)
	if event.Settings != nil {
		x.roots[digest.Of(event.Settings.TrustedRoot)] = event.Settings.TrustedRoot
	}
	return nil
}

func (x *excerpt) trustedRoot(root digest.Digest) []byte { return x.roots[root] }

// These methods implement ledger.Writer.

func (x *excerpt) PutArchive(archive ledger.Archive)           { x.archive = archive }
func (x *excerpt) PutMember(member *ledger.Member)             { x.members[ledger.FoldName(member.Name)] = *member }
func (x *excerpt) PutMotion(motion *ledger.Motion)             { x.motions[motion.Act] = motion.Votes }
func (x *excerpt) PutAct(act *ledger.Act)                      { x.acts[act.Index] = *act }
func (x *excerpt) PutSubmission(submission *ledger.Submission) { x.submission = *submission }

// A quorum rests on none of these, so an excerpt does not keep them.

func (*excerpt) PutRedaction(digest.Digest)        {}
func (*excerpt) PutPolicy(ledger.Policy)           {}
func (*excerpt) PutAttestation(ledger.Attestation) {}
func (*excerpt) PutSpec(ledger.SpecChange)         {}

// The other methods implement ledger.State.

func (x *excerpt) Archive() ledger.Archive { return x.archive }

// Root takes the signer's word: an excerpt does not have the log's earlier roots.
func (x *excerpt) Root(int64) (digest.Digest, bool) { return x.seen.Root, true }

func (x *excerpt) Member(name string) (ledger.Member, bool) {
	member, found := x.members[ledger.FoldName(name)]
	return member, found
}

func (x *excerpt) Members() []ledger.Member { return slices.Collect(maps.Values(x.members)) }

func (x *excerpt) Acts() (acts []*ledger.Act) {
	for _, index := range slices.Sorted(maps.Keys(x.acts)) {
		acts = append(acts, new(x.acts[index]))
	}
	return acts
}

func (x *excerpt) KeyOwner(fingerprint digest.Digest) (string, bool) {
	for _, member := range x.members {
		if slices.ContainsFunc(member.Keys, func(key ledger.Key) bool { return key.Fingerprint() == fingerprint }) {
			return member.Name, true
		}
	}
	return "", false
}

func (x *excerpt) NumberOf(id digest.Digest) (ledger.Number, bool) {
	return 1, x.submission.Number != 0 && x.submission.ID == id
}

func (x *excerpt) Motion(act digest.Digest) []ledger.Signature  { return x.motions[act] }
func (x *excerpt) Submission(ledger.Number) ledger.Submission   { return x.submission }
func (*excerpt) Redaction(digest.Digest) int64                  { return 0 }
func (*excerpt) WithTable(digest.Digest) []ledger.Number        { return nil }
func (*excerpt) WithMeasurements(digest.Digest) []ledger.Number { return nil }
func (*excerpt) Current(digest.Digest) ledger.Number            { return 0 }
func (*excerpt) RejectedBy(string) []ledger.Number              { return nil }
func (*excerpt) Policy(string) (ledger.Policy, bool)            { return ledger.Policy{}, false }

func (*excerpt) Attestations() []ledger.Attestation                         { return nil }
func (*excerpt) AttestationAt(int64) (_ ledger.Attestation, _ bool)         { return }
func (*excerpt) Spec(string) (_ *events.Spec, _ int64)                      { return }
func (*excerpt) Attestation(digest.Digest) (_ ledger.Attestation, _ bool)   { return }
func (*excerpt) LastAttestation(_, _ string) (_ ledger.Attestation, _ bool) { return }
func (*excerpt) DerivedFrom(ledger.Number) []ledger.Number                  { return nil }
