package service

import (
	"slices"

	"example.com/fpm/events"
	"example.com/fpm/internal/blob"
	"example.com/fpm/internal/door"
	"example.com/fpm/internal/fault"
)

// inspectFiles adds two checks to the door's that an audit cannot repeat: the warnings, which a later fpm may word
// otherwise, and the rows in common with what the archive holds at this moment.
func (s *Service) inspectFiles(event *events.Event, files []blob.File) error {
	report, err := door.Inspect(s.ctx, s, event, files)
	switch submit := event.Submit; {
	case err != nil || report == nil:
		return err
	case submit == nil: // an approval, since a ban may have come after the submission
		return door.CheckCopies(s.ctx, s, report, true)
	case !slices.Equal(submit.Findings, report.Findings):
		return fault.Refused.Errorf("the event does not state the warnings that its files give: %v", report.Findings).
			Hintf("submit with the same version of fpm as the archive runs")
	case submit.Import != nil:
		return nil
	default:
		return door.CheckCopies(s.ctx, s, report, submit.Source.Relation != "")
	}
}
