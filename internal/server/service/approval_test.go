package service_test

import (
	"strings"
	"testing"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/policy/admission"
)

func TestTheServerHoldsAnApprovalToEachWarning(t *testing.T) {
	ctx := t.Context()
	a := fpmtest.New(t.TempDir(), 1).Serve()
	defer a.Stop()
	lab, reviewer, doubter := a.Connect("lab-a"), a.Connect("reviewer-1"), a.Connect("reviewer-2")
	spiky := synthetic.Table{Seed: 1, Columns: document.Object{"latency_ms": synthetic.At(6, 1000.0)}}
	id := synthetic.Must(fpmtest.Submit(ctx, lab, spiky.Files())).Event
	synthetic.Must(reviewer.Refresh(ctx))
	synthetic.Must(doubter.Refresh(ctx))
	dispute := func(reason string) {
		synthetic.Must(doubter.Lifecycle.Dispute(ctx, synthetic.Must(doubter.Catalog.Show(ctx, id)), events.Dispute{Reason: reason}))
	}
	dispute("the first doubt")
	approval := synthetic.Must(reviewer.PrepareApproval(ctx, synthetic.Must(reviewer.Catalog.Show(ctx, id)), events.Review{}, nil))

	hidden := *approval
	hidden.Warnings = approval.Warnings[:1]
	if _, err := reviewer.Approve(ctx, &hidden); err == nil || !strings.Contains(err.Error(), "[spike]") {
		t.Errorf("an approval that leaves out the spike: %v", err)
	}
	dispute("the second doubt")
	if _, err := reviewer.Approve(ctx, approval); err == nil || !strings.Contains(err.Error(), "the second doubt") {
		t.Errorf("an approval that accepts another warning of the same rule: %v", err)
	}
}

func TestAnotherReleasesAdmissionIsToldWhichSideToUpgrade(t *testing.T) {
	a := fpmtest.New(t.TempDir(), 1).Serve()
	defer a.Stop()
	files := synthetic.Table{Seed: 1}.Files()
	event := admission.Check(files).Event()
	event.Submit.AdmissionVersion = admission.Version + 1
	if _, err := a.Connect("lab-a").Publish(t.Context(), event, files); err == nil || !strings.Contains(err.Error(), "server has only version") {
		t.Error(err)
	}
}
