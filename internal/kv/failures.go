package kv

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// The ways in which a transaction fails.
var (
	// ErrDamaged means that the file cannot be trusted.
	ErrDamaged = errors.New("the index file is damaged")
	// ErrNoRecord means that a lookup needed a record which was never written. The checksums prove that none was lost,
	// so the cause is a wrong key or a bug, and filling the file again would not help.
	ErrNoRecord = errors.New("the index has no such record")
	// ErrClosed means that the transaction began after Close.
	ErrClosed = errors.New("the index is closed")
)

// abort is the panic that ends a transaction with an error.
type abort struct{ err error }

// Damaged ends the transaction with ErrDamaged. It is only for stored bytes that cannot be right whatever was asked.
func Damaged(what string) { panic(abort{err: fmt.Errorf("%w: %s", ErrDamaged, what)}) }

// NoRecord ends the transaction with ErrNoRecord.
func NoRecord(table *Table, key []byte) {
	panic(abort{err: fmt.Errorf("%w: %x in %s", ErrNoRecord, key, table.Name)})
}

// memoryFault is the panic of reading a mapped page that the file no longer has.
type memoryFault interface{ Addr() uintptr }

// guarded returns the error of an abort. Any other panic is a bug, and goes on.
func guarded(use func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		switch cause := recover().(type) {
		case nil:
		case abort:
			err = cause.err
		case memoryFault:
			err = fmt.Errorf("%w: %v", ErrDamaged, cause)
		default:
			panic(cause)
		}
	}()
	return use()
}

// blameFile is deferred by the functions that call bbolt, which panics on a damaged page. None of them runs a
// caller's code, and no key makes bbolt panic, so a panic there is damage.
func blameFile() {
	switch cause := recover().(type) {
	case nil:
	case abort:
		panic(cause)
	default:
		Damaged(fmt.Sprint(cause))
	}
}

// onFile is guarded for work that is all bbolt's.
func onFile(use func() error) error {
	return guarded(func() error {
		defer blameFile()
		return use()
	})
}
