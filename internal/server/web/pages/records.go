package pages

import (
	"cmp"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/gorilla/feeds"

	"example.com/fpm/client/audit"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/projections/replay"
	"example.com/fpm/store/merkle"
)

type member struct {
	Name    string             `json:"name"`
	Org     string             `json:"org"`
	Roles   []events.Role      `json:"roles"`
	Doubts  []string           `json:"doubts"`
	Systems []catalog.Attested `json:"systems"` // newest first
}

// members shows each system's latest attestation, or one member's whole history.
func members(r *request) (any, error) {
	only := r.get("member")
	all, err := r.Members(r.ctx)
	if err != nil {
		return nil, err
	}
	systems, err := r.Systems(r.ctx, catalog.SystemsQuery{Member: only, History: only != ""})
	byMember := map[string][]catalog.Attested{}
	for _, attested := range slices.Backward(systems) {
		byMember[attested.Member] = append(byMember[attested.Member], attested)
	}
	var list []member
	for _, m := range all {
		if only == "" || ledger.SameName(only, m.Name) {
			list = append(list, member{m.Name, m.Org, m.Roles, m.Doubts, byMember[m.Name]})
		}
	}
	return list, err
}

func cards(r *request) (any, error) { return r.CardsByModel(r.ctx, r.get("gpu")) }

type log struct {
	Size       int64         `json:"size"`
	Root       digest.Digest `json:"root"`
	Checkpoint string        `json:"checkpoint"`
	Witnesses  []string      `json:"witnesses"`
	Events     []audit.Link  `json:"events"` // newest first
	From       int64         `json:"from"`
}

func logPage(r *request) (any, error) {
	head := r.Cosigned(r.ctx, r.Checkpoint())
	to := min(cmp.Or(r.number("before"), head.Size), head.Size)
	p := &log{Size: head.Size, Root: head.Root, Checkpoint: string(head.Note), From: max(0, to-projections.PageLength)}
	for line := range strings.Lines(p.Checkpoint[len(merkle.WithoutCosignatures(head.Note)):]) {
		p.Witnesses = append(p.Witnesses, append(strings.Fields(line), "", "")[1])
	}
	err := r.LogRange(r.ctx, p.From, to, func(logged replay.Logged) error {
		p.Events = slices.Insert(p.Events, 0, audit.Describe(logged))
		return nil
	})
	return p, err
}

func feed(w http.ResponseWriter, r *request) error {
	endings, err := r.Endings(r.ctx)
	if err != nil {
		return err
	} else if r.get("format") == "json" {
		return write(w, http.StatusOK, nil, frame{request: r, Page: endings})
	}
	stamp := catalog.FormatTime
	atom := &feeds.AtomFeed{Xmlns: "http://www.w3.org/2005/Atom", Title: "Withdrawals and supersessions in archive " + r.ID.Short(), Id: "urn:fpm:" + r.ID.String(),
		Updated: stamp(0), Link: &feeds.AtomLink{Href: "/"}, Author: &feeds.AtomAuthor{AtomPerson: feeds.AtomPerson{Name: "fpm"}}}
	for _, e := range endings {
		v := e.First
		title, text := fmt.Sprintf("%s: %s", v.Status, cmp.Or(v.Configuration(), "table "+v.SHA256.Short())), v.Reason
		if e.Count > 1 {
			title += fmt.Sprintf(", and %d more", e.Count-1)
		}
		if v.Successor != "" {
			text += "\nIts successor is " + v.Successor
		}
		atom.Updated = max(atom.Updated, stamp(e.Time))
		atom.Entries = append(atom.Entries, &feeds.AtomEntry{Title: title, Id: fmt.Sprint(atom.Id, ":", e.Index), Updated: stamp(e.Time),
			Links: []feeds.AtomLink{{Href: "/submissions/" + cmp.Or(v.ID, v.SHA256.String()), Rel: "alternate"}}, Summary: &feeds.AtomSummary{Content: text, Type: "text"}})
	}
	w.Header().Set("Content-Type", "application/atom+xml; charset=utf-8")
	return feeds.WriteXML(atom, w)
}
