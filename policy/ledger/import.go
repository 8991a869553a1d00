package ledger

import "example.com/fpm/events"

// needOrImports refuses a signer who lacks a role. An event that imports takes an admin in its place.
func (d *decision) needOrImports(role events.Role, action string, imports bool) error {
	if imports {
		return MayImport(d.Archive, d.signer)
	}
	return d.signer.Need(role, action)
}

// MayImport refuses an import unless one admin may act alone, since an imported review stands in for a quorum.
func MayImport(a Archive, m Member) error {
	if m.Has(events.Admin) && a.AdminThreshold > 1 {
		return refuse(CodeImportNeedsOneAdmin, "an import is one admin's act, and this archive's acts take %d admins",
			a.AdminThreshold)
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
	if err != nil {
		return err
	}
	d.succeed(s, successor)
	return nil
}

func historyHits(s, hit *Submission) error {
	return refuse(CodeHistoryHitsClaim,
		"table %s is history in the checkout, and its ban would hit submission %s from %s, which is %s",
		s.Table.Short(), hit.ID, hit.Submitter, hit.Standing.Status).
		WithDetail(DetailRef, hit.Ref())
}

// importReview takes a review that was made elsewhere in place of a quorum.
func (d *decision) importReview(s *Submission) {
	record, _ := d.event.ImportedRecord()
	d.edit(s).Verdicts = []Verdict{{
		Index:    d.index,
		Member:   d.signer.Name,
		Key:      d.key,
		Approve:  true,
		Tier:     d.event.Submit.Import.Admission,
		Record:   record.Digest.SHA256,
		Imported: true,
	}}
	d.tally(s)
}
