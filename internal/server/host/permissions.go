package host

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"example.com/fpm/fault"
	"example.com/fpm/store/tiles"
)

// The permissions of everyone but the owner.
const (
	othersAll  fs.FileMode = 0o077
	othersPass fs.FileMode = 0o011 // through a folder, to a name that they know
)

func closedError(dir string) error {
	return fault.Refused.Errorf("the folder %s is closed to this user", dir).
		Hintf("give --archive the address of the archive's server, nats://HOST:PORT, and --key a member's key")
}

// closeForLogKey refuses a folder that other users could still reach, and so move the log key out of.
func closeForLogKey(dir string) error {
	err := tiles.KeepOthersOut(dir)
	if fault.Is(err, fault.Refused) {
		return fault.Refused.Errorf("an archive's folder holds its log key, and %s cannot be closed to other users", dir).
			Hintf("use a folder that you own, such as a new one inside it, on a file system that keeps permissions")
	}
	return err
}

// setAccess makes the permissions follow who may read the archive. Only the public tree can be open to other users.
func setAccess(dir string, isPublic bool) error {
	public := tiles.Dir{Path: filepath.Join(dir, tiles.Folder)}
	if isPublic {
		return errors.Join(public.SetAccess(true), openWayToPublic(dir))
	}
	_ = tiles.KeepOthersOut(dir) // an older archive may lie in root's mount point, and still has to open
	return public.SetAccess(false)
}

// openWayToPublic lets other users pass through the folder, once all in it but the public tree is closed to them.
func openWayToPublic(dir string) error {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if entry.Name() == tiles.Folder {
			continue
		}
		if err := tiles.CloseEntry(filepath.Join(dir, entry.Name())); err != nil {
			return errors.Join(err, tiles.KeepOthersOut(dir))
		}
	}
	info, err := os.Stat(dir)
	if err != nil || info.Mode()&othersAll == othersPass {
		return err
	}
	err = os.Chmod(dir, info.Mode()&^othersAll|othersPass)
	if errors.Is(err, fs.ErrPermission) {
		return nil // whoever owns the folder decides who enters it
	}
	return err
}
