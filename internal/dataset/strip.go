package dataset

import (
	"fmt"
	"path"
	"slices"

	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/runs"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/privacy"
	"example.com/fpm/store/blob"
)

// stripped returns cleaned copies of a run's files: the result, then the manifest and the rest of a bundle.
// A file of the rest that cannot be cleaned stays as it is, for admission to name.
func stripped(files []blob.File) ([]blob.File, error) {
	var cleaner privacy.Cleaner
	for _, file := range files {
		if saved, err := file.Bytes(document.MaxSize); err == nil {
			cleaner.Learn(saved)
		}
	}
	files = slices.Clone(files)
	saved, err := files[0].Bytes(document.MaxSize)
	if err != nil {
		return nil, err
	}
	result, err := runs.Strip(saved, &cleaner)
	if err != nil {
		return nil, err
	}
	files[0].Blob = blob.FromBytes(result)
	files[0].Name = cleanName(files[0].Name, 0, &cleaner)
	if len(files) == 1 {
		return files, nil
	}

	const manifestAt = 1
	digests := document.Object{files[0].Name: files[0].SHA256.String()}
	for i := manifestAt + 1; i < len(files); i++ {
		files[i].Blob = cleanContent(files[i].Blob, &cleaner)
		files[i].Name = cleanName(files[i].Name, i, &cleaner)
		digests[files[i].Name] = files[i].SHA256.String()
	}
	manifest, err := admission.ReadObject(files[manifestAt].Blob)
	if err != nil {
		return nil, err
	}
	cleaner.Value(manifest)
	manifest["files"] = digests
	files[manifestAt].Blob = blob.FromBytes(document.Format(manifest))
	return files, nil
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
