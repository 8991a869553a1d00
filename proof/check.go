package proof

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/replay"
	"example.com/fpm/signing"
	"example.com/fpm/store/merkle"
)

// Checked is a proof whose signatures, inclusion proofs and authority hold.
type Checked struct {
	Checkpoint merkle.Checkpoint
	Word       Word
	Submit     *events.Event
	Events     []replay.Logged
	// Reviewed says that the events prove a quorum. Whether it still stands is the log's word.
	Reviewed bool
}

func invalid(format string, args ...any) error {
	return fault.Integrity.Errorf("the proof is not valid: %s", fmt.Sprintf(format, args...)).
		Hintf(`do not rely on it; make another with "fpm prove"`)
}

// Check replays the proof's events under the ledger rules, from the archive's id alone.
func (p *Proof) Check(archive digest.Digest) (*Checked, error) {
	checkpoint, err := merkle.Claimed([]byte(p.Checkpoint))
	if err != nil || len(p.Events) == 0 || p.Events[0].Index != 0 {
		return nil, invalid("it needs a checkpoint, and the genesis event first")
	}
	c, state := &Checked{Checkpoint: checkpoint}, newExcerpt()
	for i, e := range p.Events {
		event, err := signing.Roots(state.trustedRoot).Open([]byte(e.Bundle))
		if err != nil {
			return nil, invalid("event %d: %v", e.Index, err)
		}
		entry := merkle.Entry{Index: e.Index, Bundle: []byte(e.Bundle), Leaf: merkle.Leaf{Event: event.ID, Bundle: digest.Of([]byte(e.Bundle)), Time: e.Time}}
		switch {
		case i == 0 && (event.ID != archive || event.Genesis == nil):
			return nil, fault.Integrity.Errorf("the proof is from archive %s, not %s", event.ID, archive).Hintf("check --archive-id")
		case (i > 0 && e.Index <= p.Events[i-1].Index) || !checkpoint.Includes(e.Index, entry.Leaf, e.Inclusion):
			return nil, invalid("event %d is out of order, or not in the log of the checkpoint", e.Index)
		case event.Submit != nil && c.Submit == nil:
			c.Submit = event
		}
		if err := state.apply(event, entry); err != nil {
			return nil, invalid("event %d breaks the ledger rules: %v", e.Index, err)
		}
		c.Events = append(c.Events, replay.Logged{Event: event, Entry: entry})
	}
	if c.Word, err = p.OpenWord(state.archive); err != nil {
		return nil, err
	}
	if c.Submit == nil || c.Word.Submission != c.Submit.ID || c.Word.Table != c.Submit.Subjects[0].Digest.SHA256 {
		return nil, invalid("the log's word is about another submission")
	}
	proved := state.submissions[0].Standing
	if c.Reviewed = proved.Status == ledger.Reviewed; c.Word.Status == ledger.Reviewed && (!c.Reviewed || proved.Tier != c.Word.Admission) {
		return nil, invalid("the log calls the table reviewed for %s, and the events show no such quorum", c.Word.Admission)
	}
	return c, nil
}

// OpenWord checks that the log key signed the proof's checkpoint and its word, and nothing else of the proof.
func (p *Proof) OpenWord(archive ledger.Archive) (Word, error) {
	verifier, err := replay.Verifier(archive.ID, archive.LogKeys)
	if err != nil {
		return Word{}, err
	}
	checkpoint, err := verifier.Open([]byte(p.Checkpoint))
	if err != nil {
		return Word{}, invalid("%v", err)
	}
	text, err := verifier.OpenNote([]byte(p.Word), checkpoint.Size)
	word, ok := parseWord(text, archive.ID)
	if err != nil || !ok || word.Size != checkpoint.Size || word.Root != checkpoint.Root {
		return word, invalid("the log's word on the standing is damaged, or not signed for this checkpoint")
	}
	return word, nil
}

// ClockSlack is how far two honest clocks may differ.
const ClockSlack = 5 * time.Minute

// Fresh refuses a word that is older than maxAge, or dated ahead so that it would last longer.
func (w Word) Fresh(now time.Time, maxAge time.Duration) error {
	switch age := now.Sub(time.UnixMilli(w.Time)); {
	case age > maxAge:
		return fault.Refused.Errorf("the log's word is %s old, and the maximum age is %s, so the table's standing is unknown", age.Round(time.Millisecond), maxAge).
			Hintf(`make a new proof with "fpm prove", or accept an older one with --max-age`)
	case age < -ClockSlack:
		return fault.Refused.Errorf("the log's word is dated %s ahead of this machine's clock", -age.Round(time.Second)).Hintf("check both clocks")
	}
	return nil
}

// excerpt is the ledger's state after a proof's events alone: whole for the members concerned, with one submission.
type excerpt struct {
	archive     ledger.Archive
	members     map[string]ledger.Member
	motions     map[digest.Digest][]ledger.Signature
	acts        map[int64]ledger.Act
	roots       map[digest.Digest][]byte
	submissions []ledger.Submission
	seen        events.Seen
}

func newExcerpt() *excerpt {
	return &excerpt{
		members: map[string]ledger.Member{}, motions: map[digest.Digest][]ledger.Signature{},
		acts: map[int64]ledger.Act{}, roots: map[digest.Digest][]byte{},
	}
}

func (x *excerpt) apply(event *events.Event, entry merkle.Entry) error {
	if event.Submit != nil {
		// What it cites, and how imported history ended, rest on events that a proof leaves out.
		submit, alone := *event.Submit, *event
		if submit.Attestation, submit.Source = (digest.Digest{}), (events.Source{}); submit.Import.IsHistory() {
			submit.Import = &events.Import{Files: submit.Import.Files}
		}
		alone.Submit, event = &submit, &alone
	}
	x.seen = event.Seen
	change, err := ledger.Decide(x, event, ledger.Position{Index: entry.Index, Time: entry.Leaf.Time})
	if err != nil {
		return err
	} else if change.Repeats != nil || change.Archive.Submissions > 1 {
		return errors.New("it does not belong in this proof")
	}
	x.archive = change.Archive
	for _, member := range change.Members {
		x.members[ledger.FoldName(member.Name)] = *member
	}
	for _, submission := range change.Submissions {
		x.submissions = []ledger.Submission{*submission}
	}
	for _, act := range change.Acts {
		x.acts[act.Index] = *act
	}
	if change.Motion != nil {
		x.motions[change.Motion.Act] = change.Motion.Votes
	}
	if event.Settings != nil {
		x.roots[digest.Of(event.Settings.TrustedRoot)] = event.Settings.TrustedRoot
	}
	return nil
}

func (x *excerpt) trustedRoot(root digest.Digest) []byte { return x.roots[root] }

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
	return 1, len(x.submissions) == 1 && x.submissions[0].ID == id
}

func (x *excerpt) Motion(act digest.Digest) []ledger.Signature  { return x.motions[act] }
func (x *excerpt) Submission(ledger.Number) ledger.Submission   { return x.submissions[0] }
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
