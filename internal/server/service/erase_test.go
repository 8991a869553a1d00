package service_test

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"
	"testing"

	"example.com/fpm/client/audit"
	"example.com/fpm/digest"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
)

func filesHolding(dir string, content []byte) (paths []string) {
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if data, _ := os.ReadFile(path); bytes.Contains(data, content) {
			paths = append(paths, path)
		}
		return nil
	})
	return paths
}

// Tables with the same evidence, and others that share their messages, arrive while that evidence is redacted.
func TestAnErasureHoldsAgainstSubmissionsInFlight(t *testing.T) {
	f := serve(t)
	admin := f.Connect("admin")
	for round := range uint64(4) {
		secret := fmt.Append(nil, "synthetic secret number ", round)
		table := func(i uint64) synthetic.Table { return synthetic.Table{Seed: 100*round + i} }
		synthetic.Must(fpmtest.Submit(ctx, f.lab, table(0).WithEvidence(secret)))
		var senders sync.WaitGroup
		for i := range uint64(10) {
			senders.Go(func() { _, _ = fpmtest.Submit(ctx, f.lab, table(1+i).WithEvidence(secret)) })
			senders.Go(func() {
				if _, err := fpmtest.Submit(ctx, f.lab, table(50+i).Files()); err != nil {
					t.Errorf("a table without the file failed: %v", err)
				}
			})
		}
		synthetic.Must(admin.Admin.Redact(ctx, []digest.Digest{digest.Of(secret)}, "secret"))
		left := filesHolding(f.Dir, secret)
		senders.Wait()
		if left = append(left, filesHolding(f.Dir, secret)...); left != nil {
			t.Errorf("round %d: the bytes are in %v", round, left)
		}
	}
	synthetic.Must(0, os.RemoveAll(filepath.Join(f.Dir, "public", "objects")))
	synthetic.Must(f.reviewer.Refresh(ctx))
	synthetic.Must(audit.Run(ctx, f.reviewer, audit.Options{Deep: true}))
}

func TestAClientDropsItsCutDownloadOfARedactedFile(t *testing.T) {
	f := serve(t)
	secret := []byte("a synthetic secret")
	synthetic.Must(fpmtest.Submit(ctx, f.lab, synthetic.Table{}.WithEvidence(secret)))
	downloads := filepath.Join(f.Options("lab-b").Home, "downloads")
	synthetic.Must(0, os.MkdirAll(downloads, 0o700))
	synthetic.Must(0, os.WriteFile(filepath.Join(downloads, digest.Of(secret).String()), secret[:10], 0o600))
	synthetic.Must(f.Connect("admin").Admin.Redact(ctx, []digest.Digest{digest.Of(secret)}, "secret"))

	synthetic.Must(0, f.Connect("lab-b").Close(ctx))
	if left := filesHolding(downloads, secret[:10]); left != nil {
		t.Errorf("after its next command, the client still has %v", left)
	}
}
