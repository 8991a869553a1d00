package storage

import (
	"errors"
	"os"
	"testing"
	"time"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/wire"
)

func TestAnAbandonedUploadIsDeleted(t *testing.T) {
	u := newUploads(t.TempDir(), t.TempDir())
	event := &events.Event{Predicate: events.Predicate{Submit: &events.Submit{}}, Subjects: []events.Subject{synthetic.Table{}.Files()[0].Subject()}}
	piece := wire.Piece{Token: synthetic.Must(u.Begin(event, func(int64) error { return nil })).Token, Data: []byte("PAR1")}
	synthetic.Must(u.Write(piece))
	open, long := u.byToken[piece.Token], time.Now().Add(-uploadIdle-time.Minute)
	synthetic.Must(0, os.Chtimes(open.path(0), long, long))
	u.Expire()
	if _, err := os.Stat(open.path(0)); err != nil {
		t.Errorf("an open upload lost its file: %v", err)
	}
	open.touched = long
	u.Expire()
	if _, err := u.Write(piece); !errors.Is(err, wire.ErrUploadGone) || len(synthetic.Must(os.ReadDir(u.dir))) > 0 {
		t.Errorf("it is still there, and a further piece gives %v", err)
	}
}

func TestAnUploadOfARedactedFileEnds(t *testing.T) {
	u := newUploads(t.TempDir(), t.TempDir())
	file := synthetic.Table{}.Files()[0]
	event := &events.Event{Predicate: events.Predicate{Submit: &events.Submit{}}, Subjects: []events.Subject{file.Subject()}}
	piece := wire.Piece{Token: synthetic.Must(u.Begin(event, func(int64) error { return nil })).Token, Data: []byte("PAR1")}
	synthetic.Must(u.Write(piece))
	synthetic.Must(0, u.erase(map[digest.Digest]bool{file.SHA256: true}))
	if _, err := u.Write(piece); !errors.Is(err, wire.ErrUploadGone) {
		t.Errorf("a further piece gives %v", err)
	}
	if _, err := os.Stat(u.byToken[piece.Token].path(0)); err == nil {
		t.Error("what had arrived is still there")
	}
}
