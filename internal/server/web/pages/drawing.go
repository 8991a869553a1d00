package pages

import (
	"cmp"
	"fmt"
	"image"
	"maps"
	"math"
	"net/url"
	"slices"
	"strings"

	"example.com/fpm/client/audit"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

// drawing is boxes in rows, with arrows from upper ones to lower ones.
type drawing struct {
	Width, Height int
	Boxes         []*box
	Arrows        []arrow
}

type box struct {
	Title, Detail, Link, Class string
	X, Y                       int
	row                        int
}

type arrow struct {
	From, To *box
	Label    string
}

// Sizes in pixels.
const (
	boxWidth, boxHeight = 150, 46
	boxGap, rowGap      = 16, 44
)

func (d *drawing) add(row int, title, detail, link, class string) *box {
	clip := func(text string, most int) string {
		if runes := []rune(text); len(runes) > most {
			return string(runes[:most-1]) + "…"
		}
		return text
	}
	d.Boxes = append(d.Boxes, &box{Title: clip(title, 16), Detail: clip(detail, 21), Link: link, Class: class, row: row})
	return d.Boxes[len(d.Boxes)-1]
}

func (d *drawing) layOut() *drawing {
	rows, widest := map[int][]*box{}, 0
	for _, b := range d.Boxes {
		rows[b.row] = append(rows[b.row], b)
		widest = max(widest, len(rows[b.row]))
	}
	d.Width, d.Height = widest*(boxWidth+boxGap), len(rows)*(boxHeight+rowGap)-rowGap+4
	for y, row := range slices.Sorted(maps.Keys(rows)) {
		for x, b := range rows[row] {
			b.X, b.Y = (d.Width-len(rows[row])*(boxWidth+boxGap)+boxGap)/2+x*(boxWidth+boxGap), 2+y*(boxHeight+rowGap)
		}
	}
	return d
}

// Path is the arrow in SVG's notation.
func (a arrow) Path() string {
	x1, y1, x2, y2 := a.From.X+boxWidth/2, a.From.Y+boxHeight, a.To.X+boxWidth/2, a.To.Y-2
	x2 += max(-boxWidth/3, min(boxWidth/3, (x1-x2)/3))
	return fmt.Sprintf("M%d %dC%d %d %d %d %d %d", x1, y1, x1, y1+rowGap/2, x2, y2-rowGap/2, x2, y2)
}

// Middle is where its label goes.
func (a arrow) Middle() image.Point {
	return image.Pt((2*a.From.X+a.To.X)/3+boxWidth/2, (a.From.Y+boxHeight+a.To.Y)/2+2)
}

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
