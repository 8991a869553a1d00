package ledger

func (d *decision) redact() error {
	if err := d.needAdmin("redact"); err != nil {
		return err
	}
	if len(d.event.Files()) > 0 {
		if err := d.needRules2("redacting a table, which leaves a trace of its measurements,"); err != nil {
			return err
		}
	}
	var earlier int64
	for _, subject := range d.event.Erased() {
		earlier = d.state.Redaction(subject.Digest.SHA256)
		if earlier == 0 {
			d.Redacted = append(d.Redacted, subject.Digest.SHA256)
		}
	}
	if d.Redacted == nil {
		return d.repeats(earlier)
	}
	d.Archive.Redactions++
	d.record(Act{})
	return nil
}

// notRedacted refuses an event that would bring redacted bytes back.
func (d *decision) notRedacted() error {
	if d.Archive.Redactions == 0 {
		return nil
	}
	for _, file := range d.event.Files() {
		if index := d.state.Redaction(file.Digest.SHA256); index != 0 {
			return refuse(CodeRedactedBytes, "%s has the bytes that event %d redacted", file.Name, index)
		}
	}
	return nil
}
