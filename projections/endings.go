package projections

import (
	"example.com/fpm/internal/kv"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
)

// Ending is an event that withdrew or superseded submissions, with the first of them as it then stood.
type Ending struct {
	Index int64               `json:"index"`
	Time  int64               `json:"time"`
	Count int                 `json:"count"`
	First *catalog.Submission `json:"first"`

	first ledger.Number
}

var endings = kv.Ascending("endings", func(c *kv.Codec, e *Ending) { // counted from 1
	kv.Int(c, &e.Index)
	kv.Int(c, &e.Time)
	kv.Int(c, &e.Count)
	kv.Int(c, &e.first)
})

func (s *State) recordEnding(index, time int64, changed []*ledger.Submission) {
	e := Ending{Index: index, Time: time}
	for _, submission := range changed {
		if index == 0 || submission.Standing.Ended != index { // Ended is 0 for a live one
			continue
		}
		if e.Count == 0 {
			e.first = submission.Number
		}
		e.Count++
	}
	if e.Count > 0 {
		s.summary.Endings++
		endings.Put(s.tx, kv.Number(s.summary.Endings), e)
	}
}

// Endings lists the last page of endings, newest first.
func (s *State) Endings() (list []Ending) {
	for n := s.summary.Endings; n > 0 && len(list) < PageLength; n-- {
		e := endings.Need(s.tx, kv.Number(n))
		submission, _ := s.SubmissionAt(e.first, e.Index+1)
		e.First = s.View(submission, e.Index+1).Brief()
		list = append(list, e)
	}
	return list
}
