package host

import (
	"bytes"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/durable"
	"example.com/fpm/internal/server/sequencer"
	"example.com/fpm/internal/server/storage"
	"example.com/fpm/store/merkle"
)

// The entries of an archive's folder. docs/format.md describes them.
const (
	formatFile      = "format"
	clusterFile     = "cluster.json"
	uploadsFolder   = "uploads"
	lockFile        = "lock"
	logKeyFile      = "log.key"
	headFile        = "head"
	projectionsFile = "projections.db"
	scratchFolder   = "scratch"
	serverFile      = "server"
	streamsFolder   = "jetstream"

	formatLine = "fpm archive 1"
)

func notAnArchive(dir string) error {
	return fault.Refused.Errorf("%s is not an fpm archive", dir).
		Hintf(`check --archive, or start one there with "fpm init --name ADMIN"`)
}

func checkFormat(dir string) error {
	content, err := os.ReadFile(filepath.Join(dir, formatFile))
	line := strings.TrimSpace(string(content))
	switch {
	case errors.Is(err, fs.ErrNotExist) || errors.Is(err, syscall.ENOTDIR):
		return notAnArchive(dir)
	case errors.Is(err, fs.ErrPermission):
		return closedError(dir)
	case err != nil:
		return fault.Unavailable.Errorf("%v", err).Hintf("check the folder's permissions")
	case line != formatLine:
		return fault.Refused.Errorf("%s has the format %.40q, and this fpm reads %q", dir, line, formatLine).
			Hintf("upgrade fpm")
	}
	return nil
}

// claimFolder marks a new or empty folder as an archive, and closes it. It leaves an archive that has events as it is.
func claimFolder(dir string) error {
	_, err := os.Lstat(dir)
	isNew := errors.Is(err, fs.ErrNotExist)
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return unwritableError(err)
	}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return unwritableError(err)
	}
	for _, entry := range entries {
		if name := entry.Name(); !strings.HasPrefix(name, ".") && name != "lost+found" {
			return claimAgain(dir, name)
		}
	}
	if err := closeForLogKey(dir); err != nil {
		if isNew {
			_ = os.Remove(dir)
		}
		return err
	}
	if err := durable.Replace(filepath.Join(dir, formatFile), []byte(formatLine+"\n"), 0o644); err != nil {
		return unwritableError(err)
	}
	return errors.Join(setAccess(dir, false), durable.SyncDir(filepath.Dir(dir)))
}

// claimAgain takes a folder that holds an entry only if it is marked already, as an interrupted init leaves it.
func claimAgain(dir, entry string) error {
	if _, err := os.Stat(filepath.Join(dir, formatFile)); err != nil {
		return fault.Refused.Errorf("%s is not empty: it holds %s", dir, entry).
			Hintf("give --archive a new or empty folder")
	}
	if err := checkFormat(dir); err != nil || isStarted(dir) {
		return err
	}
	return closeForLogKey(dir)
}

func unwritableError(cause error) error {
	return fault.Refused.Errorf("%v", cause).Hintf("give --archive a folder that you can write to")
}

// isStarted reports whether the folder's log has ever had an event.
func isStarted(dir string) bool {
	head, err := os.Stat(filepath.Join(dir, headFile))
	return err == nil && head.Size() > 0
}

// prepareGenesis uses the log key again that an interrupted init left.
func prepareGenesis(dir string, seal func(events.PublicKey) ([]byte, error)) ([]byte, error) {
	if isStarted(dir) {
		return nil, storage.ErrExists
	}
	if err := dropEmptyStreams(dir); err != nil {
		return nil, err
	}
	key, err := sequencer.MakeLogKey(filepath.Join(dir, logKeyFile))
	if err != nil {
		return nil, err
	}
	return seal(key.Public())
}

// syncStreamFolders makes the streams' folders survive a power cut, which JetStream leaves to the file system.
func syncStreamFolders(dir string) error {
	return filepath.WalkDir(filepath.Join(dir, streamsFolder), func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.IsDir() {
			return err
		}
		return durable.SyncDir(path)
	})
}

// dropEmptyStreams clears what an interrupted init left. JetStream would take up a half-made stream's folder without
// mending it, and then not find that stream at the next start.
func dropEmptyStreams(dir string) error {
	streams := filepath.Join(dir, streamsFolder)
	hasMessages := false
	err := filepath.WalkDir(streams, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || filepath.Ext(path) != ".blk" {
			return err
		}
		if info, err := entry.Info(); err != nil || info.Size() > 0 {
			hasMessages = true
		}
		return nil
	})
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	if err != nil || hasMessages {
		return err
	}
	return os.RemoveAll(streams)
}

// Size is the number of events that a folder has acknowledged, unverified, or 0 if that cannot be told without opening it.
func Size(dir string) int64 {
	note, _ := os.ReadFile(filepath.Join(dir, headFile))
	head, _ := merkle.Claimed(bytes.TrimRight(note, "\x00"))
	return head.Size
}
