package client

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/go-json-experiment/json"
	"github.com/gofrs/flock"

	"example.com/fpm/digest"
	"example.com/fpm/fault"
	"example.com/fpm/internal/durable"
	"example.com/fpm/projections"
	"example.com/fpm/store/merkle"
)

// Names in an archive's folder of the home. The archive itself and each public tree have a saved checkpoint and a replay.
const (
	checkpointName = "checkpoint"
	replayName     = "verified.db"
	treesName      = "trees"
	journalName    = "journal.json"
)

// Memory is what a home has verified of one archive, from every source: the archive, its trees, proofs and receipts.
// It needs no connection.
type Memory struct {
	archive digest.Digest
	dir     string
}

// MemoryOf finds an archive in a home. It writes nothing.
func MemoryOf(home string, archive digest.Digest) Memory {
	return Memory{archive: archive, dir: filepath.Join(home, "archives", archive.String())}
}

// Memory is what this client's home has verified of its archive.
func (c *Client) Memory() Memory { return MemoryOf(c.options.Home, c.ID) }

// journal is the part of the memory that belongs to no one source. A replay may be thrown away at any time, so the
// journal also says how much is then missing.
type journal struct {
	Replayed   string `json:"replayed,omitzero"`    // the checkpoint of the longest replay
	ReplayedIn string `json:"replayed_in,omitzero"` // that replay's folder, within the memory's
	Proved     string `json:"proved,omitzero"`      // the newest checkpoint of a proof that had bad news
	Follows    bool   `json:"follows,omitzero"`     // see Memory.Follow
	// Unrecorded is how far the home may have replayed before it had a journal.
	Unrecorded int64 `json:"unrecorded,omitzero"`
	// Endings are kept by the digest of what they concern. The archive's id stands for everything in it.
	Endings map[string]Ending `json:"endings,omitempty"`
}

func damagedState(file string) error {
	return fault.Integrity.Errorf("this client's file %s is damaged", file).
		Hintf("restore it, or delete it to forget what it recorded")
}

func (m Memory) readJournal() (journal, error) {
	var j journal
	file := filepath.Join(m.dir, journalName)
	saved, err := os.ReadFile(file)
	if errors.Is(err, fs.ErrNotExist) {
		return j, nil
	}
	if err != nil {
		return j, homeError(err)
	}
	if json.Unmarshal(saved, &j) != nil {
		return j, damagedState(file)
	}
	return j, nil
}

// editJournal saves the journal if edit reports a change. Other commands wait meanwhile, so no change is lost.
func (m Memory) editJournal(edit func(*journal) bool) error {
	if err := os.MkdirAll(m.dir, 0o700); err != nil {
		return homeError(err)
	}
	file := filepath.Join(m.dir, journalName)
	lock := flock.New(file + ".lock")
	if err := lock.Lock(); err != nil {
		return homeError(err)
	}
	defer lock.Close()
	j, err := m.readJournal()
	if err != nil {
		return err
	}
	if !edit(&j) {
		return nil
	}
	saved, err := json.Marshal(j, json.Deterministic(true))
	if err != nil {
		return err
	}
	return homeError(durable.Replace(file, saved, 0o600))
}

// claimed reads a checkpoint of the journal. It is the zero Checkpoint if there is none.
func claimed(note string) merkle.Checkpoint {
	checkpoint, _ := merkle.Claimed([]byte(note))
	return checkpoint
}

// noteReplay records that the replay in a folder has reached a checkpoint, unless another is longer.
func (m Memory) noteReplay(dir string, head merkle.Checkpoint) error {
	within, err := filepath.Rel(m.dir, dir)
	if err != nil {
		return homeError(err)
	}
	unrecorded, err := m.unrecorded()
	if err != nil {
		return err
	}
	return m.editJournal(func(j *journal) bool {
		if j.Replayed == "" {
			j.Unrecorded = unrecorded
		}
		longest := claimed(j.Replayed).Size
		if head.Size < longest || (head.Size == longest && j.ReplayedIn == within) {
			return false
		}
		j.Replayed, j.ReplayedIn = string(head.Note), within
		return true
	})
}

// sighting is a checkpoint that the home has verified, with the file that keeps it.
type sighting struct {
	merkle.Checkpoint
	file string
}

// savedCheckpoints returns that of the archive itself, and that of each public tree.
func (m Memory) savedCheckpoints() ([]sighting, error) {
	trees, err := os.ReadDir(filepath.Join(m.dir, treesName))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, homeError(err)
	}
	files := []string{filepath.Join(m.dir, checkpointName)}
	for _, tree := range trees {
		if tree.IsDir() {
			files = append(files, filepath.Join(m.dir, treesName, tree.Name(), checkpointName))
		}
	}
	var saved []sighting
	for _, file := range files {
		note, err := os.ReadFile(file)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err != nil {
			return nil, homeError(err)
		}
		checkpoint, err := merkle.Claimed(note)
		if err != nil {
			return nil, damagedState(file)
		}
		saved = append(saved, sighting{Checkpoint: checkpoint, file: file})
	}
	return saved, nil
}

// sightings returns every checkpoint that the home keeps.
func (m Memory) sightings() ([]sighting, error) {
	all, err := m.savedCheckpoints()
	if err != nil {
		return nil, err
	}
	j, err := m.readJournal()
	if err != nil {
		return nil, err
	}
	for _, note := range []string{j.Replayed, j.Proved} {
		if note != "" {
			all = append(all, sighting{Checkpoint: claimed(note), file: filepath.Join(m.dir, journalName)})
		}
	}
	return all, nil
}

// Seen is the largest size at which the home has seen the log, or 0.
func (m Memory) Seen() (int64, error) {
	all, err := m.sightings()
	var size int64
	for _, seen := range all {
		size = max(size, seen.Size)
	}
	return size, err
}

// Replayed is the size of the longest replay that the home has made, whether or not Recall still finds it.
func (m Memory) Replayed() (int64, error) {
	j, err := m.readJournal()
	if err != nil {
		return 0, err
	}
	if j.Replayed == "" {
		return m.unrecorded()
	}
	return max(claimed(j.Replayed).Size, j.Unrecorded), nil
}

// unrecorded is how far the replays may have gone if no journal records them: as far as the checkpoints beside them.
func (m Memory) unrecorded() (int64, error) {
	saved, err := m.savedCheckpoints()
	var size int64
	for _, checkpoint := range saved {
		if _, err := os.Stat(filepath.Join(filepath.Dir(checkpoint.file), replayName)); err == nil {
			size = max(size, checkpoint.Size)
		}
	}
	return size, err
}

// Recall lets read look at the longest replay that the home has made. It reports false if there is none, or if that
// has been damaged or thrown away.
func (m Memory) Recall(read func(*projections.State) error) (bool, error) {
	return m.withLongestReplay(func(v *Verified) error { return v.View(read) })
}
