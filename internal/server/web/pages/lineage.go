package pages

import (
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"

	"example.com/fpm/client/audit"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

// ownBox is the submission that the page is about.
func ownBox(v *catalog.Submission, row int) box {
	return box{Title: short(v.ID), Detail: string(v.Status), Class: "own " + string(v.Status), row: row}
}

// provenance draws who signed for a submission, and who enrolled each of them back to genesis.
func provenance(r *request, v *catalog.Submission, history []audit.Description) (*drawing, error) {
	members, err := r.Catalog.Members(r.ctx)
	if err != nil {
		return nil, err
	}
	d := &enrolments{members: members, boxes: map[string]*box{}}
	subject := d.add(ownBox(v, math.MaxInt))
	arrows := map[string]int{} // each signer's, by its place in d.Arrows
	for _, event := range history {
		kind := string(event.Kind)
		i, drawn := arrows[event.Signer]
		switch {
		case !drawn:
			d.connect(d.member(event.Signer), subject, kind)
			arrows[event.Signer] = len(d.Arrows) - 1
		case !strings.Contains(d.Arrows[i].Label, kind):
			d.Arrows[i].Label += ", " + kind
		}
	}
	d.layOut()
	return &d.drawing, nil
}

// enrolments is a drawing of members, each below the admin who enrolled them.
type enrolments struct {
	drawing
	members []ledger.Member
	boxes   map[string]*box // by name
}

// member returns a member's box, and first draws it if need be.
func (d *enrolments) member(name string) *box {
	if drawn := d.boxes[name]; drawn != nil {
		return drawn
	}
	own := d.add(box{Title: name, Link: "/members?member=" + url.QueryEscape(name), Class: "member"})
	d.boxes[name] = own
	i := slices.IndexFunc(d.members, func(m ledger.Member) bool { return m.Name == name })
	if i < 0 {
		return own
	}
	enrolment := d.members[i].Changes[0]
	if enrolment.Index == 0 {
		own.Detail = "signed genesis"
		return own
	}
	own.Detail = fmt.Sprint("enrolled at event ", enrolment.Index)
	admin := d.member(enrolment.Member)
	own.row = admin.row + 1
	d.connect(admin, own, "")
	return own
}

// lineage draws what a submission comes from and what took its place. It is nil if there is neither.
func lineage(r *request, v *catalog.Submission, at catalog.Moment) (*drawing, error) {
	d := &family{request: r, at: at}
	own := d.add(ownBox(v, 0))
	d.drawn = []string{v.ID}
	if err := d.addSuccessors(v, own); err != nil {
		return nil, err
	}
	if err := d.addAncestors(v, own); err != nil {
		return nil, err
	}
	if len(d.Boxes) == 1 {
		return nil, nil
	}
	d.layOut()
	return &d.drawing, nil
}

const (
	mostRelatives = 12 // with the submission itself
	supersededBy  = "superseded by"
)

// family is a drawing of submissions as they stood at a moment, each below those that it comes from.
type family struct {
	drawing
	request *request
	at      catalog.Moment
	drawn   []string // ids
}

// addRelative returns no box if there is no id, if it has a box already, or if the drawing is full.
func (d *family) addRelative(id string, row int) (*catalog.Submission, *box, error) {
	if id == "" || slices.Contains(d.drawn, id) || len(d.drawn) == mostRelatives {
		return nil, nil, nil
	}
	found, err := d.request.find(id, d.at, false)
	if err != nil {
		return nil, nil, err
	}
	d.drawn = append(d.drawn, id)
	status := string(found.View.Status)
	added := d.add(box{Title: short(id), Detail: status, Link: "/submissions/" + id, Class: status, row: row})
	return found.View, added, nil
}

func (d *family) addSuccessors(v *catalog.Submission, own *box) error {
	successor, below, err := d.addRelative(v.Successor, own.row+1)
	if err != nil || below == nil {
		return err
	}
	d.connect(own, below, supersededBy)
	return d.addSuccessors(successor, below)
}

func (d *family) addAncestors(v *catalog.Submission, own *box) error {
	for _, id := range v.Replaces {
		if err := d.addAncestor(id, supersededBy, own); err != nil {
			return err
		}
	}
	return d.addAncestor(v.Source.Submission, string(v.Source.Relation), own)
}

func (d *family) addAncestor(id, label string, child *box) error {
	ancestor, above, err := d.addRelative(id, child.row-1)
	if err != nil || above == nil {
		return err
	}
	d.connect(above, child, label)
	return d.addAncestors(ancestor, above)
}
