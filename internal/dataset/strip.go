package dataset

import (
	"fmt"
	"path"

	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/runs"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/privacy"
	"example.com/fpm/store/blob"
)

// stripped returns cleaned copies of the files. Evidence that cannot be cleaned stays as it is, for admission to name.
func (b bundle) stripped() (bundle, error) {
	var cleaner privacy.Cleaner
	for _, file := range b.files() {
		if saved, err := file.Bytes(document.MaxSize); err == nil {
			cleaner.Learn(saved)
		}
	}
	saved, err := b.result.Bytes(document.MaxSize)
	if err != nil {
		return bundle{}, err
	}
	result, err := runs.Strip(saved, &cleaner)
	if err != nil {
		return bundle{}, err
	}
	clean := bundle{result: b.result}
	clean.result.Blob = blob.FromBytes(result)
	clean.result.Name = cleanName(b.result.Name, 0, &cleaner)
	if b.manifest == nil {
		return clean, nil
	}

	const firstEvidence = 2 // its number in the bundle, after the result and the manifest
	digests := document.Object{clean.result.Name: clean.result.SHA256.String()}
	for i, file := range b.evidence {
		file.Blob = cleanContent(file.Blob, &cleaner)
		file.Name = cleanName(file.Name, firstEvidence+i, &cleaner)
		digests[file.Name] = file.SHA256.String()
		clean.evidence = append(clean.evidence, file)
	}
	manifest, err := admission.ReadObject(b.manifest.Blob)
	if err != nil {
		return bundle{}, err
	}
	cleaner.Value(manifest)
	manifest["files"] = digests
	clean.manifest = &blob.File{Blob: blob.FromBytes(document.Format(manifest)), Name: b.manifest.Name, Role: b.manifest.Role}
	return clean, nil
}

func cleanContent(content *blob.Blob, cleaner *privacy.Cleaner) *blob.Blob {
	saved, err := content.Bytes(document.MaxSize)
	if err != nil {
		return content
	}
	if clean, ok := cleaner.File(saved); ok {
		return blob.FromBytes(clean)
	}
	return content
}

// cleanName replaces a private name by the file's number, which keeps the names apart.
func cleanName(name string, number int, cleaner *privacy.Cleaner) string {
	const longestExtension = len(".jsonl")
	if cleaner.Text(name) == name {
		return name
	}
	clean := fmt.Sprint("file-", number)
	if extension := path.Ext(name); len(extension) <= longestExtension {
		clean += extension
	}
	return clean
}
