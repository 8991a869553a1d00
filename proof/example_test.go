package proof_test

import (
	"errors"
	"fmt"
	"log"
	"os"
	"time"

	"example.com/fpm/digest"
	"example.com/fpm/proof"
)

// The proof here is of a synthetic table. "fpm prove REF -o FILE" writes one of a real table.
func ExampleVerify() {
	// The archive's id comes from someone whom you trust. The table's digest is digest.Of(its bytes).
	archive, _ := digest.Parse("1e61c168a76fbb0d3449aae05e38093e6ebc4bd42a2d4273aed6da4fba93c05a")
	table, _ := digest.Parse("2df0bff750af6bf97fb0b1bbb198f0aad0651dc071a7e1de5c5786e64a6a172b")
	file, err := os.ReadFile("testdata/synthetic.proof")
	if err != nil {
		log.Fatal(err)
	}

	// Leave Now out to use the machine's clock.
	options := proof.Options{Archive: archive, Table: table, Now: time.Date(2027, 1, 5, 0, 0, 0, 0, time.UTC)}
	verdict, err := proof.Verify(file, options)
	if err != nil {
		log.Fatal(err) // do not use the table
	}
	fmt.Println("proved: submitted by", verdict.Submit.Signer.Member, "and reviewed:", verdict.Reviewed)
	fmt.Println("stated by the log: it is still", verdict.StatusNote.Status)

	// The table may be withdrawn at any time, so a proof is good only for a while.
	options.Now = options.Now.AddDate(0, 1, 0)
	_, err = proof.Verify(file, options)
	fmt.Println("a month later, too old:", errors.Is(err, proof.ErrStale))
	// Output:
	// proved: submitted by lab-a and reviewed: true
	// stated by the log: it is still reviewed
	// a month later, too old: true
}
