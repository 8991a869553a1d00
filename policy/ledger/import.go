package ledger

import "example.com/fpm/events"

// importHistory keeps a table that had ended before it came. Its digest may be withdrawn already.
func (d *decision) importHistory(s *Submission) error {
	i := d.event.Submit.Import
	status := Withdrawn
	if i.Superseded {
		status = Superseded
	}
	d.create(s)
	d.end(s, status, i.Reason, i.Ban)
	if hit := d.hitByBan(s); hit != nil {
		return historyHits(s, hit)
	}
	if i.Successor.IsZero() {
		return nil
	}
	successor, err := d.existingTarget(events.About(events.AboutSubmission, i.Successor))
	if err == nil {
		d.succeed(s, successor)
	}
	return err
}

func historyHits(s, hit *Submission) error {
	return refuse("table %s is history in the checkout, and its ban would hit submission %s from %s, which is %s",
		s.Table.Short(), hit.ID, hit.Submitter, hit.Standing.Status).Hintf("have a reviewer withdraw %s first", hit.Ref())
}

// importReview takes a review that was made elsewhere in place of a quorum.
func (d *decision) importReview(s *Submission) {
	record := d.event.Subjects[d.event.OwnFiles()].Digest.SHA256
	d.edit(s).Verdicts = []Verdict{{
		Index: d.index, Member: d.signer.Name, Approve: true, Tier: d.event.Submit.Import.Admission, Record: record, Imported: true,
	}}
	d.tally(s)
}
