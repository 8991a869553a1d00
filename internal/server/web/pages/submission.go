package pages

import (
	"net/http"

	"example.com/fpm/client/audit"
	"example.com/fpm/internal/analysis/compare"
	"example.com/fpm/internal/formats/runs"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/projections/replay"
)

type submissionPage struct {
	*catalog.Submission
	Reproductions []compare.Reproduction `json:"reproductions"`
	History       []audit.Link           `json:"history"`
	Charts        []*chart               `json:"charts"`
	Runs          []*runs.Run            `json:"runs"`
	Unreadable    string                 `json:"unreadable,omitzero"` // why there are no numbers
	Cached        []cached               `json:"-"`
	Provenance    *drawing               `json:"-"`
	Lineage       *drawing               `json:"-"`
}

func submission(r *request) (any, error) {
	at, err := r.moment("at")
	if err != nil {
		return nil, err
	}
	found, err := r.find(r.ref, at, true)
	if err != nil {
		return nil, err
	}
	size, err := r.SizeAt(r.ctx, at)
	p := &submissionPage{Submission: found.View}
	for _, index := range found.History {
		if err == nil && index < size {
			var logged replay.Logged
			if logged, err = r.EventAt(r.ctx, index); err == nil {
				p.History = append(p.History, audit.Describe(logged))
			}
		}
	}
	if err != nil || p.ID == "" {
		return p, err
	}
	// The standing matters most, so the page is shown even if the bytes are gone.
	if err := p.readNumbers(r, found.Reproductions); err != nil {
		p.Unreadable = err.Error()
	}
	if p.Lineage, err = lineage(r, p.Submission, at); err == nil {
		p.Provenance, err = provenance(r, p.Submission, p.History)
	}
	return p, err
}

func (p *submissionPage) readNumbers(r *request, reproductions []*catalog.Submission) error {
	registry, err := r.Registry(r.ctx)
	if err != nil {
		return err
	}
	side, err := compare.Fetch(r.ctx, r.Client, p.Submission, registry)
	if err != nil {
		return err
	}
	marks := marksOf(p.Submission)
	var level float64
	p.Cached, level = cachedLevels(side.Phase(true), marks, r.get("cached"))
	p.Runs, p.Charts = side.Runs[:min(len(side.Runs), 200)], curves(side, marks, level)
	p.Reproductions, err = compare.Reproductions(r.ctx, r.Client, p.Submission, reproductions)
	return err
}

func proofFile(w http.ResponseWriter, r *request) error {
	ref, err := catalog.ParseRef(r.ref)
	if err != nil {
		return err
	}
	p, checked, err := r.Prove(r.ctx, ref)
	if err == nil {
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("Content-Disposition", "attachment; filename="+checked.Submit.ID.Short()+".proof")
		_, _ = w.Write(p.Marshal())
	}
	return err
}
