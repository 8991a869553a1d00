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
	manifest := entry{s.manifest, s.file(manifestName), ""}
	want := document.Object{"snapshot_status": "current", "configuration_path": s.leaf, "manifest_version": int64(manifestVersion)}
	if s.history {
		want = document.Object{"snapshot_status": "historical"}
	}
	s.agree("manifest", manifest, want, "a snapshot in this place", slices.Collect(maps.Keys(want))...)
	if !admission.IsSegment(s.manifest["snapshot_id"]) {
		s.refuse("manifest", manifest, "snapshot_id", "it is %s, and must be usable as a folder's name", document.Describe(s.manifest, "snapshot_id"))
	}
	date := s.text("evidence_date")
	if _, err := time.Parse(time.DateOnly, date[:min(len(date), len(time.DateOnly))]); err != nil && s.manifest["evidence_date"] != nil {
		s.refuse("manifest", manifest, "evidence_date", "it is %s, and must be a date such as 2027-01-31", document.Show(s.manifest["evidence_date"]))
	}
	if document.As[document.Object](s.manifest, "provenance") == nil {
		s.refuse("manifest", manifest, "provenance", "it is %s, and must be an object", document.Describe(s.manifest, "provenance"))
	}
	if tables, isList := s.manifest["fpm"].([]any); !isList {
		s.refuse("manifest", manifest, "fpm", "it is %s, and must list the leaf's tables", document.Describe(s.manifest, "fpm"))
	} else if len(tables) == 0 {
		finding := admission.Problem("manifest", manifest.file, "the snapshot has no table, so fpm can keep nothing of it")
		if finding.Field, finding.Hint = "fpm", regenerate; document.As[int64](s.manifest, "measurements", "file_count") > 0 {
			finding.Severity = events.Warning // measurements alone make a sound snapshot
		}
		s.findings = append(s.findings, finding)
	}
}

// checkBundle checks the measurement manifest, and each file that it gives a digest for.
func (s *snapshot) checkBundle() {
	stated := entry{document.As[document.Object](s.manifest, "measurements"), s.file(manifestName), "measurements"}
	name, inside := s.name(stated, "manifest_path")
	if !inside {
		return
	}
	shown := s.at(dataset.PathIn(s.place, name))
	object, file := readObject(s.folder, name, shown, &s.findings)
	if s.bundle = plain(object); object == nil {
		return
	}
	bundle, files := entry{s.bundle, shown, ""}, document.As[[]any](s.bundle, "files")
	s.agree("measurement-manifest", bundle, document.Pick(s.manifest, identityFields...), "the manifest")
	if !s.history {
		s.agree("measurement-manifest", bundle, document.Object{"manifest_version": int64(bundleVersion)}, "a current snapshot", "manifest_version")
	}
	s.agree("measurement-manifest", stated, document.Object{
		"manifest_sha256": file.SHA256.String(), "artifact_id": s.bundle["measurement_artifact_id"], "file_count": int64(len(files)),
	}, "the measurement manifest", "manifest_sha256", "artifact_id")
	for i, item := range files {
		e := entry{document.As[document.Object](item), shown, fmt.Sprintf("files[%d]", i)}
		if e.Object["path"] == nil {
			continue
		}
		if name, inside := s.name(e, "path"); !inside {
			continue
		} else if file, err := s.folder.Read(name, ""); err != nil {
			s.findings = append(s.findings, dataset.Unreadable(s.at(dataset.PathIn(s.place, name)), err))
		} else {
			s.agree("measurement-file", e, document.Object{"sha256": file.SHA256.String()}, "the file")
		}
	}
}
