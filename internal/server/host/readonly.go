package host

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"

	"example.com/fpm/fault"
	"example.com/fpm/store/tiles"
)

func isWriteDenied(path string) bool {
	err := unix.Access(path, unix.W_OK)
	return errors.Is(err, fs.ErrPermission) || errors.Is(err, syscall.EROFS)
}

// isReadOnly reports whether permissions or a read-only mount keep this user from writing to an archive's folder.
func isReadOnly(dir string) bool {
	return isWriteDenied(dir) || isWriteDenied(filepath.Join(dir, headFile))
}

func readOnlyError(dir string) error {
	return fault.Refused.Errorf("the folder %s is read-only, so its archive can only be read", dir).
		Hintf("make the folder and its files writable, or give --archive a server that holds the archive")
}

// standIn makes a private, temporary folder from which a read-only one can be read, since JetStream and the projections
// write even when they only answer. The caller must refuse every change to the archive, which would be lost with it.
func (a *Archive) standIn(dir string) (string, error) {
	failed := func(cause error) error {
		return fault.Unavailable.Errorf("%s is read-only, and cannot be read through a temporary folder: %v", dir, cause).
			Hintf("check that you may read its files, and that TMPDIR has room; a public archive can be read with --tree")
	}
	copied, err := os.MkdirTemp("", "fpm-read-only-")
	if err != nil {
		return "", failed(err)
	}
	a.closers = append(a.closers, func() error { return os.RemoveAll(copied) })
	if err := fillStandIn(dir, copied); err != nil {
		return "", failed(err)
	}
	return copied, nil
}

func fillStandIn(dir, standIn string) error {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return err
	}
	needed := []string{
		clusterFile, headFile, logKeyFile, logKeyFile + ".next", projectionsFile, tiles.Folder, streamsFolder,
	}
	for _, name := range needed {
		source := filepath.Join(dir, name)
		if _, err := os.Stat(source); errors.Is(err, fs.ErrNotExist) {
			continue
		}
		unchanging := name == tiles.Folder || strings.HasPrefix(name, logKeyFile)
		if err := reproduce(source, filepath.Join(standIn, name), unchanging); err != nil {
			return err
		}
	}
	return nil
}

// reproduce copies a file or a folder. With unchanging, nothing there is written in place, and links take the place of
// the files. Only a file that cannot be written is ever linked, so no write can reach the original.
func reproduce(source, target string, unchanging bool) error {
	info, err := os.Stat(source)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return reproduceFolder(source, target, unchanging)
	}
	if !info.Mode().IsRegular() {
		return nil
	}
	if unchanging && isWriteDenied(source) {
		return os.Symlink(source, target)
	}
	return copyFile(source, target)
}

func reproduceFolder(source, target string, unchanging bool) error {
	entries, err := os.ReadDir(source)
	if err != nil {
		return err
	}
	if err := os.Mkdir(target, 0o700); err != nil {
		return err
	}
	// JetStream appends to a stream's last block alone.
	last := 0
	for _, entry := range entries {
		last = max(last, blockNumber(entry.Name()))
	}
	for _, entry := range entries {
		name := entry.Name()
		isFullBlock := blockNumber(name) > 0 && blockNumber(name) < last
		err := reproduce(filepath.Join(source, name), filepath.Join(target, name), unchanging || isFullBlock)
		if err != nil {
			return err
		}
	}
	return nil
}

// blockNumber is 0 for a file that is not a block of a stream.
func blockNumber(name string) int {
	digits, isBlock := strings.CutSuffix(name, ".blk")
	if !isBlock {
		return 0
	}
	number, _ := strconv.Atoi(digits)
	return number
}

func copyFile(source, target string) error {
	from, err := os.Open(source)
	if err != nil {
		return err
	}
	defer from.Close()
	to, err := os.OpenFile(target, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return err
	}
	_, err = io.Copy(to, from)
	return errors.Join(err, to.Close())
}
