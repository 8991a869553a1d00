package admission

import (
	"errors"
	"fmt"
	"io"
	"path"
	"slices"
	"strings"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/table"
	"example.com/fpm/policy/privacy"
	"example.com/fpm/store/blob"
)

const (
	// PrivateRule is the rule of a finding about private data.
	PrivateRule = "private"
	// PublishesField is where a sidecar lists the kinds of identifying data that its lab publishes on purpose.
	PublishesField = "publishes"

	// maxPrivateWarnings keeps an event small, however many files it has.
	maxPrivateWarnings = 40
)

const secretHint = "take it out and try again; if it has left this machine, revoke it"

// searchFile adds the findings about private data in a file of any format.
func (r *Report) searchFile(file blob.File, scanner *privacy.Scanner) {
	err := scanFile(scanner, file.Blob)
	r.addLeaks(file, scanner, err)
}

// CheckImported looks through the files that come with an import, and belong to no table.
func CheckImported(files []blob.File) Findings {
	r := &Report{}
	for _, file := range files {
		r.searchFile(file, &privacy.Scanner{})
	}
	return r.Findings
}

// AsNew applies the stricter rule for a table that is neither imported nor archived already: what identifies a host
// or a person is an error too, unless the sidecar says that the lab means to publish that kind. A card's UUID stays a
// warning: every report of nvidia-smi has one, and it leads to nobody.
func (r *Report) AsNew() *Report {
	meant := Texts(r.Sidecar[PublishesField])
	for i, finding := range r.Findings {
		kind, identifies := r.identifying[finding]
		if identifies && kind != privacy.CardUUID && !slices.Contains(meant, kind.Name()) {
			r.Findings[i].Severity = events.Error
			r.Findings[i].Hint = fmt.Sprintf(`take it out; or, to publish it on purpose, list %q under %q in the sidecar`,
				kind.Name(), PublishesField)
		}
	}
	return r
}

// addLeaks takes a scanner that has been through a file's content, with its error.
func (r *Report) addLeaks(file blob.File, scanner *privacy.Scanner, unread error) {
	if errors.Is(unread, privacy.ErrInflates) {
		r.add(Problem(PrivateRule, file.Name, "%v", unread), "give the file unpacked")
	} else if unread != nil {
		r.add(Problem(PrivateRule, file.Name, "it cannot be searched for private data: %v", unread),
			"copy the file again from where it was written")
	}
	inName := privacy.Scanner{InRun: scanner.InRun}
	inName.Field("", file.Name)
	for _, leak := range inName.Leaks {
		r.addLeak(privacy.Hide(file.Name), "its name", leak)
	}
	for _, leak := range scanner.Leaks {
		if leak.Kind != privacy.Email || !isLicence(file) {
			r.addLeak(privacy.Hide(file.Name), "it", leak)
		}
	}
}

func (r *Report) addLeak(file, holder string, leak privacy.Leak) {
	finding := Problem(PrivateRule, file, "%s holds %s", holder, leak.Kind)
	finding.Field = leak.Place()
	r.Kind().addLeak(r, finding, leak.Kind)
}

// warnOfIdentifying adds a warning that AsNew may turn into an error.
func (r *Report) warnOfIdentifying(finding events.Finding, kind privacy.Kind) {
	if !r.hasRoomFor(kind) {
		return
	}
	r.warn(finding, "everyone who can read the archive sees it")
	if r.identifying == nil {
		r.identifying = map[events.Finding]privacy.Kind{}
	}
	r.identifying[r.Findings[len(r.Findings)-1]] = kind
}

// hasRoomFor limits the warnings, but never leaves out the first of a kind: AsNew must see each kind.
func (r *Report) hasRoomFor(kind privacy.Kind) bool {
	if len(r.identifying) < maxPrivateWarnings {
		return true
	}
	for _, warned := range r.identifying {
		if warned == kind {
			return false
		}
	}
	return true
}

// isLicence reports whether a file names its authors because it must, and may not be edited.
func isLicence(file blob.File) bool {
	name := strings.ToLower(file.Role + " " + path.Base(file.Name))
	return strings.Contains(name, "licen") || strings.Contains(name, "notice") || strings.Contains(name, "copying")
}

func scanTable(scanner *privacy.Scanner, t *table.Table, file *blob.Blob) error {
	for _, note := range t.Metadata {
		scanner.Note("metadata", note.Key, note.Value)
	}
	for _, c := range t.Columns {
		scanner.Field("", c.Name)
	}
	if err := t.EachText(file, scanner.Field); err != nil {
		return err
	}
	return t.EachPair(file, privacy.IsTelling, scanner.Field)
}

// scanFile unpacks a Parquet file that is small enough to decode. One that is larger or damaged is searched as it lies.
func scanFile(scanner *privacy.Scanner, file *blob.Blob) error {
	content, err := file.Open()
	if err != nil {
		return err
	}
	defer content.Close()
	magic, _ := io.ReadAll(io.LimitReader(content, int64(len(table.Magic))))
	if string(magic) == table.Magic && file.Size <= document.MaxSize {
		if err := scanParquet(scanner, file); err == nil {
			return nil
		}
	}
	return scanner.File(content, file.Size)
}

func scanParquet(scanner *privacy.Scanner, file *blob.Blob) error {
	t, err := table.Read(file)
	if err != nil {
		return err
	}
	return scanTable(scanner, t, file)
}

// checkRecordPrivacy refuses only secrets: a record names its reviewers and quotes the submission on purpose.
func checkRecordPrivacy(record document.Object, name string) Findings {
	var scanner privacy.Scanner
	scanner.Value(record)
	r := &Report{}
	for _, leak := range scanner.Leaks {
		if leak.Kind.IsSecret() {
			r.addLeak(name, "it", leak)
		}
	}
	return r.Findings
}
