package dataset

import (
	"fmt"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/table"
	"example.com/fpm/policy/admission"
	"example.com/fpm/store/blob"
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
	if err := Locate(obstaclesToSplit(parent), filepath.Dir(parentPath)).Err(); err != nil {
		return nil, err
	}
	groups, ofRow := parent.Table.Groups(admission.IdentityColumns(parent.Table)...)
	if len(groups) == 1 {
		return nil, fault.Refused.Errorf("%s holds one configuration, so there is nothing to split", parentPath).
			Hintf("submit it as it is")
	}
	if len(groups) > maxParts {
		return nil, fault.Refused.Errorf("%s holds %d configurations, and the limit is %d", parentPath, len(groups), maxParts).
			Hintf(`see with "fpm check" which identity columns vary`)
	}
	// Each part goes to the disk as soon as it is made.
	files := saver{dir: dir}
	defer files.close()
	var parts []Part
	taken := map[string]int{}
	partOf := func(row int) int { return int(ofRow[row]) }
	err := table.Split(parent.Main().Blob, len(groups), partOf, func(content []byte) error {
		report, err := describePart(parent, blob.FromBytes(content))
		if err != nil {
			return err
		}
		name := folderName(report, taken)
		for _, file := range report.Files {
			if err := files.stage(blob.File{Blob: file.Blob, Name: path.Join(name, file.Name)}); err != nil {
				return err
			}
		}
		folder := filepath.Join(dir, name)
		parts = append(parts, Part{
			Path:     folder,
			SHA256:   report.Main().SHA256,
			Parent:   parent.Main().SHA256,
			Rows:     report.Table.Rows,
			Identity: report.Identity,
			Findings: Locate(report.Findings, folder),
		})
		return nil
	})
	if err != nil {
		return nil, fmt.Errorf("%s: %w", parentPath, err)
	}
	return parts, files.commit()
}

// obstaclesToSplit returns the findings that leave no rows to split, or say that the sidecar is another table's.
func obstaclesToSplit(parent *admission.Report) admission.Findings {
	if parent.Table == nil || parent.Sidecar == nil || parent.Table.Rows == 0 {
		return parent.Findings
	}
	return slices.DeleteFunc(slices.Clone(parent.Findings), func(f events.Finding) bool {
		return f.Field != "parquet_sha256" && f.Field != "row_count"
	})
}

// folderName names a part after its leaf. taken counts the names so far, in lower case.
func folderName(part *admission.Report, taken map[string]int) string {
	const longest = 200
	name := strings.ReplaceAll(strings.TrimPrefix(part.Leaf(), "data/"), "/", "_")
	name = name[:min(len(name), longest)]
	taken[strings.ToLower(name)]++
	if count := taken[strings.ToLower(name)]; count > 1 {
		return fmt.Sprint(name, "_", count)
	}
	return name
}

// parentFields of a sidecar are true of the parent alone. "fpm prepare" writes them for a part.
var parentFields = []string{
	"configuration_selector", "supporting_files", "source_metadata_sha256", "import_policy", admission.DerivedField,
}

func describePart(parent *admission.Report, content *blob.Blob) (*admission.Report, error) {
	sidecar, err := partSidecar(parent, content)
	if err != nil {
		return nil, err
	}
	for _, field := range parentFields {
		delete(sidecar, field)
	}
	return admission.Check([]blob.File{
		{Blob: content, Name: TableName, Role: events.RoleTable},
		{Blob: blob.FromBytes(document.Format(sidecar)), Name: SidecarOf(TableName), Role: events.RoleSidecar},
	}), nil
}

// partSidecar is the parent's sidecar, with every field that speaks of rows worked out anew.
func partSidecar(parent *admission.Report, content *blob.Blob) (document.Object, error) {
	rows, err := table.Read(content)
	if err != nil {
		return nil, err
	}
	sidecar := document.Merge(parent.Sidecar, document.Object{
		"parquet_sha256":      content.SHA256.String(),
		"row_count":           int64(rows.Rows),
		admission.ParentField: parent.Main().SHA256.String(),
	})
	for _, c := range admission.IdentityColumns(rows) {
		if _, stated := sidecar[c.Name]; stated {
			sidecar[c.Name] = c.Value(0)
		}
	}
	for _, pair := range append([][2]string{{"model_paths", "model_path"}}, admission.OriginLists...) {
		field, column := pair[0], pair[1]
		if _, stated := sidecar[field]; stated && rows.Column(column) != nil {
			sidecar[field] = document.List(admission.Texts(rows.Distinct(column)))
		}
	}
	return sidecar, nil
}
