package pages

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/gorilla/feeds"

	"example.com/fpm/projections/catalog"
)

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
