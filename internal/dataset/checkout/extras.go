package checkout

import (
	"io/fs"
	"os"
	"strings"

	"example.com/fpm/events"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/policy/admission"
	"example.com/fpm/store/blob"
)

// catalogRecordName is the file in which an imported table keeps its catalog record.
const catalogRecordName = "imported/catalog-record.json"

// keep notes what an import needs of a table that has passed.
func (s *snapshot) keep(t *Table, report *admission.Report, record entry) {
	for _, file := range report.Files {
		file.Unload()
	}
	t.Files, t.Tier = report.Files, report.TierOf(t.Record)
	content := blob.FromBytes(document.Format(record.Object))
	t.Extras = []blob.File{{Blob: content, Name: catalogRecordName, Role: events.RoleImported}}
	if s.datasetID != "" {
		t.Extras = append(t.Extras, datasetFile(s.datasetID))
	}
	if !t.History && t.Record == nil {
		// Only a policy can fail a draft, and none governs a table that passed without a record.
		t.Draft, _ = report.DraftRecord(t.Tier)
	}
}

// addOtherFiles gives the snapshot's first table each file that no table has: the manifests, measurements and the rest.
func (s *snapshot) addOtherFiles() {
	claimed := map[string]bool{}
	for _, t := range s.tables {
		for _, file := range t.Files {
			claimed[dataset.PathIn("", file.Name)] = true
		}
	}
	first := s.tables[0]
	_ = fs.WalkDir(os.DirFS(s.at(s.place)), ".", func(name string, found fs.DirEntry, err error) error {
		if err != nil {
			s.findings = append(s.findings, dataset.Unreadable(s.file(name), err))
			return nil
		}
		if found.IsDir() || claimed[name] || isDesktopLitter(found.Name()) {
			return nil
		}
		file, err := s.folder.Read(admission.OutsideTableFolder+name, events.RoleImported)
		if err != nil {
			s.findings = append(s.findings, dataset.Unreadable(s.file(name), err))
			return nil
		}
		file.Unload()
		first.Extras = append(first.Extras, file)
		return nil
	})
}

// isDesktopLitter reports whether macOS or Windows left a file behind.
func isDesktopLitter(name string) bool {
	return name == ".DS_Store" || name == "Thumbs.db" || strings.HasPrefix(name, "._")
}

// scanExtras looks for secrets in what an import would publish beside the tables, before any of it is sent.
func (s *snapshot) scanExtras() {
	scan := func(content *blob.Blob, shown string) {
		s.findings = append(s.findings, admission.CheckImported([]blob.File{{Blob: content, Name: shown}})...)
	}
	for _, t := range s.tables {
		if t.Record != nil {
			scan(blob.FromBytes(document.Format(t.Record)), s.Sources.File)
		}
		for _, file := range t.Extras {
			switch file.Name {
			case catalogRecordName:
				scan(file.Blob, s.at(recordsFile))
			case DatasetFile:
				scan(file.Blob, s.at(indexFile))
			default:
				scan(file.Blob, s.at(dataset.PathIn(s.place, file.Name)))
			}
		}
	}
}
