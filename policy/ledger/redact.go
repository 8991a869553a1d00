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

func (d *decision) notRedacted() error {
	for i := 0; d.Archive.Redactions > 0 && i < len(d.event.Files()); i++ {
		file := d.event.Files()[i]
		if index := d.state.Redaction(file.Digest.SHA256); index != 0 {
			return refuse("%s has the bytes that event %d redacted", file.Name, index).Hintf("take out what had to go, and send the changed file")
		}
	}
	return nil
}
