package web

import (
	"bytes"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"example.com/fpm/digest"
	"example.com/fpm/fault"
	"example.com/fpm/internal/server/service"
	"example.com/fpm/store/tiles"
)

// publicTree serves the archive as the plain files that a mirror has.
type publicTree struct {
	archive *service.Service
	log     *slog.Logger
}

func (t publicTree) failed(w http.ResponseWriter, r *http.Request, err error) {
	if r.Context().Err() == nil {
		t.log.Error("a file of the tree could not be served", "path", r.URL.Path, "cause", err)
	}
	if fault.Is(err, fault.Unavailable) {
		http.Error(w, "the archive cannot read its storage", http.StatusServiceUnavailable)
		return
	}
	http.NotFound(w, r) // the file is lost, and no retry will help
}

func (t publicTree) logFile(w http.ResponseWriter, r *http.Request) {
	path := r.URL.Path[1:]
	content, err := t.archive.LogFile(r.Context(), path)
	if err != nil {
		t.failed(w, r, err)
		return
	}
	if content == nil {
		http.NotFound(w, r)
		return
	}
	if strings.HasPrefix(path, "tile/") {
		w.Header().Set("Content-Type", "application/octet-stream")
		w.Header().Set("Cache-Control", "private, max-age=31536000, immutable")
	} else {
		w.Header().Set("Content-Type", "text/plain; charset=utf-8")
		w.Header().Set("Cache-Control", "no-cache")
	}
	http.ServeContent(w, r, "", time.Time{}, bytes.NewReader(content))
}

func (t publicTree) object(w http.ResponseWriter, r *http.Request) {
	object, err := digest.Parse(r.PathValue("digest"))
	if err != nil || r.URL.Path[1:] != tiles.ObjectPath(object) || !t.archive.Holds(object) {
		http.NotFound(w, r)
		return
	}
	checked, err := t.archive.Object(r.Context(), object)
	if err != nil {
		t.failed(w, r, err)
		return
	}
	defer checked.Remove()
	content, err := checked.Open()
	if err != nil {
		t.failed(w, r, err)
		return
	}
	defer content.Close()
	w.Header().Set("Content-Type", "application/octet-stream")
	w.Header().Set("Content-Disposition", "attachment")
	http.ServeContent(w, r, "", time.Time{}, io.NewSectionReader(content, 0, checked.Size))
}
