package ledger_test

import (
	"fmt"
	"maps"
	"slices"

	"example.com/fpm/events"
	"example.com/fpm/policy/ledger"
)

// model is the lifecycle written plainly, with no indexes and no shared code.
type model struct {
	quorum int
	claims []*claim
	index  int64 // of the next event

	upgraded    bool
	grants      []*grant
	revoked     map[string]int64 // admins, with the index from which their keys are not trusted
	reconsiders bool             // the step is a revocation, a confirmation or the upgrade
}

type verdict struct {
	word   string // "reject", "serving" or "development"
	index  int64
	counts bool
}

type vote struct {
	successor *claim
	index     int64
}

// Table t has the measurements t/2 and the configuration t%2: each pair is one set of numbers under two labels.
type claim struct {
	table, sidecar int
	lab            string
	status         ledger.Status
	current        bool
	everReviewed   bool
	serving        bool
	verdicts       map[string]*verdict
	votes          map[string]vote
	ban            events.Ban
	badRows        events.RowList
	endedBy        string
	successor      *claim
}

var orgs = map[string]string{
	"lab-a": "a", "lab-b": "b", "colleague": "a", "r1": "r1", "r2": "r2", "r3": "r3", "r4": "r4",
	"admin": "admin", "deputy": "admin", "third": "admin",
}

func newClaim(lab string, table, sidecar int) *claim {
	return &claim{table: table, sidecar: sidecar, lab: lab, status: ledger.Submitted, verdicts: map[string]*verdict{}, votes: map[string]vote{}}
}

func (c *claim) tally() map[string]int {
	tally := map[string]int{}
	for _, v := range c.verdicts {
		if v.counts {
			tally[v.word]++
		}
	}
	return tally
}

func (c *claim) live() bool { return c.status != ledger.Withdrawn && c.status != ledger.Superseded }

func (m *model) any(match func(*claim) bool) bool { return slices.ContainsFunc(m.claims, match) }

func (m *model) banned(table int) bool {
	return m.any(func(c *claim) bool {
		return (c.ban == events.BanBytes && c.table == table) || (c.ban == events.BanMeasurements && c.table/2 == table/2)
	})
}

func (m *model) liveAndBanned() bool {
	return m.any(func(c *claim) bool { return c.live() && m.banned(c.table) })
}

func (m *model) takenByOthers(table int, lab string) bool {
	return m.any(func(c *claim) bool { return c.table == table && c.status == ledger.Reviewed && c.lab != lab })
}

func (m *model) promote(c *claim) {
	c.current = c.current || !m.any(func(other *claim) bool { return other.current && other.table%2 == c.table%2 })
}

// Each action reports whether it is allowed, and changes nothing if it is not.

func (m *model) submit(lab string, table, sidecar int) bool {
	if lab != "lab-a" && lab != "lab-b" {
		return false
	}
	if m.any(func(c *claim) bool { return c.live() && c.lab == lab && c.table == table && c.sidecar == sidecar }) {
		return true
	}
	if m.banned(table) || m.takenByOthers(table, lab) {
		return false
	}
	m.claims = append(m.claims, newClaim(lab, table, sidecar))
	return true
}

func (m *model) review(by string, c *claim, word string) bool {
	earlier := c.verdicts[by]
	switch {
	case !m.reviews(by) || !c.live() || orgs[by] == orgs[c.lab]:
		return false
	case earlier != nil && earlier.counts && earlier.word == word:
		return true
	case word == "reject" && c.status == ledger.Reviewed, word != "reject" && m.takenByOthers(c.table, c.lab):
		return false
	}
	c.verdicts[by] = &verdict{word, m.index, true}
	m.count(c)
	return true
}

func (m *model) count(c *claim) {
	tally := c.tally()
	c.serving = tally["serving"] >= m.quorum
	switch {
	case tally["reject"] > 0:
		c.status = ledger.Rejected
	case c.status == ledger.Reviewed:
	case tally["serving"]+tally["development"] >= m.quorum && !m.takenByOthers(c.table, c.lab):
		c.status, c.everReviewed = ledger.Reviewed, true
		m.promote(c)
	default:
		c.status = ledger.Submitted
	}
}

// unlessConflict makes a change, and takes it back if that leaves a live claim under a ban.
func (m *model) unlessConflict(claims []*claim, change func(*claim)) bool {
	var before []claim
	for _, c := range claims {
		before = append(before, *c)
		change(c)
	}
	conflict := m.liveAndBanned()
	for i := 0; conflict && i < len(claims); i++ {
		*claims[i] = before[i]
	}
	return !conflict
}

var strength = map[events.Ban]int{events.BanBytes: 1, events.BanMeasurements: 2}

func (m *model) overrules(by string, c *claim) bool { return m.reviews(by) && orgs[by] != orgs[c.lab] }

func (m *model) mayWithdrawAgain(by string, c *claim, ban events.Ban, rows events.RowList) bool {
	if c.status == ledger.Superseded {
		return m.upgraded && strength[ban] > strength[c.ban] && m.overrules(by, c)
	}
	if strength[ban] < strength[c.ban] {
		return false
	}
	if ban == c.ban && slices.Equal(rows, c.badRows) {
		return m.upgraded && ban == events.BanMeasurements && m.overrules(by, c) && orgs[c.endedBy] == orgs[c.lab]
	}
	freed := slices.ContainsFunc([]int64{1, 2, 3}, func(row int64) bool {
		return ban == c.ban && (c.badRows == nil || slices.Contains(c.badRows, row)) && rows != nil && !slices.Contains(rows, row)
	})
	return by == c.endedBy || m.overrules(by, c) || (m.upgraded && !freed)
}

func (m *model) withdraw(by string, claims []*claim, ban events.Ban, rows events.RowList) bool {
	for _, c := range claims {
		if !m.reviews(by) && (by != c.lab || (!c.everReviewed && ban != events.BanNone)) {
			return false
		}
		if !c.live() && !m.mayWithdrawAgain(by, c, ban, rows) {
			return false
		}
	}
	return m.unlessConflict(claims, func(c *claim) {
		if c.live() || m.overrules(by, c) {
			c.endedBy = by
		}
		c.status, c.current, c.ban, c.badRows = ledger.Withdrawn, false, ban, rows
	})
}

func (m *model) supersede(by string, old, successor *claim) bool {
	if !m.reviews(by) || old.successor != nil || successor.status != ledger.Reviewed || orgs[by] == orgs[successor.lab] ||
		(old.status == ledger.Reviewed && old.serving && !successor.serving) {
		return false
	}
	votes := maps.Clone(old.votes)
	if votes[by].successor == successor {
		return true
	}
	votes[by] = vote{successor, m.index}
	if len(slices.DeleteFunc(slices.Collect(maps.Values(votes)), func(v vote) bool { return v.successor != successor })) < m.quorum {
		old.votes = votes
		return true
	}
	done := m.unlessConflict([]*claim{old}, func(c *claim) {
		if c.live() {
			c.status, c.ban, c.endedBy = ledger.Superseded, events.BanNone, by
		}
		if c.table != successor.table && c.ban == events.BanNone {
			c.ban = events.BanBytes
		}
		c.current, c.successor, c.votes = false, successor, map[string]vote{}
	})
	if done {
		m.promote(successor)
	}
	return done
}

func (m *model) reinstate(by string, claims []*claim) bool {
	if by != "admin" || slices.ContainsFunc(claims, (*claim).live) || !m.unlessConflict(claims, func(c *claim) {
		*c = *newClaim(c.lab, c.table, c.sidecar)
	}) {
		return false
	}
	for _, other := range m.claims {
		maps.DeleteFunc(other.votes, func(_ string, v vote) bool { return slices.Contains(claims, v.successor) })
	}
	return true
}

// describe gives a line for each claim, then the two sets.
func (m *model) describe() (lines []string) {
	sets := map[int]string{}
	for _, c := range m.claims {
		lines = append(lines, fmt.Sprint(c.status, " current=", c.current, " serving=", c.status == ledger.Reviewed && c.serving,
			" successor=", slices.Index(m.claims, c.successor)+1, " ban=", c.ban, c.badRows, " by ", c.endedBy))
		if c.status == ledger.Reviewed {
			sets[c.table] = "REVIEWED"
		} else if c.ban == events.BanBytes || c.ban == events.BanMeasurements {
			sets[c.table] = "WITHDRAWN"
		}
	}
	return append(lines, fmt.Sprint(sets))
}
