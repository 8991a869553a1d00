package audit

import (
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/store/merkle"
)

// Description is an event as people read it.
type Description struct {
	Index    int64           `json:"index"`
	ID       digest.Digest   `json:"id"`
	Kind     events.Kind     `json:"kind"`
	Time     string          `json:"time"`
	Signer   string          `json:"signer"`
	Key      digest.Digest   `json:"key"`
	Subjects []digest.Digest `json:"subjects"`
	Summary  string          `json:"summary"`
	Reason   string          `json:"reason"`
	// Submission is the one that the event is mainly about, if any.
	Submission string `json:"submission,omitzero"`
}

// Describe says what an event did.
func Describe(logged merkle.Logged) Description {
	described := Description{
		Index:      logged.Entry.Index,
		ID:         logged.ID,
		Kind:       logged.Kind(),
		Time:       catalog.FormatTime(logged.Entry.Leaf.Time),
		Signer:     logged.Signer.Member,
		Key:        logged.Signer.Fingerprint(),
		Summary:    summarise(logged.Event),
		Reason:     logged.Reason(),
		Submission: submissionOf(logged.Event),
	}
	for _, subject := range logged.Subjects {
		described.Subjects = append(described.Subjects, subject.Digest.SHA256)
	}
	return described
}

// submissionOf is empty for an event that is about no submission and no table.
func submissionOf(event *events.Event) string {
	if event.Submit != nil {
		return event.ID.String()
	}
	target := event.Target()
	if target.Name == events.AboutSubmission || target.Name == events.AboutTable {
		return target.Digest.SHA256.String()
	}
	return ""
}

func summarise(event *events.Event) string {
	summary := event.Summary()
	if event.Attest != nil {
		summary += ", with " + hardware.Registry(nil).Describe(event.Attest.Machine.GPUs)
	}
	return summary
}
