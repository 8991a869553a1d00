package service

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
	u := &uploads{dir: t.TempDir(), byToken: map[string]*upload{}}
	event := &events.Event{Predicate: events.Predicate{Submit: &events.Submit{}}, Subjects: []events.Subject{synthetic.Table{}.Files()[0].Subject()}}
	piece := wire.Piece{Token: synthetic.Must(u.begin(event, func(int64) error { return nil })).Token, Data: []byte("PAR1")}
	synthetic.Must(u.write(piece))
	open, long := u.byToken[piece.Token], time.Now().Add(-uploadIdle-time.Minute)
	synthetic.Must(0, errors.Join(os.Chtimes(open.path(0), long, long), u.expire()))
	if _, err := os.Stat(open.path(0)); err != nil {
		t.Errorf("an open upload lost its file: %v", err)
	}
	open.touched = long
	synthetic.Must(0, u.expire())
	if _, err := u.write(piece); !errors.Is(err, wire.ErrUploadGone) || len(synthetic.Must(os.ReadDir(u.dir))) > 0 {
		t.Errorf("it is still there, and a further piece gives %v", err)
	}
}

func TestAnUploadOfARedactedFileEnds(t *testing.T) {
	u := &uploads{dir: t.TempDir(), byToken: map[string]*upload{}}
	file := synthetic.Table{}.Files()[0]
	event := &events.Event{Predicate: events.Predicate{Submit: &events.Submit{}}, Subjects: []events.Subject{file.Subject()}}
	piece := wire.Piece{Token: synthetic.Must(u.begin(event, func(int64) error { return nil })).Token, Data: []byte("PAR1")}
	synthetic.Must(u.write(piece))
	synthetic.Must(0, u.erase(map[digest.Digest]bool{file.SHA256: true}))
	if _, err := u.write(piece); !errors.Is(err, wire.ErrUploadGone) {
		t.Errorf("a further piece gives %v", err)
	}
	if _, err := os.Stat(u.byToken[piece.Token].path(0)); err == nil {
		t.Error("what had arrived is still there")
	}
}
