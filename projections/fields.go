package projections

import (
	"example.com/fpm/events"
	"example.com/fpm/internal/kv"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

// Each function here hands the fields of one record to the codec, for writing and for reading alike. Their order is the
// stored format: a change needs a new Layout.

var numberList = kv.ListOf(kv.Int[ledger.Number])

func peerFields(c *kv.Codec, p *peer) {
	kv.Int(c, &p.Org)
	kv.Int(c, &p.Work)
	kv.Int(c, &p.Number)
	kv.Int(c, &p.Pace)
}

func summaryFields(c *kv.Codec, s *summary) {
	kv.Digest(c, &s.Archive.ID)
	kv.Int(c, &s.Archive.Rules)
	kv.Int(c, &s.Archive.RulesSet)
	kv.List(c, &s.Archive.LogKeys, func(c *kv.Codec, k *events.LogKey) {
		kv.Int(c, &k.From)
		kv.Bytes(c, &k.Key)
	})
	kv.Bytes(c, &s.Archive.RecoveryKey)
	kv.Digest(c, &s.Archive.TrustedRoot)
	kv.Bool(c, &s.Archive.Public)
	kv.Int(c, &s.Archive.Quorum)
	kv.Int(c, &s.Archive.AdminThreshold)
	kv.Int(c, &s.Archive.SettingsSet)
	kv.Int(c, &s.Archive.RootRestored)
	kv.Int(c, &s.Archive.Redactions)
	kv.Int(c, &s.Archive.PolicySet)
	kv.Int(c, &s.Archive.Submissions)
	kv.Int(c, &s.Time)
	kv.Int(c, &s.LastBan)
	kv.Int(c, &s.Endings)
	kv.Int(c, &s.LastGovernance)
	kv.Int(c, &s.Facets)
}

func loggedFields(c *kv.Codec, l *logged) {
	kv.Int(c, &l.Index)
	kv.Int(c, &l.Submission)
}

func memberFields(c *kv.Codec, m *ledger.Member) {
	kv.Text(c, &m.Name)
	kv.Text(c, &m.Org)
	kv.List(c, &m.Roles, kv.Text)
	kv.List(c, &m.Keys, func(c *kv.Codec, k *ledger.Key) {
		kv.Bytes(c, &k.Key)
		kv.Text(c, &k.Identity.Issuer)
		kv.Text(c, &k.Identity.Subject)
		kv.Int(c, &k.Retired)
		kv.Int(c, &k.RevokedFrom)
		kv.Int(c, &k.Suspended)
	})
	kv.List(c, &m.Changes, signatureFields)
	kv.List(c, &m.Doubts, kv.Text)
}

func signatureFields(c *kv.Codec, s *ledger.Signature) {
	kv.Int(c, &s.Index)
	kv.Int(c, &s.Time)
	kv.Text(c, &s.Member)
	kv.Int(c, &s.Key)
}

func policyRefFields(c *kv.Codec, p *events.PolicyRef) {
	kv.Text(c, &p.Name)
	kv.Digest(c, &p.SHA256)
}

func policyFields(c *kv.Codec, p *ledger.Policy) {
	policyRefFields(c, &p.PolicyRef)
	kv.Int(c, &p.Index)
}

func submissionFields(c *kv.Codec, s *ledger.Submission) {
	kv.Int(c, &s.Number)
	kv.Int(c, &s.Index)
	kv.Digest(c, &s.ID)
	kv.Digest(c, &s.Table)
	kv.Digest(c, &s.Fingerprint)
	kv.Digest(c, &s.Work)
	kv.Digest(c, &s.Files)
	kv.List(c, &s.Configuration, kv.Digest)
	kv.Text(c, &s.Submitter)
	kv.Int(c, &s.Key)
	kv.Text(c, &s.Org)
	kv.Digest(c, &s.Attestation)
	kv.Bool(c, &s.Imported)
	kv.Bool(c, &s.IsRun)
	kv.Int(c, &s.Source)
	kv.Text(c, &s.Relation)
	kv.Bool(c, &s.Borrowed)
	kv.Int(c, &s.Rows)
	standingFields(c, &s.Standing)
}

func standingFields(c *kv.Codec, s *ledger.Standing) {
	kv.Int(c, &s.Changed)
	kv.Int(c, &s.Opened)
	kv.Int(c, &s.Ended)
	kv.Text(c, &s.Status)
	kv.Bool(c, &s.Current)
	kv.Text(c, &s.Tier)
	kv.List(c, &s.Verdicts, verdictFields)
	kv.List(c, &s.SetAside, verdictFields)
	kv.List(c, &s.Votes, func(c *kv.Codec, v *ledger.Vote) {
		kv.Int(c, &v.Index)
		kv.Text(c, &v.Member)
		kv.Int(c, &v.Key)
		kv.Int(c, &v.Successor)
	})
	kv.Text(c, &s.Reason)
	kv.Text(c, &s.EndedBy)
	kv.Int(c, &s.EndedKey)
	kv.Int(c, &s.EndSigned)
	kv.List(c, &s.Doubts, kv.Text)
	kv.List(c, &s.Unconfirmed, kv.Text)
	kv.List(c, &s.Reversals, reversalFields)
	kv.Text(c, &s.Ban)
	kv.Int(c, &s.Successor)
	kv.List(c, &s.Replaces, kv.Int)
	kv.Bool(c, &s.DeclaredBorrowed)
	kv.List(c, &s.SparedFrom, kv.Int)
	rowFields(c, &s.BadRows)
	kv.List(c, &s.Disputes, disputeFields)
}

func verdictFields(c *kv.Codec, v *ledger.Verdict) {
	kv.Int(c, &v.Index)
	kv.Text(c, &v.Member)
	kv.Int(c, &v.Key)
	kv.Bool(c, &v.Approve)
	kv.Text(c, &v.Tier)
	kv.Text(c, &v.Reason)
	kv.Digest(c, &v.Record)
	kv.Bool(c, &v.Imported)
	kv.Text(c, &v.Accepted)
}

func disputeFields(c *kv.Codec, d *ledger.Dispute) {
	kv.Int(c, &d.Index)
	kv.Text(c, &d.Member)
	kv.Text(c, &d.Reason)
	rowFields(c, &d.Rows)
}

func reversalFields(c *kv.Codec, r *ledger.Reversal) {
	signatureFields(c, &r.By)
	kv.Text(c, &r.As)
	signatureFields(c, &r.Ending.By)
	kv.Text(c, &r.Ending.Status)
	kv.Text(c, &r.Ending.Reason)
	kv.Text(c, &r.Ending.Ban)
	rowFields(c, &r.Ending.BadRows)
	kv.Int(c, &r.Ending.Successor)
	disputeFields(c, &r.Dispute)
}

func listingFields(c *kv.Codec, l *listing) {
	kv.Int(c, &l.Time)
	kv.Digest(c, &l.Identity)
	kv.Bytes(c, &l.Origin)
	kv.Int(c, &l.Prefill)
	kv.Int(c, &l.Decode)
	kv.Int(c, &l.Pace)
	kv.Int(c, &l.SchemaVersion)
	kv.List(c, &l.Policies, policyRefFields)
	kv.List(c, &l.Files, func(c *kv.Codec, f *catalog.File) {
		kv.Text(c, &f.Name)
		kv.Text(c, &f.Role)
		kv.Digest(c, &f.SHA256)
		kv.Int(c, &f.Size)
		kv.Bool(c, &f.Redacted)
	})
	kv.List(c, &l.Findings, func(c *kv.Codec, f *events.Finding) {
		kv.Text(c, &f.Field)
		kv.Text(c, &f.File)
		kv.Text(c, &f.Hint)
		kv.Text(c, &f.Message)
		kv.Text(c, &f.Policy)
		kv.Int(c, &f.Row)
		kv.Text(c, &f.Rule)
		kv.Text(c, &f.Severity)
	})
}

func attestationFields(c *kv.Codec, a *ledger.Attestation) {
	kv.Int(c, &a.Index)
	kv.Text(c, &a.Member)
	kv.Text(c, &a.Org)
	kv.Digest(c, &a.Act)
	kv.Int(c, &a.Key)
	kv.Int(c, &a.Suspended)
}

func attestedFields(c *kv.Codec, a *attested) {
	attestationFields(c, &a.Attestation)
	kv.Digest(c, &a.ID)
	kv.Int(c, &a.Time)
	kv.Text(c, &a.System)
	kv.Bytes(c, &a.Machine)
}

func rowFields(c *kv.Codec, rows *events.RowList) { kv.List(c, (*[]int64)(rows), kv.Int) }
