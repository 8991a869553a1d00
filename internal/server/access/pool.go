package access

import (
	"slices"
	"sync"
)

// Pool runs jobs on a bounded number of goroutines. Callers take turns, and none has more than half of them.
type Pool struct {
	workers int
	group   *sync.WaitGroup

	mu      sync.Mutex // guards the fields below, and every queue; it is not held while a job runs
	running int
	callers map[string]*queue
	waiting []*queue // those with jobs, the next to be served first
}

type queue struct {
	who     string
	jobs    []func()
	running int
}

// NewPool adds its goroutines to a group.
func NewPool(workers int, group *sync.WaitGroup) *Pool {
	return &Pool{workers: workers, group: group, callers: map[string]*queue{}}
}

// Go queues a job. The Gate bounds how many there can be.
func (p *Pool) Go(who string, job func()) {
	p.mu.Lock()
	defer p.mu.Unlock()
	q := p.callers[who]
	if q == nil {
		q = &queue{who: who}
		p.callers[who] = q
	}
	q.jobs = append(q.jobs, job)
	if len(q.jobs) == 1 {
		p.waiting = append(p.waiting, q)
	}
	if p.running < p.workers && p.mayServe(q) {
		p.running++
		p.group.Go(p.work)
	}
}

func (p *Pool) mayServe(q *queue) bool { return q.running < p.workers/2 }

// work runs jobs until none may start.
func (p *Pool) work() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for {
		q, job := p.take()
		if q == nil {
			p.running--
			return
		}
		p.mu.Unlock()
		job()
		p.mu.Lock()
		q.running--
		if q.running == 0 && len(q.jobs) == 0 {
			delete(p.callers, q.who)
		}
	}
}

// take returns the next job and its queue, which goes to the back of the line, or else nil. It needs mu.
func (p *Pool) take() (*queue, func()) {
	i := slices.IndexFunc(p.waiting, p.mayServe)
	if i < 0 {
		return nil, nil
	}
	q := p.waiting[i]
	job := q.jobs[0]
	q.jobs[0] = nil // for the garbage collector
	q.jobs = q.jobs[1:]
	q.running++
	p.waiting = slices.Delete(p.waiting, i, i+1)
	if len(q.jobs) > 0 {
		p.waiting = append(p.waiting, q)
	}
	return q, job
}
