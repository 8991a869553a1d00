package access

import (
	"fmt"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"example.com/fpm/digest"
	"example.com/fpm/policy/ledger"
)

func TestAFloodIsPushedBackAndShutsNobodyOut(t *testing.T) {
	g := &Gate{}
	taken := 0
	for flooder := range 10 {
		for g.Enter(fmt.Sprint(flooder), 1<<20) == nil {
			taken++
		}
	}
	if err := g.Enter("reviewer", 2000); err != nil || taken != allBytes>>20 {
		t.Errorf("%v, after %d MiB of a flood", err, taken)
	}
	slow := &Gate{Limits: Limits{Rate: 1}}
	first, second, other := slow.Enter("a", 1), slow.Enter("a", 1), slow.Enter("b", 1)
	if first != nil || second == nil || other != nil {
		t.Errorf("at one request a second, the first gives %v, the second %v, and another caller's %v", first, second, other)
	}
}

func TestOneCallerNeverHasTheWholePool(t *testing.T) {
	var group sync.WaitGroup
	pool, release := NewPool(4, &group), make(chan struct{})
	var done atomic.Int64
	for range 100 {
		pool.Go("flooder", func() { <-release; done.Add(1) })
	}
	pool.Go("reviewer", func() { close(release) })
	group.Wait()
	if done.Load() != 100 {
		t.Errorf("%d jobs ran", done.Load())
	}
}

func TestTicketsExpire(t *testing.T) {
	g, seal, key := &Gate{}, TicketSecret("secret"), digest.Of(nil)
	g.SetRoster(&Roster{Keys: map[digest.Digest]ledger.Member{key: {Name: "lab"}}})
	for ticket, want := range map[string]bool{
		seal.Ticket(ForLink, key, time.Now()): true, seal.Ticket(ForLink, key, time.Now().Add(-6*time.Minute)): false,
		seal.Ticket(ForVisit, key, time.Now()): false, TicketSecret("other").Ticket(ForLink, key, time.Now()): false, "": false,
	} {
		if _, _, ok := g.Redeem(seal, ForLink, ticket); ok != want {
			t.Errorf("%q: %v", ticket, ok)
		}
	}
}
