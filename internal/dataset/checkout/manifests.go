package checkout

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"example.com/fpm/events"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/policy/admission"
)

func (s *snapshot) checkManifest() {
	manifest := s.manifestEntry()
	want := document.Object{
		"snapshot_status": "current", "configuration_path": s.leaf, "manifest_version": int64(manifestVersion),
	}
	if s.history {
		want = document.Object{"snapshot_status": "historical"}
	}
	s.agree("manifest", manifest, want, "a snapshot in this place", slices.Collect(maps.Keys(want))...)
	demand := func(holds bool, field, must string) {
		if !holds {
			s.refuse("manifest", manifest, field, "it is %s, and must %s", document.Describe(s.manifest, field), must)
		}
	}
	demand(admission.IsSegment(s.manifest["snapshot_id"]), "snapshot_id", "be usable as a folder's name")
	isDated := s.manifest["evidence_date"] == nil || startsWithDate(s.text("evidence_date"))
	demand(isDated, "evidence_date", "be a date such as 2027-01-31")
	demand(document.As[document.Object](s.manifest, "provenance") != nil, "provenance", "be an object")
	tables, isList := s.manifest["fpm"].([]any)
	demand(isList, "fpm", "list the leaf's tables")
	if isList && len(tables) == 0 {
		s.noteNoTables()
	}
}

func startsWithDate(text string) bool {
	_, err := time.Parse(time.DateOnly, text[:min(len(text), len(time.DateOnly))])
	return err == nil
}

func (s *snapshot) noteNoTables() {
	finding := admission.Problem("manifest", s.file(manifestName), "the snapshot has no table, so fpm can keep nothing of it")
	finding.Field, finding.Hint = "fpm", regenerate
	if document.As[int64](s.manifest, "measurements", "file_count") > 0 {
		finding.Severity = events.Warning // measurements alone make a sound snapshot
	}
	s.findings = append(s.findings, finding)
}

// checkBundle checks the measurement manifest, and each file that it gives a digest for.
func (s *snapshot) checkBundle() {
	const rule = "measurement-manifest"
	stated := s.manifestPart("measurements", document.As[document.Object](s.manifest, "measurements"))
	name, inside := s.name(stated, "manifest_path")
	if !inside {
		return
	}
	shown := s.at(dataset.PathIn(s.place, name))
	object, file := readObject(s.folder, name, shown, &s.findings)
	if object == nil {
		return
	}
	s.bundle = plain(object)
	bundle := entry{Object: s.bundle, file: shown}
	s.agree(rule, bundle, document.Pick(s.manifest, identityFields...), "the manifest")
	if !s.history {
		version := document.Object{"manifest_version": int64(bundleVersion)}
		s.agree(rule, bundle, version, "a current snapshot", "manifest_version")
	}
	files := document.As[[]any](s.bundle, "files")
	facts := document.Object{
		"manifest_sha256": file.SHA256.String(),
		"artifact_id":     s.bundle["measurement_artifact_id"],
		"file_count":      int64(len(files)),
	}
	s.agree(rule, stated, facts, "the measurement manifest", "manifest_sha256", "artifact_id")
	for i, item := range files {
		s.checkMeasurementFile(entry{Object: document.As[document.Object](item), file: shown, field: fmt.Sprintf("files[%d]", i)})
	}
}

func (s *snapshot) checkMeasurementFile(e entry) {
	if e.Object["path"] == nil {
		return
	}
	name, inside := s.name(e, "path")
	if !inside {
		return
	}
	file, err := s.folder.Read(name, "")
	if err != nil {
		s.findings = append(s.findings, dataset.Unreadable(s.at(dataset.PathIn(s.place, name)), err))
		return
	}
	s.agree("measurement-file", e, document.Object{"sha256": file.SHA256.String()}, "the file")
}
