package audit

import (
	"fmt"
	"strings"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/projections/replay"
)

// Link is an event as people read it.
type Link struct {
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
func Describe(logged replay.Logged) Link {
	link := Link{
		Index: logged.Entry.Index, ID: logged.ID, Kind: logged.Kind(), Time: catalog.FormatTime(logged.Entry.Leaf.Time),
		Signer: logged.Signer.Member, Key: logged.Signer.Fingerprint(), Summary: summarise(logged.Event), Reason: logged.Reason(),
	}
	if first := logged.Subjects[0]; logged.Submit != nil {
		link.Submission = logged.ID.String()
	} else if first.Name == events.AboutSubmission || first.Name == events.AboutTable {
		link.Submission = first.Digest.SHA256.String()
	}
	for _, subject := range logged.Subjects {
		link.Subjects = append(link.Subjects, subject.Digest.SHA256)
	}
	return link
}

func summarise(e *events.Event) string {
	first := e.Subjects[0].Digest.SHA256.Short()
	switch {
	case e.Genesis != nil:
		return fmt.Sprintf("started the archive as its admin, with a quorum of %d", e.Genesis.Quorum)
	case e.Member != nil && e.Member.Recovery:
		return fmt.Sprintf("made %s the only admin, with %s", e.Member.Name, mention(e.Subjects))
	case e.Key != nil && e.Key.From > 0:
		return fmt.Sprintf("revoked key %s of %s from event %d on%s", first, e.Key.Member, e.Key.From, keeping(e.Key.Keep))
	case e.Key != nil:
		return fmt.Sprintf("retired key %s of %s", first, e.Key.Member)
	case e.Settings != nil:
		return "set " + summariseSettings(e.Settings)
	case e.Upgrade != nil:
		return fmt.Sprintf("upgraded the archive to version %d of the ledger rules%s", e.Upgrade.Rules, keeping(e.Upgrade.Keep))
	case e.Confirm != nil:
		return fmt.Sprintf("confirmed the events %v", e.Confirm.Events)
	case e.Redact != nil:
		return "redacted " + mention(e.Erased())
	case e.Member != nil && len(e.Member.Roles) == 0:
		return "took all roles from " + e.Member.Name
	case e.Member != nil:
		return fmt.Sprintf("enrolled %s of %s as %v, with %s", e.Member.Name, e.Member.Org, e.Member.Roles, mention(e.Subjects))
	case e.Policy != nil && len(e.Policy.Source) == 0:
		return "took away the policy " + e.Policy.Name
	case e.Policy != nil:
		return fmt.Sprintf("set the policy %s, version %s", e.Policy.Name, first)
	case e.Submit != nil && e.Submit.Import.IsReviewed():
		return fmt.Sprintf("imported table %s, with a review for %s that was made elsewhere", first, e.Submit.Import.Admission)
	case e.Submit != nil && e.Submit.Import.IsHistory():
		return fmt.Sprintf("imported table %s as history", first)
	case e.Submit != nil && e.Submit.Import != nil:
		return fmt.Sprintf("imported table %s, unreviewed", first)
	case e.Submit != nil && e.Submit.Source.Relation != "":
		return fmt.Sprintf("submitted %s %s, from submission %s (%s)", e.Subjects[0].Annotations.Role, first, e.Submit.Source.Submission.Short(), e.Submit.Source.Relation)
	case e.Submit != nil:
		return "submitted " + e.Subjects[0].Annotations.Role + " " + first
	case e.Attest != nil:
		return fmt.Sprintf("attested %s, with %s", e.Attest.System, hardware.Registry(nil).Describe(e.Attest.Machine.GPUs))
	case e.Spec != nil:
		return "set the spec of " + e.Spec.ID
	case e.Review != nil && e.Review.Approve:
		return fmt.Sprintf("approved %s for %s", first, e.Review.Admission)
	case e.Review != nil:
		return "rejected " + first
	case e.Dispute != nil && e.Dispute.Resolves != 0:
		return fmt.Sprintf("resolved the dispute of %s at event %d", first, e.Dispute.Resolves)
	case e.Dispute != nil:
		return "disputed " + first
	case e.Withdraw != nil && len(e.Withdraw.Selection) > 0:
		return fmt.Sprintf("withdrew %d submissions (ban: %s)", len(e.Withdraw.Selection.Numbers()), e.Withdraw.Ban)
	case e.Withdraw != nil && e.Withdraw.Imported:
		return fmt.Sprintf("imported the withdrawal of %s (ban: %s)", mention(e.Subjects), e.Withdraw.Ban)
	case e.Withdraw != nil:
		return fmt.Sprintf("withdrew %s (ban: %s)", mention(e.Subjects), e.Withdraw.Ban)
	case e.Supersede != nil:
		return fmt.Sprintf("voted to supersede %s by %s", first, e.Subjects[1].Digest.SHA256.Short())
	case e.Reinstate != nil:
		return "reinstated " + mention(e.Subjects)
	}
	return string(e.Kind())
}

func keeping(indexes events.Indexes) string {
	if len(indexes) == 0 {
		return ""
	}
	return fmt.Sprintf(", and kept the events %v", indexes)
}

func summariseSettings(s *events.Settings) string {
	var parts []string
	if s.Access != "" {
		parts = append(parts, "the access to "+string(s.Access))
	}
	if s.AdminThreshold > 0 {
		parts = append(parts, fmt.Sprint("the admin threshold to ", s.AdminThreshold))
	}
	for _, setting := range []struct {
		name  string
		value []byte
	}{{"log key", s.LogKey}, {"recovery key", s.RecoveryKey}, {"trusted root", s.TrustedRoot}} {
		if len(setting.value) > 0 {
			parts = append(parts, fmt.Sprintf("the %s to %s", setting.name, digest.Of(setting.value).Short()))
		}
	}
	return strings.Join(parts, ", ")
}

func mention(subjects []events.Subject) string {
	var names []string
	for i, subject := range subjects {
		if i == 3 {
			return fmt.Sprintf("%s and %d more", strings.Join(names, ", "), len(subjects)-i)
		}
		names = append(names, subject.Name+" "+subject.Digest.SHA256.Short())
	}
	return strings.Join(names, ", ")
}
