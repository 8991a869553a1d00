package pages

import (
	"cmp"
	"fmt"
	"math"
	"net/url"
	"slices"
	"strings"

	"example.com/fpm/client/audit"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

// provenance draws who signed for a submission, and who enrolled each of them back to genesis.
func provenance(r *request, v *catalog.Submission, history []audit.Link) (*drawing, error) {
	all, err := r.Members(r.ctx)
	d, boxes := &drawing{}, map[string]*box{}
	var draw func(name string) *box
	draw = func(name string) *box {
		if boxes[name] != nil {
			return boxes[name]
		}
		own := d.add(0, name, "", "/members?member="+url.QueryEscape(name), "member")
		boxes[name] = own
		if i := slices.IndexFunc(all, func(m ledger.Member) bool { return m.Name == name }); i >= 0 {
			enrolment := all[i].Changes[0]
			if own.Detail = fmt.Sprint("enrolled at event ", enrolment.Index); enrolment.Index == 0 {
				own.Detail = "signed genesis"
			} else {
				admin := draw(enrolment.Member)
				own.row, d.Arrows = admin.row+1, append(d.Arrows, arrow{admin, own, ""})
			}
		}
		return own
	}
	subject, last := d.add(math.MaxInt, v.ID[:12], string(v.Status), "", "own "+string(v.Status)), map[string]int{}
	for _, link := range history {
		if i, drawn := last[link.Signer]; !drawn {
			signer := draw(link.Signer)
			last[link.Signer], d.Arrows = len(d.Arrows), append(d.Arrows, arrow{signer, subject, string(link.Kind)})
		} else if !strings.Contains(d.Arrows[i].Label, string(link.Kind)) {
			d.Arrows[i].Label += ", " + string(link.Kind)
		}
	}
	return d.layOut(), err
}

// lineage draws what a submission comes from and what took its place. It is nil if there is neither.
func lineage(r *request, v *catalog.Submission, at catalog.Moment) (_ *drawing, err error) {
	const mostBoxes = 12
	d := &drawing{}
	boxes := map[string]*box{v.ID: d.add(0, v.ID[:12], string(v.Status), "", "own "+string(v.Status))}
	var follow func(from *catalog.Submission, id, label string, step int)
	ancestors := func(of *catalog.Submission) {
		for _, id := range of.Replaces {
			follow(of, id, "superseded by", -1)
		}
		follow(of, of.Source.Submission, string(of.Source.Relation), -1)
	}
	follow = func(from *catalog.Submission, id, label string, step int) {
		if id == "" || err != nil || boxes[id] != nil || len(boxes) == mostBoxes {
			return
		}
		var found *catalog.Found
		if found, err = r.find(id, at, false); err != nil {
			return
		}
		near := boxes[cmp.Or(from.ID, from.SHA256.String())]
		far := d.add(near.row+step, id[:12], string(found.View.Status), "/submissions/"+id, string(found.View.Status))
		if boxes[id] = far; step < 0 {
			d.Arrows = append(d.Arrows, arrow{far, near, label})
			ancestors(found.View)
		} else {
			d.Arrows = append(d.Arrows, arrow{near, far, label})
			follow(found.View, found.View.Successor, label, step)
		}
	}
	follow(v, v.Successor, "superseded by", 1)
	if ancestors(v); len(boxes) == 1 {
		return nil, err
	}
	return d.layOut(), err
}
