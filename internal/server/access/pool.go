package access

import (
	"slices"
	"sync"
)

// Pool runs jobs on a bounded number of goroutines. Callers take turns, and none has more than half of them.
type Pool struct {
	workers int
	group   *sync.WaitGroup

	mu      sync.Mutex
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
	if q.jobs = append(q.jobs, job); len(q.jobs) == 1 {
		p.waiting = append(p.waiting, q)
	}
	if p.running < p.workers && q.running < p.workers/2 {
		p.running++
		p.group.Go(p.work)
	}
}

func (p *Pool) work() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for {
		i := slices.IndexFunc(p.waiting, func(q *queue) bool { return q.running < p.workers/2 })
		if i < 0 {
			p.running--
			return
		}
		q := p.waiting[i]
		job := q.jobs[0]
		q.jobs[0] = nil
		q.jobs, q.running, p.waiting = q.jobs[1:], q.running+1, slices.Delete(p.waiting, i, i+1)
		if len(q.jobs) > 0 {
			p.waiting = append(p.waiting, q)
		}
		p.mu.Unlock()
		job()
		p.mu.Lock()
		if q.running--; q.running == 0 && len(q.jobs) == 0 {
			delete(p.callers, q.who)
		}
	}
}
