package dataset

import (
	"slices"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/table"
	"example.com/fpm/policy/admission"
	"example.com/fpm/store/blob"
)

// Derive makes the files of a table without some rows. The evidence stays the parent's.
func Derive(parent *admission.Report, id string, dropped events.RowList) (*admission.Report, error) {
	if len(dropped) == parent.Table.Rows {
		return nil, fault.Refused.Errorf("that drops all %d rows", len(dropped)).Hintf("withdraw the table instead")
	}
	partOf := func(row int) int {
		if _, found := slices.BinarySearch(dropped, int64(row)+1); found {
			return -1
		}
		return 0
	}
	derived := parent.Main()
	err := table.Split(parent.Main().Blob, 1, partOf, func(content []byte) error {
		derived.Blob = blob.FromBytes(content)
		return nil
	})
	if err != nil {
		return nil, err
	}
	fields, err := partSidecar(parent, derived.Blob)
	if err != nil {
		return nil, err
	}
	fields[admission.DerivedField] = id
	return checkWith(derived, newSidecar(parent, fields), parent.EvidenceFiles()), nil
}
