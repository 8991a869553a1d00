package runs

import (
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/policy/privacy"
)

const strippedField = "fpm_stripped"

// Leaks says where the file holds what must not be published, in its records or in the log lines between them.
func (f *File) Leaks() []privacy.Leak {
	scanner := privacy.Scanner{InRun: true}
	scanner.Pieces(f.pieces)
	return scanner.Leaks
}

// Clean takes what is private, and generated text, out of the file's records, and returns them.
func (f *File) Clean(cleaner *privacy.Cleaner) []any {
	records := document.Records(f.pieces)
	dropGeneratedText(records, "")
	cleaner.Value(records)
	return records
}

// dropGeneratedText takes the key that the value stands under.
func dropGeneratedText(value any, key string) {
	switch value := value.(type) {
	case document.Object:
		delete(value, "generated_texts")
		if key == "records" {
			delete(value, "text")
		}
		for name, member := range value {
			dropGeneratedText(member, name)
		}
	case []any:
		for _, item := range value {
			dropGeneratedText(item, key)
		}
	}
}

// Strip returns a cleaned copy of a result file, without its log lines. Each record is marked as stripped.
// The mark says nothing of the original: a digest of it would confirm a guess at what was removed.
func Strip(saved []byte, cleaner *privacy.Cleaner) (clean []byte, _ error) {
	if text, _ := document.Text(saved); isTelemetry(text) {
		return []byte(cleaner.Text(string(text))), nil
	}
	f, err := Parse(saved)
	if err != nil {
		return nil, err
	}
	mark := document.Object{strippedField: true}
	for _, record := range f.Clean(cleaner) {
		clean = append(clean, document.Format(document.Merge(document.As[document.Object](record), mark))...)
	}
	return clean, nil
}
