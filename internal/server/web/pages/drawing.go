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
