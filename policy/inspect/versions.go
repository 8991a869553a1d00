package inspect

import (
	"context"
	"errors"
	"reflect"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/policy/admission"
)

// Objection is today's refusal of an event that an earlier version of admission let in. It is no fault of the archive.
type Objection struct {
	Version int64 // of the admission that let it in
	Refusal *fault.Error
}

// logged fails only for what the admission of the event's own time would have refused too.
func (in *inspection) logged(ctx context.Context) error {
	version, err := admittedBy(ctx, in.archive, in.Event)
	if err != nil {
		return err
	}
	if version > admission.Version {
		return ErrNewerAdmission
	}
	err = in.claims(ctx)
	if version == admission.Version || !fault.Is(err, fault.Refused) || errors.Is(err, ErrRedacted) {
		return err
	}
	if version >= admission.FactsSince && misstatesFacts(in.Event, in.result.Report) {
		return err
	}
	in.result.Objection = &Objection{Version: version, Refusal: fault.From(err, fault.Refused)}
	return nil
}

// ErrNewerAdmission means that this release cannot repeat the checks that let an event in.
var ErrNewerAdmission = fault.Refused.Errorf("it was admitted by a newer release than this one, whose checks are unknown here").
	WithCode("newer-admission").Hintf("upgrade fpm on this machine")

// admittedBy returns the version of admission that an event's claims rest on.
func admittedBy(ctx context.Context, archive Archive, event *events.Event) (int64, error) {
	if event.Supersede == nil {
		return event.AdmissionVersion(), nil
	}
	// The coverage is that of two tables, as they were read when they came in.
	version := int64(admission.Version)
	for _, subject := range event.Subjects {
		if subject.Name == events.AboutTable {
			continue
		}
		submission, err := submitEvent(ctx, archive, subject.Digest.SHA256)
		if err != nil {
			return 0, err
		}
		version = min(version, submission.AdmissionVersion())
	}
	return version, nil
}

func misstatesFacts(event *events.Event, report *admission.Report) bool {
	if event.Submit == nil || report == nil || report.Findings.Refuses() {
		return false
	}
	return !reflect.DeepEqual(event.Submit.Facts, report.Facts)
}

// checkVersion refuses a new event that names another version of admission than the one that is about to check it.
func checkVersion(event *events.Event) error {
	stated := event.StatedAdmission()
	switch {
	case stated == nil || *stated == 0 || *stated == admission.Version:
		return nil // the ledger says whether it may be left out
	case *stated < admission.Version:
		return fault.Refused.Errorf("the event was checked by version %d of admission, and the archive's server has version %d",
			*stated, admission.Version).
			Hintf("upgrade fpm on this machine")
	}
	return fault.Refused.Errorf("the event was checked by version %d of admission, and the archive's server has only version %d",
		*stated, admission.Version).
		Hintf("ask its operator to upgrade fpm")
}
