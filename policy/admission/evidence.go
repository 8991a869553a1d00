package admission

import (
	"fmt"
	"slices"
	"strings"

	"example.com/fpm/digest"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/store/blob"
)

// Evidence is a supporting file that a sidecar declares.
type Evidence struct {
	Field  string // where the sidecar declares it
	Path   string // from the root of a checkout
	Leaf   string // the start of Path
	Name   string // from the table's folder
	Role   string
	SHA256 digest.Digest
}

// DeclaredEvidence lists the supporting files of a sidecar, and what is wrong with the other entries.
func DeclaredEvidence(sidecar document.Object, sidecarName string) (declared []Evidence, problems Findings) {
	refuse := func(field, format string, args ...any) {
		finding := Problem("evidence-path", sidecarName, format, args...)
		finding.Field = field
		finding.Hint = "list each supporting file once, with its role, its SHA-256 and its path from the checkout's root"
		problems = append(problems, finding)
	}
	list, isList := sidecar["supporting_files"].([]any)
	if !isList && sidecar["supporting_files"] != nil {
		refuse("supporting_files", "it is %s, and must be a list", document.Describe(sidecar, "supporting_files"))
	}
	if len(list) > maxEvidence {
		refuse("supporting_files", "it lists %d files, and the limit is %d", len(list), maxEvidence)
		return nil, problems
	}
	names := map[string]bool{}
	for i, item := range list {
		entry, _ := item.(document.Object)
		e := Evidence{Field: fmt.Sprintf("supporting_files[%d]", i), Role: "evidence"}
		e.Path, _ = entry["path"].(string)
		if role, _ := entry["role"].(string); role != "" {
			e.Role = role
		}
		hash, _ := entry["sha256"].(string)
		var pathErr, hashErr error
		e.Leaf, e.Name, pathErr = SplitPath(e.Path)
		e.SHA256, hashErr = digest.Parse(hash)
		switch {
		case pathErr != nil:
			refuse(e.Field+".path", "it is %s: %v", document.Describe(entry, "path"), pathErr)
		case hashErr != nil || hash != e.SHA256.String():
			refuse(e.Field+".sha256", "it is %s, and must be 64 lower-case hex digits", document.Describe(entry, "sha256"))
		case len(declared) > 0 && e.Leaf != declared[0].Leaf:
			refuse(e.Field+".path", "%s lies outside the leaf of the other files, %s", e.Path, declared[0].Leaf)
		case slices.Contains(checkoutFiles, strings.ToLower(strings.TrimPrefix(e.Path, e.Leaf+"/"))):
			refuse(e.Field+".path", "%s is where a checkout has its own manifests", e.Path)
		case names[e.Name]:
			refuse(e.Field+".path", "%s is listed twice", e.Path)
		default:
			declared = append(declared, e)
			names[e.Name] = true
		}
	}
	return declared, problems
}

// checkoutFiles are the places in a leaf that a checkout writes itself.
var checkoutFiles = []string{"manifest.json", "measurements", "measurements/manifest.json"}

// maxEvidence leaves room in an event for the table, the sidecar and what an import adds.
const maxEvidence = 1000

// collectEvidence adds the declared files that can be found.
func (r *Report) collectEvidence(find func(Evidence) *blob.Blob) {
	for _, e := range r.Evidence {
		if content := find(e); content != nil {
			r.Files = append(r.Files, blob.File{Blob: content, Name: e.Name, Role: e.Role})
		}
	}
}

func (r *Report) checkEvidence() {
	files := r.EvidenceFiles()
	for _, e := range r.Evidence {
		file, found := withName(files, e.Name)
		switch {
		case !found:
			r.add(r.inSidecar("evidence-missing", e.Field, "the %s file %s is missing", e.Role, e.Name),
				"put it back beside the table, or take it out of the sidecar")
		case file.SHA256 != e.SHA256:
			r.add(Problem("evidence-digest", e.Name, "its SHA-256 is %s, and the sidecar says %s", file.SHA256, e.SHA256),
				"restore the file, or write the sidecar again")
		}
	}
	for _, file := range files {
		if !slices.ContainsFunc(r.Evidence, func(e Evidence) bool { return e.Name == file.Name && e.Role == file.Role }) {
			r.add(Problem("evidence-undeclared", file.Name, "the sidecar does not list this file as %s", file.Role),
				"list it in supporting_files, or leave it out")
		}
	}
}
