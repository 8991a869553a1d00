package events

// Redact has the bytes of the files that are its subjects erased. Their digests stay.
type Redact struct {
	Reason string `json:"reason"`
}

func (*Redact) kind() Kind { return KindRedact }

func (r *Redact) validate(subjects []Subject) error {
	if !mentions(subjects, AboutFile) {
		return malformed("a redaction names distinct files")
	}
	return checkReason(r.Reason, true)
}
