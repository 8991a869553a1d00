package proof

import (
	"cmp"
	"fmt"
	"time"

	"example.com/fpm/digest"
	"example.com/fpm/fault"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/store/merkle"
)

// DefaultMaxAge is how long a proof is good for, unless [Options] say otherwise.
const DefaultMaxAge = 7 * 24 * time.Hour

// Options are what the caller of [Verify] knows and requires. Only Archive must be set.
type Options struct {
	// Archive is the id of the archive that the caller trusts. Never take it from the proof.
	Archive digest.Digest
	// Table is the SHA-256 of the table that the proof must be of. With neither Table nor Ref, any table will do.
	Table digest.Digest
	// Ref is like Table, but may also be the submission's id, or a prefix of either.
	Ref catalog.Ref
	// MaxAge limits the age of the status note. Zero means DefaultMaxAge, and a negative one allows no age at all.
	MaxAge time.Duration
	// Witnesses must have cosigned the proof's checkpoint.
	Witnesses merkle.WitnessPolicy
	// Now is the time to measure the age at. Zero means the machine's clock.
	Now time.Time
	// Name is what errors call the file.
	Name string
}

// The reasons for which [Verify] refuses a valid proof. Test for them with errors.Is.
var (
	// ErrOtherTable means that the proof is not of the table that the options name.
	ErrOtherTable = fault.Refused.Errorf("the proof is of another table").WithCode("proof-of-other-table")
	// ErrUnfit means that the table is not reviewed, no longer stands, or has been redacted.
	ErrUnfit = fault.Refused.Errorf("the table is not fit to use").WithCode("unfit-table")
	// ErrStale means that the status note is too old. A new proof may pass.
	ErrStale = fault.Refused.Errorf("the proof is too old").WithCode("stale-proof")
)

// Verify checks the content of a proof file. A nil error means that the table is fit to use: its review is proved,
// and the log has recently stated that it still stands.
//
// If the proof is valid but does not pass, Verify returns its verdict with an error of the kind [fault.Refused].
// Otherwise an error comes with no verdict. Its kind is [fault.Refused] if the file is no proof, [fault.Integrity] if
// it is damaged, forged or another archive's, and [fault.Unavailable] if it lacks cosignatures.
func Verify(file []byte, o Options) (*Verdict, error) {
	if o.Archive.IsZero() {
		return nil, fault.Usage.Errorf("a proof cannot be verified without the archive's id").Hintf("set Options.Archive")
	}
	verdict, err := o.open(file)
	if err != nil && o.Name != "" {
		return nil, fmt.Errorf("%s: %w", o.Name, err)
	}
	if err != nil {
		return nil, err
	}
	return verdict, o.accept(verdict.StatusNote)
}

// open returns the verdict of a proof that is valid, and cosigned as the options require.
func (o Options) open(file []byte) (*Verdict, error) {
	p, err := Parse(file)
	if err != nil {
		return nil, err
	}
	verdict, err := p.Check(o.Archive)
	if err != nil {
		return nil, err
	}
	if err := o.Witnesses.Check(verdict.Checkpoint); err != nil {
		return nil, err
	}
	return verdict, nil
}

// accept is nil if a status note is of the wanted table, calls it fit to use, and is recent.
func (o Options) accept(note StatusNote) error {
	if !o.Table.IsZero() && o.Table != note.Table {
		return o.otherTable(note, o.Table.String())
	}
	if o.Ref != "" && !o.Ref.Matches(note.Table) && !o.Ref.Matches(note.Submission) {
		return o.otherTable(note, string(o.Ref))
	}
	if err := note.Unfit(); err != nil {
		return err
	}
	now := o.Now
	if now.IsZero() {
		now = time.Now()
	}
	maxAge := cmp.Or(o.MaxAge, DefaultMaxAge)
	return note.Fresh(now, max(maxAge, 0))
}

func (o Options) otherTable(note StatusNote, wanted string) error {
	return fault.Refused.Errorf("%s is the proof of table %s, not of %s", cmp.Or(o.Name, "this"), note.Table, wanted).
		WithCode(ErrOtherTable.Code).
		Hintf("the table was changed, or the proof is another table's")
}
