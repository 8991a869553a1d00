package events

import (
	"fmt"
	"io/fs"
	"path"
	"slices"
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

func (s Subject) short() string { return s.Digest.SHA256.Short() }

// Files returns the subjects that the archive stores bytes for.
func (e *Event) Files() []Subject {
	for i, subject := range e.Subjects {
		if subject.IsFile() {
			return e.Subjects[i:]
		}
	}
	return nil
}

// File returns the first of the event's files that has a role.
func (e *Event) File(role string) (Subject, bool) {
	for _, file := range e.Files() {
		if file.Annotations.Role == role {
			return file, true
		}
	}
	return Subject{}, false
}

// Target returns what an event is mainly about: the submission that it reviews, disputes or supersedes, the key that
// it retires, or the first of all that it withdraws. For a submit event that is its main file.
func (e *Event) Target() Subject {
	if len(e.Subjects) == 0 {
		return Subject{}
	}
	return e.Subjects[0]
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
		if !s.hasItsDigests() {
			return malformed("subject %.80q needs both digests and a role, or SHA-256 alone", s.Name)
		}
		if !s.IsFile() {
			if i > 0 && subjects[i-1].IsFile() {
				return malformed("files come after the other subjects")
			}
			continue
		}
		if !IsFileName(s.Name) || !isCount(s.Annotations.Size) {
			return malformed("file %.80q needs a plain relative name and a size", s.Name)
		}
		if err := checkName("file role", s.Annotations.Role); err != nil {
			return err
		}
	}
	return checkFileNamesApart(subjects)
}

// hasItsDigests reports whether a file has both digests, or a mention has SHA-256 and nothing of a file.
func (s Subject) hasItsDigests() bool {
	if s.Digest.SHA256.IsZero() {
		return false
	}
	if s.IsFile() {
		return !s.Digest.BLAKE3.IsZero()
	}
	return s.Digest.BLAKE3.IsZero() && s.Annotations.Size == 0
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

const maxFileName = 1024

// IsFileName reports whether name is a relative path that stays inside any folder that it is joined to.
func IsFileName(name string) bool {
	return name != "." && len(name) <= maxFileName && fs.ValidPath(name) &&
		!strings.ContainsFunc(name, func(r rune) bool { return r == '\\' || unicode.IsControl(r) })
}

// mentions reports whether the subjects are distinct mentions, each under one of the names.
func mentions(subjects []Subject, names ...string) bool {
	seen := make(map[digest.Digest]bool, len(subjects))
	for _, s := range subjects {
		if s.IsFile() || !slices.Contains(names, s.Name) || seen[s.Digest.SHA256] {
			return false
		}
		seen[s.Digest.SHA256] = true
	}
	return true
}

// maxExactInteger is the largest integer that a float64 tells from its neighbours.
const maxExactInteger = 1<<53 - 1

// isCount reports whether every value is a non-negative integer that any JSON reader holds exactly.
func isCount(values ...int64) bool {
	for _, v := range values {
		if v < 0 || v > maxExactInteger {
			return false
		}
	}
	return true
}

// mentionsOne reports whether the only subject is a mention under the name.
func mentionsOne(subjects []Subject, name string) bool {
	return len(subjects) == 1 && mentions(subjects, name)
}

// maxListedSubjects is how many subjects a summary names.
const maxListedSubjects = 3

func listSubjects(subjects []Subject) string {
	var names []string
	for _, subject := range subjects[:min(len(subjects), maxListedSubjects)] {
		names = append(names, subject.Name+" "+subject.short())
	}
	list := strings.Join(names, ", ")
	if more := len(subjects) - len(names); more > 0 {
		list += fmt.Sprintf(" and %d more", more)
	}
	return list
}
