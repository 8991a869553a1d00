package pages

import (
	"cmp"
	"slices"
	"strings"

	"example.com/fpm/client/audit"
	"example.com/fpm/digest"
	"example.com/fpm/projections"
	"example.com/fpm/projections/replay"
	"example.com/fpm/store/merkle"
)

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
