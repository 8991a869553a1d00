package access

import (
	"cmp"

	"golang.org/x/time/rate"

	"example.com/fpm/fault"
	"example.com/fpm/internal/wire"
)

// Limits bound what one member can use. Zero means the default.
type Limits struct {
	Rate    int   // requests each second
	Storage int64 // bytes
}

// The defaults.
const (
	DefaultRate    = 30_000
	DefaultStorage = 1 << 40
)

// What may be in progress, in requests and in bytes. A caller with next to nothing in progress is let in regardless,
// so that no flood shuts out a withdrawal.
const (
	ownRequests = 2048 // of one caller
	ownBytes    = 32 << 20
	allRequests = 4096 // of all together
	allBytes    = 96 << 20
	fewRequests = 2 // next to nothing
	fewBytes    = 16 << 10
)

// load is what a caller has in progress.
type load struct {
	requests, bytes int
	rate            *rate.Limiter
}

func (l *load) isIdle() bool { return l.requests == 0 && l.rate.Tokens() >= float64(l.rate.Burst()) }

// Enter counts a request until Leave, or refuses it at once.
func (g *Gate) Enter(who string, size int) error {
	g.mu.Lock()
	defer g.mu.Unlock()
	own := g.loadOf(who)
	isOverOwn := own.requests >= ownRequests || own.bytes+size > ownBytes
	isOverAll := g.total.requests >= allRequests || g.total.bytes+size > allBytes
	isFew := own.requests < fewRequests && size <= fewBytes
	if isOverOwn || (isOverAll && !isFew) {
		return wire.ErrBusy
	}
	if !own.rate.Allow() {
		return fault.Unavailable.Errorf("you have sent more than the limit of %d requests a second", own.rate.Burst()).
			Hintf("slow down, or ask the operator to raise --max-rate")
	}
	g.count(own, 1, size)
	return nil
}

// loadOf needs mu.
func (g *Gate) loadOf(who string) *load {
	if own := g.loads[who]; own != nil {
		return own
	}
	if g.loads == nil {
		g.loads = map[string]*load{}
	}
	perSecond := cmp.Or(g.Limits.Rate, DefaultRate)
	own := &load{rate: rate.NewLimiter(rate.Limit(perSecond), perSecond)}
	g.loads[who] = own
	return own
}

// Leave ends a request that Enter let in.
func (g *Gate) Leave(who string, size int) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.count(g.loads[who], -1, -size)
}

func (g *Gate) count(own *load, requests, bytes int) {
	own.requests += requests
	own.bytes += bytes
	g.total.requests += requests
	g.total.bytes += bytes
}

// MayStore refuses bytes that would take a member past the limit.
func (g *Gate) MayStore(member string, stored, more int64) error {
	limit := cmp.Or(g.Limits.Storage, DefaultStorage)
	if more > 0 && stored+more > limit {
		return fault.Refused.
			Errorf("%s has stored %d bytes, and %d more would pass the limit of %d for one member", member, stored, more, limit).
			Hintf("send less, or ask the operator to raise --max-storage")
	}
	return nil
}
