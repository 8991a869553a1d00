package ledger

import "example.com/fpm/events"

func (d *decision) needOrImports(role events.Role, action string, imports bool) error {
	if imports {
		return MayImport(d.Archive, d.signer)
	}
	return d.signer.Need(role, action)
}

// MayImport refuses an import unless one admin may act alone, since an imported review stands in for a quorum.
func MayImport(a Archive, m Member) error {
	if m.Has(events.Admin) && a.AdminThreshold > 1 {
		return refuse("an import is one admin's act, and this archive's acts take %d admins", a.AdminThreshold).
			Hintf(`lower the threshold for the import with "fpm admin set --threshold 1"`)
	}
	return m.Need(events.Admin, "import")
}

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
		Index: d.index, Member: d.signer.Name, Key: d.key, Approve: true, Tier: d.event.Submit.Import.Admission, Record: record, Imported: true,
	}}
	d.tally(s)
}
