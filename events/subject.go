package events

import (
	"io/fs"
	"path"
	"strings"
	"unicode"

	"example.com/fpm/digest"
)

// Subject is either a file, which has annotations, or a mention of something else by its SHA-256.
type Subject struct {
	Annotations Annotations `json:"annotations,omitzero"`
	Digest      Digests     `json:"digest"`
	Name        string      `json:"name"`
}

// Annotations describe a file.
type Annotations struct {
	Role string `json:"role"`
	Size int64  `json:"size"`
}

// Digests holds both hashes for a file, and SHA-256 alone for a mention.
type Digests struct {
	BLAKE3 digest.Digest `json:"blake3,omitzero"`
	SHA256 digest.Digest `json:"sha256"`
}

// Names of subjects that are not files.
const (
	AboutArchive    = "archive"    // its id
	AboutFile       = "file"       // the SHA-256 of a stored file
	AboutSystem     = "system"     // the SHA-256 of its name
	AboutGPU        = "gpu"        // the SHA-256 of a spec's id
	AboutKey        = "key"        // the fingerprint of a public key or an identity
	AboutPolicy     = "policy"     // the SHA-256 of a policy file
	AboutSelection  = "selection"  // the SHA-256 of a Selection
	AboutSubmission = "submission" // the id of a submit event
	AboutSuccessor  = "successor"  // the id of the submit event that takes over
	AboutTable      = "table"      // a table digest for which the archive has no submission
)

// Roles of files that fpm itself reads. A sidecar gives its evidence other roles.
const (
	RoleTable    = "table"
	RoleSidecar  = "sidecar"
	RoleRun      = "run" // a benchmark's result, in place of a table and its sidecar
	RoleRecord   = "record"
	RoleImported = "imported" // another file of an imported snapshot
)

// About mentions something that is not a file.
func About(name string, id digest.Digest) Subject {
	return Subject{Name: name, Digest: Digests{SHA256: id}}
}

// IsFile reports whether the archive stores bytes for this subject.
func (s Subject) IsFile() bool { return s.Annotations.Role != "" }

// Files returns the subjects that the archive stores bytes for.
func (e *Event) Files() []Subject {
	for i, subject := range e.Subjects {
		if subject.IsFile() {
			return e.Subjects[i:]
		}
	}
	return nil
}

// FileSize adds up the sizes that the event states.
func (e *Event) FileSize() (total int64) {
	for _, file := range e.Files() {
		total += file.Annotations.Size
	}
	return total
}

func checkSubjects(subjects []Subject) error {
	for i, s := range subjects {
		switch {
		case s.Digest.SHA256.IsZero() || s.IsFile() == s.Digest.BLAKE3.IsZero() || (!s.IsFile() && s.Annotations.Size != 0):
			return malformed("subject %.80q needs both digests and a role, or SHA-256 alone", s.Name)
		case !s.IsFile() && i > 0 && subjects[i-1].IsFile():
			return malformed("files come after the other subjects")
		case !s.IsFile():
			continue
		case !IsFileName(s.Name) || !isCount(s.Annotations.Size):
			return malformed("file %.80q needs a plain relative name and a size", s.Name)
		}
		if err := checkName("file role", s.Annotations.Role); err != nil {
			return err
		}
	}
	return checkFileNamesApart(subjects)
}

// checkFileNamesApart makes sure that the files can be written into one folder, even where case is ignored.
func checkFileNamesApart(subjects []Subject) error {
	names := map[string]bool{}
	for _, s := range subjects {
		if !s.IsFile() {
			continue
		}
		name := FoldCase(s.Name)
		if names[name] {
			return malformed("two files are named %q", s.Name)
		}
		names[name] = true
	}
	for name := range names {
		for dir := path.Dir(name); dir != "."; dir = path.Dir(dir) {
			if names[dir] {
				return malformed("%q is both a file and a folder", dir)
			}
		}
	}
	return nil
}

// IsFileName reports whether name is a relative path that stays inside any folder that it is joined to.
func IsFileName(name string) bool {
	return name != "." && len(name) <= 1024 && fs.ValidPath(name) &&
		!strings.ContainsFunc(name, func(r rune) bool { return r == '\\' || unicode.IsControl(r) })
}

// mentions reports whether the subjects are distinct mentions, each under one of the names.
func mentions(subjects []Subject, names ...string) bool {
	seen := make(map[digest.Digest]bool, len(subjects))
	for _, s := range subjects {
		known := false
		for _, name := range names {
			known = known || s.Name == name
		}
		if s.IsFile() || !known || seen[s.Digest.SHA256] {
			return false
		}
		seen[s.Digest.SHA256] = true
	}
	return true
}

// isCount reports whether every value is a non-negative integer that any JSON reader holds exactly.
func isCount(values ...int64) bool {
	for _, v := range values {
		if v < 0 || v >= 1<<53 {
			return false
		}
	}
	return true
}

func namesArchive(subjects []Subject) bool {
	return len(subjects) == 1 && mentions(subjects, AboutArchive)
}
