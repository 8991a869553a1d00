package dataset

import (
	"crypto/rand"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"example.com/fpm/internal/blob"
	"example.com/fpm/internal/fault"
)

// Save writes files under dir by their names. It stages them all before it names any, so a failure leaves no part
// of a file, and it replaces a different file only if told to.
func Save(dir string, files []blob.File, overwrite bool) (err error) {
	var fresh []blob.File
	for _, file := range files {
		target := filepath.Join(dir, filepath.FromSlash(file.Name))
		existing, err := blob.FromFile(target)
		switch {
		case err == nil && existing.SHA256 == file.SHA256:
		case overwrite || errors.Is(err, fs.ErrNotExist):
			fresh = append(fresh, file)
		case err != nil:
			return cannotWrite(err)
		default:
			return fault.Refused.Errorf("%s exists and has other content", target).Hintf("choose another folder, or add --overwrite")
		}
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return cannotWrite(err)
	}
	root, err := os.OpenRoot(dir) // no link inside dir can lead a write out of it
	if err != nil {
		return cannotWrite(err)
	}
	defer root.Close()
	staged := make([]string, len(fresh))
	for i := 0; i < len(fresh) && err == nil; i++ {
		staged[i] = path.Join(path.Dir(fresh[i].Name), ".new-"+rand.Text())
		err = stage(root, staged[i], fresh[i].Blob)
	}
	for i := 0; i < len(fresh) && err == nil; i++ {
		err = root.Rename(staged[i], fresh[i].Name)
	}
	if err != nil {
		for _, name := range staged {
			_ = root.Remove(name)
		}
		return cannotWrite(err)
	}
	return nil
}

func stage(root *os.Root, name string, content *blob.Blob) error {
	if err := root.MkdirAll(path.Dir(name), 0o777); err != nil {
		return err
	}
	source, err := content.Open()
	if err != nil {
		return err
	}
	defer source.Close()
	file, err := root.Create(name)
	if err != nil {
		return err
	}
	_, err = io.Copy(file, source)
	return errors.Join(err, file.Sync(), file.Close())
}

func cannotWrite(err error) error {
	return fault.Refused.Errorf("cannot write the files: %v", err).Hintf("choose a folder that you can write to, and check the disk space")
}
