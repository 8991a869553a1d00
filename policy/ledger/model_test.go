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
	quorum    int
	reviewers map[string]bool
	claims    []*claim
}

// Table t has the measurements t/2 and the configuration t%2: each pair is one set of numbers under two labels.
type claim struct {
	table, sidecar int
	lab            string
	status         ledger.Status
	current        bool
	everReviewed   bool
	serving        bool
	verdicts       map[string]string // "reject", "serving" or "development"
	votes          map[string]*claim
	ban            events.Ban
	successor      *claim
}

var orgs = map[string]string{"lab-a": "a", "lab-b": "b", "colleague": "a", "r1": "r1", "r2": "r2", "admin": "admin"}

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
	m.claims = append(m.claims, &claim{table: table, sidecar: sidecar, lab: lab, status: ledger.Submitted, verdicts: map[string]string{}, votes: map[string]*claim{}})
	return true
}

func (m *model) review(by string, c *claim, verdict string) bool {
	switch {
	case !m.reviewers[by] || !c.live() || orgs[by] == orgs[c.lab]:
		return false
	case c.verdicts[by] == verdict:
		return true
	case verdict == "reject" && c.status == ledger.Reviewed, verdict != "reject" && m.takenByOthers(c.table, c.lab):
		return false
	}
	c.verdicts[by] = verdict
	m.count(c)
	return true
}

func (m *model) count(c *claim) {
	tally := map[string]int{}
	for _, verdict := range c.verdicts {
		tally[verdict]++
	}
	c.serving = tally["serving"] >= m.quorum
	switch {
	case tally["reject"] > 0:
		c.status = ledger.Rejected
	case c.status == ledger.Reviewed:
	case len(c.verdicts) >= m.quorum && !m.takenByOthers(c.table, c.lab):
		c.status, c.everReviewed = ledger.Reviewed, true
		m.promote(c)
	default:
		c.status = ledger.Submitted
	}
}

func (m *model) setReviewer(name string, reviews bool) {
	m.reviewers[name] = reviews
	for _, c := range m.claims {
		if !reviews && c.live() && c.verdicts[name] == "reject" {
			delete(c.verdicts, name)
			m.count(c)
		}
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

func (m *model) withdraw(by string, claims []*claim, ban events.Ban) bool {
	strength := map[events.Ban]int{events.BanBytes: 1, events.BanMeasurements: 2}
	for _, c := range claims {
		if !m.reviewers[by] && (by != c.lab || (!c.everReviewed && ban != events.BanNone)) {
			return false
		}
		if c.status == ledger.Superseded || (c.status == ledger.Withdrawn && strength[ban] <= strength[c.ban]) {
			return false
		}
	}
	return m.unlessConflict(claims, func(c *claim) { c.status, c.current, c.ban = ledger.Withdrawn, false, ban })
}

func (m *model) supersede(by string, old, successor *claim) bool {
	if !m.reviewers[by] || old.successor != nil || successor.status != ledger.Reviewed || orgs[by] == orgs[successor.lab] ||
		(old.status == ledger.Reviewed && old.serving && !successor.serving) {
		return false
	}
	votes := maps.Clone(old.votes)
	votes[by] = successor
	if len(slices.DeleteFunc(slices.Collect(maps.Values(votes)), func(c *claim) bool { return c != successor })) < m.quorum {
		old.votes = votes
		return true
	}
	done := m.unlessConflict([]*claim{old}, func(c *claim) {
		if c.live() {
			c.status, c.ban = ledger.Superseded, events.BanNone
		}
		if c.table != successor.table && c.ban == events.BanNone {
			c.ban = events.BanBytes
		}
		c.current, c.successor, c.votes = false, successor, map[string]*claim{}
	})
	if done {
		m.promote(successor)
	}
	return done
}

func (m *model) reinstate(by string, claims []*claim) bool {
	if by != "admin" || slices.ContainsFunc(claims, (*claim).live) || !m.unlessConflict(claims, func(c *claim) {
		*c = claim{table: c.table, sidecar: c.sidecar, lab: c.lab, status: ledger.Submitted, verdicts: map[string]string{}, votes: map[string]*claim{}}
	}) {
		return false
	}
	for _, other := range m.claims {
		maps.DeleteFunc(other.votes, func(_ string, c *claim) bool { return slices.Contains(claims, c) })
	}
	return true
}

// describe gives a line for each claim, then the two sets.
func (m *model) describe() (lines []string) {
	sets := map[int]string{}
	for _, c := range m.claims {
		lines = append(lines, fmt.Sprint(c.status, " current=", c.current, " serving=", c.status == ledger.Reviewed && c.serving,
			" successor=", slices.Index(m.claims, c.successor)+1))
		if c.status == ledger.Reviewed {
			sets[c.table] = "REVIEWED"
		} else if c.ban == events.BanBytes || c.ban == events.BanMeasurements {
			sets[c.table] = "WITHDRAWN"
		}
	}
	return append(lines, fmt.Sprint(sets))
}
