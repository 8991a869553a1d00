package ledger_test

import (
	"maps"
	"slices"

	"example.com/fpm/events"
	"example.com/fpm/policy/ledger"
)

// grant gives a member one role in place of the last.
type grant struct {
	index     int64
	by, name  string
	role      events.Role
	confirmed bool
}

// counts asks afresh, each time, by what right a grant was made. "admin" is never doubted.
func (m *model) counts(g *grant) bool {
	if !m.upgraded || g.confirmed || g.by == "admin" {
		return true
	}
	from, revoked := m.revoked[g.by]
	return m.roleAt(g.by, g.index) == events.Admin && (!revoked || g.index < from)
}

func (m *model) roleAt(name string, index int64) (role events.Role) {
	for _, g := range m.grants {
		if g.name == name && g.index < index && m.counts(g) {
			role = g.role
		}
	}
	return role
}

func (m *model) reviews(name string) bool { return m.roleAt(name, m.index+1) == events.Reviewer }

func (m *model) setRole(by, name string, role events.Role) bool {
	_, revoked := m.revoked[by]
	if by != "admin" && (revoked || m.roleAt(by, m.index) != events.Admin) {
		return false
	}
	if m.roleAt(name, m.index) != role {
		m.grants = append(m.grants, &grant{index: m.index, by: by, name: name, role: role})
		m.recount()
	}
	return true
}

func (m *model) revoke(name string, from int64) {
	if earlier, revoked := m.revoked[name]; !revoked || from < earlier {
		m.revoked[name] = from
		m.recount()
	}
}

func (m *model) upgrade() {
	m.upgraded = true
	m.recount()
}

func (m *model) confirm(g *grant) bool {
	if !m.upgraded || (m.counts(g) && !g.confirmed) {
		return false
	}
	g.confirmed = true
	m.recount()
	return true
}

func (m *model) verdictCounts(c *claim, by string, v *verdict) bool {
	if m.roleAt(by, v.index) != events.Reviewer {
		return false
	}
	if v.word != "reject" || (!c.live() && v.counts) {
		return true
	}
	return !slices.ContainsFunc(m.grants, func(g *grant) bool {
		return g.name == by && g.index > v.index && g.role != events.Reviewer && m.counts(g)
	})
}

// recount follows a change in who was a reviewer when.
func (m *model) recount() {
	var changed []*claim
	for _, c := range m.claims {
		maps.DeleteFunc(c.votes, func(by string, v vote) bool { return m.roleAt(by, v.index) != events.Reviewer })
		differs := false
		for by, v := range c.verdicts {
			counts := m.verdictCounts(c, by, v)
			differs, v.counts = differs || counts != v.counts, counts
		}
		if differs && c.live() {
			changed = append(changed, c)
		}
	}
	for _, c := range changed {
		if tally := c.tally(); tally["reject"] > 0 || tally["serving"]+tally["development"] < m.quorum {
			c.status, c.current, c.everReviewed = ledger.Submitted, false, false
		}
	}
	if m.reconsiders {
		slices.SortStableFunc(changed, func(a, b *claim) int { return int(a.quorumIndex(m.quorum) - b.quorumIndex(m.quorum)) })
	}
	for _, c := range changed {
		m.count(c)
	}
}

func (c *claim) quorumIndex(quorum int) int64 {
	indexes := []int64{0}
	for _, v := range c.verdicts {
		if v.counts {
			indexes = append(indexes, v.index)
		}
	}
	slices.Sort(indexes)
	return indexes[min(quorum, len(indexes)-1)]
}
