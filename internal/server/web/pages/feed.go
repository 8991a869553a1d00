package pages

import (
	"cmp"
	"fmt"
	"net/http"

	"github.com/gorilla/feeds"

	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
)

// feed is the newest withdrawals and supersessions, as Atom.
func feed(w http.ResponseWriter, r *request) error {
	endings, err := r.Catalog.Endings(r.ctx)
	if err != nil {
		return err
	}
	if r.get("format") == "json" {
		return write(w, http.StatusOK, nil, frame{request: r, Page: endings})
	}
	atom := &feeds.AtomFeed{
		Xmlns:   "http://www.w3.org/2005/Atom",
		Title:   "Withdrawals and supersessions in archive " + r.ID.Short(),
		Id:      "urn:fpm:" + r.ID.String(),
		Updated: catalog.FormatTime(0),
		Link:    &feeds.AtomLink{Href: "/"},
		Author:  &feeds.AtomAuthor{AtomPerson: feeds.AtomPerson{Name: "fpm"}},
	}
	for _, ending := range endings {
		entry := entryOf(atom.Id, ending)
		atom.Entries = append(atom.Entries, entry)
		atom.Updated = max(atom.Updated, entry.Updated)
	}
	w.Header().Set("Content-Type", "application/atom+xml; charset=utf-8")
	return feeds.WriteXML(atom, w)
}

func entryOf(feedID string, e projections.Ending) *feeds.AtomEntry {
	v := e.First
	title := fmt.Sprintf("%s: %s", v.Status, cmp.Or(v.Configuration(), "table "+v.SHA256.Short()))
	if e.Count > 1 {
		title += fmt.Sprintf(", and %d more", e.Count-1)
	}
	summary := v.Reason
	if v.Successor != "" {
		summary += "\nIts successor is " + v.Successor
	}
	return &feeds.AtomEntry{
		Title:   title,
		Id:      fmt.Sprint(feedID, ":", e.Index),
		Updated: catalog.FormatTime(e.Time),
		Links:   []feeds.AtomLink{{Href: "/submissions/" + cmp.Or(v.ID, v.SHA256.String()), Rel: "alternate"}},
		Summary: &feeds.AtomSummary{Content: summary, Type: "text"},
	}
}
