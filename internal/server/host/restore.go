package host

import (
	"context"
	"os"
	"path/filepath"

	"example.com/fpm/internal/server/sequencer"
	"example.com/fpm/internal/server/storage"
	"example.com/fpm/signing"
	"example.com/fpm/store/tiles"
)

// Restore makes a working archive in a new folder. fill writes its public tree, from which the streams are made,
// unless it joins a cluster that has them. Without a log key it can only be read.
func Restore(ctx context.Context, dir string, logKey *signing.Key, options Options, fill func(tiles.Dir) error) error {
	if err := claimFolder(dir); err != nil {
		return err
	}
	if isStarted(dir) {
		return storage.ErrExists
	}
	public := tiles.Dir{Path: filepath.Join(dir, tiles.Folder), Scratch: filepath.Join(dir, scratchFolder)}
	if err := os.MkdirAll(public.Scratch, 0o700); err != nil {
		return err
	}
	if err := dropEmptyStreams(dir); err != nil {
		return err
	}
	if err := fill(public); err != nil {
		return err
	}
	if logKey != nil {
		if err := sequencer.WriteLogKey(filepath.Join(dir, logKeyFile), logKey); err != nil {
			return err
		}
	}
	options.restoring = true
	archive, err := Open(ctx, dir, options)
	if err != nil {
		return err
	}
	return archive.Close()
}
