package wire

import (
	"fmt"
	"strings"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/trace"
	"example.com/fpm/policy/ledger"
)

// The operations that find copies of a table.
const (
	Sharers Operation[Probe, []Sharer]            = "sharers"
	Copies  Operation[CopiesRequest, CopiesReply] = "copies"
)

// ErrCopies is the refusal of a ban that would leave copies live.
var ErrCopies = fault.Refused.Errorf("the ban would leave copies live").WithCode("live-copies")

// Sample is the start of a table's trace.
type Sample struct {
	Trace []byte
	Rows  int64 // of the whole table
}

// Probe asks which tables of the archive are worth comparing with one.
type Probe struct {
	Sample
	Smallest []uint64      // its smallest row hashes
	Source   digest.Digest // the submission that it declares as its source, if any
	Self     digest.Digest // its own submission, if it has one already
}

// Sharer is a table of the archive, with the way to its measurements.
type Sharer struct {
	Submission ledger.Submission
	Labels     digest.Digest
	IsSource   bool           // the probe's table declares it as its source, in any number of steps
	IsRedacted bool           // its bytes are erased
	TraceFile  events.Subject // what its redaction left, if anything
	// Whole is its trace, where the server has that at hand.
	Whole trace.Trace `cbor:"-"`
}

// CopiesRequest asks which live submissions a ban would hit, besides its targets.
type CopiesRequest struct {
	Targets events.Selection
	Ban     events.Ban
	BadRows events.RowList // of the one target
	// Outside is a table that the archive does not have, in place of targets.
	Outside *Sample
}

// CopiesReply lists copies in log order.
type CopiesReply struct {
	Copies []Copy
	More   int // how many did not fit into the reply
}

// WithdrawFirst is the hint where a ban comes with an import, which can neither include a copy nor spare one.
const WithdrawFirst = "have a reviewer withdraw them first"

// Err is the refusal that names every copy, or nil if there is none.
func (r *CopiesReply) Err() error {
	if len(r.Copies) == 0 {
		return nil
	}
	lines := []string{"the ban would also hit these live submissions:"}
	for _, copied := range r.Copies {
		lines = append(lines, copied.String())
	}
	if r.More > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", r.More))
	}
	return fault.Refused.Errorf("%s", strings.Join(lines, "\n")).WithCode(ErrCopies.Code).
		Hintf("withdraw them too with --include-copies, which for another lab's takes a reviewer; " +
			"or leave one live with --spare REF")
}

// Copy is a live submission that a ban would hit.
type Copy struct {
	ID        digest.Digest `json:"id"`
	Number    ledger.Number `json:"number"`
	Table     digest.Digest `json:"sha256"`
	Submitter string        `json:"submitter"`
	Status    ledger.Status `json:"status"`
	Of        digest.Digest `json:"copy_of,omitzero"` // the target
	Why       string        `json:"why"`
}

func (c Copy) String() string {
	text := fmt.Sprintf("submission %s (table %s) from %s, %s", c.ID, c.Table.Short(), c.Submitter, c.Status)
	if !c.Of.IsZero() {
		text += ", as a copy of " + c.Of.Short()
	}
	return text + ": " + c.Why
}
