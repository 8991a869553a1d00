package dataset

import (
	"fmt"
	"path"
	"path/filepath"
	"strings"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/blob"
	"example.com/fpm/internal/document"
	"example.com/fpm/internal/fault"
	"example.com/fpm/internal/table"
	"example.com/fpm/policy/admission"
)

// maxParts is far more configurations than one collector file holds.
const maxParts = 1000

// Part is one configuration of a collector's file.
type Part struct {
	Path     string             `json:"path"`
	SHA256   digest.Digest      `json:"sha256"`
	Parent   digest.Digest      `json:"parent_sha256"`
	Rows     int                `json:"rows"`
	Identity document.Object    `json:"identity"`
	Findings admission.Findings `json:"findings"`
}

// Split writes a folder under dir for each configuration in a collector's table, with a table and a sidecar of its own.
func Split(parentPath, dir string) ([]Part, error) {
	parent := Check(parentPath)
	var unusable admission.Findings
	for _, finding := range parent.Findings {
		if parent.Table == nil || parent.Sidecar == nil || parent.Table.Rows == 0 || finding.Field == "parquet_sha256" || finding.Field == "row_count" {
			unusable = append(unusable, finding)
		}
	}
	if err := Locate(unusable, filepath.Dir(parentPath)).Err(); err != nil {
		return nil, err
	}
	groups, ofRow := parent.Table.Groups(admission.IdentityColumns(parent.Table)...)
	if len(groups) == 1 {
		return nil, fault.Refused.Errorf("%s holds one configuration, so there is nothing to split", parentPath).Hintf("submit it as it is")
	} else if len(groups) > maxParts {
		return nil, fault.Refused.Errorf("%s holds %d configurations, and the limit is %d", parentPath, len(groups), maxParts).
			Hintf(`see with "fpm check" which identity columns vary`)
	}
	contents, err := table.Split(parent.Files[0].Blob, len(groups), func(row int) int { return int(ofRow[row]) })
	if err != nil {
		return nil, fault.Refused.Errorf("%s cannot be split: %v", parentPath, err).Hintf("write one table for each configuration with the collector")
	}
	var parts []Part
	var files []blob.File
	taken := map[string]int{}
	for _, content := range contents {
		report, err := describePart(parent, blob.FromBytes(content))
		if err != nil {
			return nil, err
		}
		name := strings.ReplaceAll(strings.TrimPrefix(report.Leaf(), "data/"), "/", "_")
		name = name[:min(len(name), 200)]
		if taken[strings.ToLower(name)]++; taken[strings.ToLower(name)] > 1 {
			name = fmt.Sprint(name, "_", taken[strings.ToLower(name)])
		}
		for _, file := range report.Files {
			files = append(files, blob.File{Blob: file.Blob, Name: path.Join(name, file.Name)})
		}
		folder := filepath.Join(dir, name)
		parts = append(parts, Part{folder, report.Files[0].SHA256, parent.Files[0].SHA256, report.Table.Rows, report.Identity, Locate(report.Findings, folder)})
	}
	return parts, Save(dir, files, false)
}

func describePart(parent *admission.Report, content *blob.Blob) (*admission.Report, error) {
	sidecar, err := partSidecar(parent, content)
	for _, field := range []string{"configuration_selector", "supporting_files", "source_metadata_sha256", "import_policy", admission.DerivedField} {
		delete(sidecar, field) // these bind the parent; "fpm prepare" writes them for a part
	}
	return admission.Check([]blob.File{
		{Blob: content, Name: TableName, Role: events.RoleTable},
		{Blob: blob.FromBytes(document.Format(sidecar)), Name: SidecarOf(TableName), Role: events.RoleSidecar},
	}), err
}

// partSidecar is the parent's sidecar, with every field that speaks of rows worked out anew.
func partSidecar(parent *admission.Report, content *blob.Blob) (document.Object, error) {
	rows, err := table.Read(content)
	if err != nil {
		return nil, err
	}
	sidecar := document.Merge(parent.Sidecar, document.Object{
		"parquet_sha256": content.SHA256.String(), "row_count": int64(rows.Rows), admission.ParentField: parent.Files[0].SHA256.String(),
	})
	for _, c := range admission.IdentityColumns(rows) {
		if _, stated := sidecar[c.Name]; stated {
			sidecar[c.Name] = c.Value(0)
		}
	}
	for _, pair := range append([][2]string{{"model_paths", "model_path"}}, admission.OriginLists...) {
		if _, stated := sidecar[pair[0]]; stated && rows.Column(pair[1]) != nil {
			sidecar[pair[0]] = document.List(admission.Texts(rows.Distinct(pair[1])))
		}
	}
	return sidecar, nil
}
