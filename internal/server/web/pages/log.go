package pages

import (
	"cmp"
	"slices"
	"strings"

	"example.com/fpm/client/audit"
	"example.com/fpm/digest"
	"example.com/fpm/projections"
	"example.com/fpm/store/merkle"
)

type logPage struct {
	Size       int64               `json:"size"`
	Root       digest.Digest       `json:"root"`
	Checkpoint string              `json:"checkpoint"`
	Witnesses  []string            `json:"witnesses"`
	Events     []audit.Description `json:"events"` // newest first
	From       int64               `json:"from"`
}

func showLog(r *request) (any, error) {
	head := r.Cosigned(r.ctx, r.Checkpoint())
	to := min(cmp.Or(r.number("before"), head.Size), head.Size)
	p := &logPage{
		Size:       head.Size,
		Root:       head.Root,
		Checkpoint: string(head.Note),
		Witnesses:  witnessesOf(head.Note),
		From:       max(0, to-projections.PageLength),
	}
	err := r.Proven.LogRange(r.ctx, p.From, to, func(logged merkle.Logged) error {
		p.Events = append(p.Events, audit.Describe(logged))
		return nil
	})
	slices.Reverse(p.Events)
	return p, err
}

// witnessesOf names those who have cosigned a checkpoint. Each has a line "— NAME SIGNATURE".
func witnessesOf(note []byte) (names []string) {
	cosignatures := note[len(merkle.WithoutCosignatures(note)):]
	for line := range strings.Lines(string(cosignatures)) {
		if words := strings.Fields(line); len(words) > 1 {
			names = append(names, words[1])
		}
	}
	return names
}
