package inspect

import (
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/policy/admission"
	"example.com/fpm/store/blob"
)

// CheckRecord refuses a review record that disagrees with the submission.
func CheckRecord(report *admission.Report, file blob.File, tier events.Tier) error {
	if file.Size > MaxRecord {
		return fault.Refused.Errorf("%s has %d bytes, and the limit for a review record is %d",
			file.Name, file.Size, MaxRecord).
			Hintf("shorten it; bulky evidence belongs in the submission")
	}
	record, err := admission.ReadObject(file.Blob)
	if err != nil {
		return fault.Refused.Errorf("%s: %v", file.Name, err).Hintf("correct the record, or leave out --record to have it drafted")
	}
	return report.CheckRecord(record, file.Name, tier).Err()
}

// MaxRecord is the size limit of a review record.
const MaxRecord = 1 << 20

// checkRecordAmong is CheckRecord for the first file that has the role of a review record.
func checkRecordAmong(files []blob.File, report *admission.Report, tier events.Tier) error {
	for _, file := range files {
		if file.Role == events.RoleRecord {
			return CheckRecord(report, file, tier)
		}
	}
	return fault.Refused.Errorf("the event has no review record").Hintf(`use "fpm review", which drafts one`)
}
