package pages

import (
	"net/http"

	"example.com/fpm/client/audit"
	"example.com/fpm/internal/analysis/compare"
	"example.com/fpm/internal/formats/runs"
	"example.com/fpm/projections/catalog"
)

const mostRuns = 200

type submissionPage struct {
	*catalog.Submission
	Reproductions []compare.Reproduction `json:"reproductions"`
	History       []audit.Description    `json:"history"`
	Charts        []*chart               `json:"charts"`
	Runs          []*runs.Run            `json:"runs"`
	Unreadable    string                 `json:"unreadable,omitzero"` // why there are no numbers
	Cached        []cached               `json:"-"`
	Provenance    *drawing               `json:"-"`
	Lineage       *drawing               `json:"-"`
}

func showSubmission(r *request) (any, error) {
	at, err := r.moment("at")
	if err != nil {
		return nil, err
	}
	found, err := r.find(r.ref, at, true)
	if err != nil {
		return nil, err
	}
	p := &submissionPage{Submission: found.View}
	p.History, err = describeEvents(r, found.History, at)
	if err != nil {
		return nil, err
	}
	if p.ID == "" { // a digest that was withdrawn without its bytes
		return p, nil
	}
	// The standing matters most, so the page is shown even if the bytes are gone.
	if err := p.readNumbers(r, found.Reproductions); err != nil {
		p.Unreadable = err.Error()
	}
	p.Lineage, err = lineage(r, p.Submission, at)
	if err != nil {
		return nil, err
	}
	p.Provenance, err = provenance(r, p.Submission, p.History)
	return p, err
}

// describeEvents leaves out those that came after the moment.
func describeEvents(r *request, indexes []int64, at catalog.Moment) ([]audit.Description, error) {
	size, err := r.Catalog.SizeAt(r.ctx, at)
	if err != nil {
		return nil, err
	}
	var described []audit.Description
	for _, index := range indexes {
		if index >= size {
			continue
		}
		logged, err := r.Proven.EventAt(r.ctx, index)
		if err != nil {
			return nil, err
		}
		described = append(described, audit.Describe(logged))
	}
	return described, nil
}

func (p *submissionPage) readNumbers(r *request, reproductions []*catalog.Submission) error {
	registry, err := r.registry()
	if err != nil {
		return err
	}
	side, err := compare.Fetch(r.ctx, r.ForInspection(), p.Submission, registry)
	if err != nil {
		return err
	}
	marks := marksOf(p.Submission)
	var level float64
	p.Cached, level = cachedLevels(side.Phase(true), marks, r.get("cached"))
	p.Runs = side.Runs[:min(len(side.Runs), mostRuns)]
	p.Charts = curves(side, marks, level)
	p.Reproductions, err = compare.Reproductions(r.ctx, r.ForInspection(), p.Submission, reproductions)
	return err
}

func proofFile(w http.ResponseWriter, r *request) error {
	ref, err := catalog.ParseRef(r.ref)
	if err != nil {
		return err
	}
	p, checked, err := r.Prove(r.ctx, ref)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", "attachment; filename="+checked.Submit.ID.Short()+".proof")
	_, _ = w.Write(p.Marshal())
	return nil
}
