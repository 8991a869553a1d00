package storage

import (
	"errors"
	"os"
	"testing"
	"time"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/wire"
	"example.com/fpm/store/blob"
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

func TestAnUploadGoesOnWhereItWasCutAndStaysWithinItsEvent(t *testing.T) {
	u := newUploads(t.TempDir(), t.TempDir())
	content := []byte("synthetic bytes")
	file := blob.File{Blob: blob.FromBytes(content), Name: "table.parquet", Role: events.RoleTable}
	event := &events.Event{Predicate: events.Predicate{Submit: &events.Submit{}}, Subjects: []events.Subject{file.Subject()}}
	overQuota := errors.New("synthetic quota")
	begin := func(quota int64) (*wire.Upload, error) {
		return u.Begin(event, func(pending int64) error {
			if pending > quota {
				return overQuota
			}
			return nil
		})
	}
	if _, err := begin(file.Size - 1); !errors.Is(err, overQuota) {
		t.Errorf("beyond the quota: %v", err)
	}
	synthetic.Must(u.Write(wire.Piece{Token: synthetic.Must(begin(file.Size)).Token, Data: content[:4]}))
	second, err := begin(file.Size)
	if err != nil || second.Have[0] != 4 {
		t.Fatalf("the second try gets %+v, %v", second, err)
	}
	for _, piece := range []wire.Piece{{File: 1}, {File: -1}, {Offset: -1}, {Offset: 1, Data: content}} {
		piece.Token = second.Token
		if _, err := u.Write(piece); !fault.Is(err, fault.Refused) {
			t.Errorf("%+v gives %v", piece, err)
		}
	}
	rest := wire.Piece{Token: second.Token, Offset: 4, Data: content[4:]}
	synthetic.Must(u.Write(rest))

	taken := u.Take(second.Token)
	defer taken.Remove()
	if whole, err := taken.File(0); err != nil || whole.SHA256 != file.SHA256 || !taken.WasResumed() {
		t.Errorf("the file is not the one that was sent: %v", err)
	}
	if _, err := u.Write(rest); !errors.Is(err, wire.ErrUploadGone) {
		t.Errorf("a piece after the upload was taken gives %v", err)
	}
	if _, err := u.Take(second.Token).File(0); !errors.Is(err, wire.ErrUploadGone) {
		t.Errorf("taking it twice gives %v", err)
	}

	event.Subjects[0].Annotations.Size = blob.MaxSize + 1
	if err := CheckUploadSizes(event); !fault.Is(err, fault.Refused) {
		t.Errorf("a file beyond the limit gives %v", err)
	}
}
