package inspect_test

import (
	"context"
	"fmt"
	"strings"
	"testing"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/store/blob"
)

type object = map[string]any

// archive is an inspect.Catalog in memory. It offers every table that it has as one that may share rows.
type archive struct {
	events   map[digest.Digest]*events.Event
	files    map[digest.Digest]*blob.Blob
	redacted map[digest.Digest]bool
	policies []projections.Policy
	sharers  []wire.Sharer
	searches int
}

func newArchive() *archive {
	return &archive{
		events:   map[digest.Digest]*events.Event{},
		files:    map[digest.Digest]*blob.Blob{},
		redacted: map[digest.Digest]bool{},
	}
}

func (a *archive) Event(_ context.Context, id digest.Digest) (*events.Event, error) {
	if event := a.events[id]; event != nil {
		return event, nil
	}
	return nil, fault.Refused.Errorf("no such event")
}

func (a *archive) File(_ context.Context, file events.Subject) (*blob.Blob, error) {
	if a.redacted[file.Digest.SHA256] {
		return nil, fmt.Errorf("the file %w", inspect.ErrRedacted)
	}
	stored := a.files[file.Digest.SHA256]
	if stored == nil {
		return nil, fault.Integrity.Errorf("no such file")
	}
	return blob.FromBytes(synthetic.Must(stored.Bytes(stored.Size))), nil
}

// Policies has them in force from a size of 1 on.
func (a *archive) Policies(_ context.Context, size int64) ([]projections.Policy, error) {
	if size == 0 {
		return nil, nil
	}
	return a.policies, nil
}

func (a *archive) Specs(context.Context, int64) (hardware.Registry, error) { return nil, nil }

func (a *archive) Sharers(_ context.Context, probe wire.Probe) (others []wire.Sharer, _ error) {
	a.searches++
	for _, sharer := range a.sharers {
		if sharer.Submission.ID != probe.Self {
			others = append(others, sharer)
		}
	}
	return others, nil
}

func (a *archive) log(event *events.Event) digest.Digest {
	event.ID = digest.Of(fmt.Append(nil, "synthetic event ", len(a.events)))
	a.events[event.ID] = event
	return event.ID
}

// hold stores a submission, withdrawn if it has a ban.
func (a *archive) hold(files []blob.File, ban events.Ban) digest.Digest {
	report := admission.Check(files).Under(admission.Policies{})
	id := a.log(report.Event())
	for _, file := range files {
		a.files[file.SHA256] = file.Blob
	}
	submission := ledger.Submission{
		ID:          id,
		Table:       report.Main().SHA256,
		Fingerprint: report.Facts.Fingerprint,
		Rows:        int64(len(report.Points)),
	}
	if ban != "" {
		submission.Standing = ledger.Standing{Status: ledger.Withdrawn, Ban: ban, Reason: "a synthetic fault"}
	}
	a.sharers = append(a.sharers, wire.Sharer{Submission: submission, Labels: report.Labels()})
	return id
}

// submitting is the request that an honest lab makes of an archive with no policies.
func submitting(files []blob.File) inspect.Request {
	return inspect.Request{Event: admission.Check(files).Under(admission.Policies{}).Event(), Files: files}
}

func jsonFile(name, role, text string) blob.File {
	return blob.File{Blob: blob.FromBytes([]byte(text)), Name: name, Role: role}
}

// wantRefusal fails unless err is a refusal that has this text, or nil for no text.
func wantRefusal(t *testing.T, err error, want string) {
	t.Helper()
	switch {
	case want == "" && err != nil:
		t.Errorf("got %v, want no error", err)
	case want != "" && (!fault.Is(err, fault.Refused) || !strings.Contains(err.Error(), want)):
		t.Errorf("got %v, want a refusal with %q", err, want)
	}
}
