package conformance

import (
	"context"
	"fmt"
	"sync"

	"github.com/go-json-experiment/json"

	"example.com/fpm/client"
	"example.com/fpm/client/audit"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
)

// history is every acknowledgement and checkpoint that clients got while things failed.
type history struct {
	mu         sync.Mutex
	receipts   map[int64]digest.Digest
	roots      map[int64]digest.Digest
	submitted  []digest.Digest // tables
	withdrawn  []digest.Digest // submissions
	violations []string
}

func (h *history) violate(format string, args ...any) {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.violations = append(h.violations, fmt.Sprintf(format, args...))
}

// note reports whether a request was acknowledged. A failure is fine, unless it says that the log is not sound.
func (h *history) note(c *client.Client, receipt client.Receipt, err error) bool {
	if fault.Is(err, fault.Integrity) {
		h.violate("a client was told: %v", err)
	}
	checkpoint := c.Checkpoint()
	h.mu.Lock()
	defer h.mu.Unlock()
	once := func(what string, seen map[int64]digest.Digest, at int64, value digest.Digest) {
		if earlier, known := seen[at]; known && earlier != value {
			h.violations = append(h.violations, fmt.Sprintf("two %s at %d", what, at))
		}
		seen[at] = value
	}
	if once("checkpoints", h.roots, checkpoint.Size, checkpoint.Root); err == nil {
		once("events", h.receipts, receipt.Index, receipt.Event)
	}
	return err == nil
}

func (h *history) size() int {
	h.mu.Lock()
	defer h.mu.Unlock()
	return len(h.receipts)
}

// race submits a table, and then sends its approval and its withdrawal to two servers at once.
func (h *history) race(ctx context.Context, seed uint64, lab, approver, withdrawer *client.Client) {
	files := synthetic.Table{Seed: seed, Rows: 12}.Files()
	receipt, err := fpmtest.Submit(ctx, lab, files)
	if !h.note(lab, receipt, err) {
		return
	}
	h.mu.Lock()
	h.submitted = append(h.submitted, files[0].SHA256)
	h.mu.Unlock()
	var both sync.WaitGroup
	for _, c := range []*client.Client{approver, withdrawer} {
		both.Go(func() {
			var view *catalog.Submission
			var verdict client.Receipt
			head, err := c.Refresh(ctx)
			if err == nil {
				view, err = c.Catalog.Show(ctx, receipt.Event)
			}
			switch {
			case fault.Is(err, fault.Refused) && head.Size > receipt.Index:
				h.violate("a server does not have the acknowledged event %d: %v", receipt.Index, err)
			case err == nil && c == approver:
				verdict, err = c.Review(ctx, view, events.Review{Approve: true}, nil)
			case err == nil:
				verdict, err = c.Lifecycle.Withdraw(ctx, []*catalog.Submission{view}, events.Withdraw{Ban: events.BanBytes, Reason: "synthetic race"})
			}
			if h.note(c, verdict, err) && c == withdrawer {
				h.mu.Lock()
				h.withdrawn = append(h.withdrawn, receipt.Event)
				h.mu.Unlock()
			}
		})
	}
	both.Wait()
}

// check holds each server to the history, and to a deep audit.
func (h *history) check(ctx context.Context, cluster *fpmtest.Cluster) {
	answers := map[string]bool{}
	for i, listen := range cluster.Listens {
		options := cluster.Options(fmt.Sprint("auditor-", i))
		urls := fpmtest.URLs(listen)
		options.Signer = cluster.Keys["reviewer-3"]
		c, err := fpmtest.OpenAt(ctx, urls, options)
		var views []*catalog.Submission
		if err == nil {
			_, err = audit.Run(ctx, c, audit.Options{Deep: true})
		}
		if err == nil {
			err = c.Replay(ctx, false, func(v *client.Verified) error { return v.View(h.checkLog) })
		}
		if err == nil {
			views, err = c.Catalog.Select(ctx, catalog.Query{})
		}
		if err != nil {
			h.violate("server %d: %v", i, err)
		}
		answers[string(synthetic.Must(json.Marshal(views)))] = true
	}
	if len(answers) != 1 {
		h.violate("the servers give %d different catalogs", len(answers))
	}
}

func (h *history) checkLog(state *projections.State) error {
	for index, event := range h.receipts {
		if at, found := state.IndexOf(event); !found || at != index {
			h.violate("the acknowledged event %d is lost", index)
		}
	}
	for size, root := range h.roots {
		if had, _ := state.Root(size); had != root {
			h.violate("the checkpoint of size %d is not the log's", size)
		}
	}
	for _, table := range h.submitted {
		if claims := len(state.WithTable(table)); claims != 1 {
			h.violate("table %s is there %d times", table, claims)
		}
	}
	for _, id := range h.withdrawn {
		if n, found := state.NumberOf(id); !found || state.Submission(n).Standing.Status != ledger.Withdrawn {
			h.violate("submission %s is not withdrawn", id)
		}
	}
	return nil
}
