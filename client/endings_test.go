package client

import (
	"fmt"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"example.com/fpm/digest"
	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/store/merkle"
)

func madeUpDigest(i int) digest.Digest { return digest.Of(fmt.Append(nil, "synthetic ", i)) }

func TestTooManyEndingsBecomeOneOfEverything(t *testing.T) {
	archive, fresh := madeUpDigest(-1), map[string]Ending{}
	for i := range maxEndings + 1 {
		fresh[madeUpDigest(i).String()] = Ending{Size: int64(i + 1)}
	}
	all := addEndings(nil, fresh, archive)
	if len(all) != 1 || all[archive.String()].Size != maxEndings+1 {
		t.Errorf("%d endings are left, and that of everything is %+v", len(all), all[archive.String()])
	}
}

func TestEndingsThatAreNotedAtOnceAreAllKept(t *testing.T) {
	memory := MemoryOf(t.TempDir(), madeUpDigest(-1))
	var commands sync.WaitGroup
	for i := 1; i <= 8; i++ {
		commands.Go(func() {
			synthetic.Must(0, memory.NoteProof(merkle.Checkpoint{Size: int64(i)}, madeUpDigest(i), "withdrawn"))
		})
	}
	commands.Wait()
	for i := range 9 {
		if ending := synthetic.Must(memory.LastEnding([]digest.Digest{madeUpDigest(i)})); ending.Size != int64(i) {
			t.Errorf("submission %d has the ending %+v", i, ending)
		}
	}
}

func TestADamagedJournalIsNotTakenForAnEmptyOne(t *testing.T) {
	memory := MemoryOf(t.TempDir(), madeUpDigest(-1))
	synthetic.Must(0, memory.Follow())
	synthetic.Must(0, os.WriteFile(filepath.Join(memory.dir, journalName), []byte("{"), 0o600))
	if _, err := memory.Seen(); !fault.Is(err, fault.Integrity) {
		t.Errorf("it gives %v", err)
	}
}
