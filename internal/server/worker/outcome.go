package worker

import "sync/atomic"

// CodeInternal marks a refusal whose cause is a bug in fpm.
const CodeInternal = "internal"

// LastError is the outcome of something that is tried again and again. Many goroutines may use it.
type LastError struct{ err atomic.Pointer[error] }

// Get returns nil if there has been no try yet.
func (l *LastError) Get() error {
	if err := l.err.Load(); err != nil {
		return *err
	}
	return nil
}

// Set notes the outcome of a try, a success too.
func (l *LastError) Set(err error) { l.err.Store(&err) }
