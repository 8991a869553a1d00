package pages

import (
	"fmt"
	"image"
	"maps"
	"slices"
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

// Sizes in pixels. The template draws a box at the same size.
const (
	boxWidth  = 150
	boxHeight = 46
	boxGap    = 16
	rowGap    = 44
	margin    = 2 // above and below the drawing, and before the head of an arrow
)

// The characters that fit into a box.
const (
	titleLength  = 16
	detailLength = 21
)

func clip(text string, most int) string {
	runes := []rune(text)
	if len(runes) <= most {
		return text
	}
	return string(runes[:most-1]) + "…"
}

// add puts a box into the drawing. Rows are drawn in the order of their numbers, which may have gaps.
func (d *drawing) add(b box) *box {
	b.Title = clip(b.Title, titleLength)
	b.Detail = clip(b.Detail, detailLength)
	d.Boxes = append(d.Boxes, &b)
	return &b
}

func (d *drawing) connect(from, to *box, label string) {
	d.Arrows = append(d.Arrows, arrow{From: from, To: to, Label: label})
}

// layOut centres each row.
func (d *drawing) layOut() {
	const columnStep, rowStep = boxWidth + boxGap, boxHeight + rowGap
	rows := map[int][]*box{}
	widest := 0
	for _, b := range d.Boxes {
		rows[b.row] = append(rows[b.row], b)
		widest = max(widest, len(rows[b.row]))
	}
	d.Width = widest * columnStep
	d.Height = len(rows)*rowStep - rowGap + 2*margin
	for y, row := range slices.Sorted(maps.Keys(rows)) {
		left := (d.Width - len(rows[row])*columnStep + boxGap) / 2
		for x, b := range rows[row] {
			b.X = left + x*columnStep
			b.Y = margin + y*rowStep
		}
	}
}

// Path is the arrow in SVG's notation.
func (a arrow) Path() string {
	x1, y1 := a.From.X+boxWidth/2, a.From.Y+boxHeight
	x2, y2 := a.To.X+boxWidth/2, a.To.Y-margin
	// It ends a little towards its start, so that the heads of several do not overlap.
	x2 += max(-boxWidth/3, min(boxWidth/3, (x1-x2)/3))
	return fmt.Sprintf("M%d %dC%d %d %d %d %d %d", x1, y1, x1, y1+rowGap/2, x2, y2-rowGap/2, x2, y2)
}

// Middle is where its label goes.
func (a arrow) Middle() image.Point {
	return image.Pt((2*a.From.X+a.To.X)/3+boxWidth/2, (a.From.Y+boxHeight+a.To.Y)/2+margin)
}
