// Package pages is the archive in a browser. It only reads, through the same client calls as the command line.
package pages

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/go-json-experiment/json"

	"example.com/fpm/client"
	"example.com/fpm/fault"
	"example.com/fpm/internal/analysis/compare"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/store/tiles"
)

//go:embed static templates
var files embed.FS

var functions = template.FuncMap{
	"short":  func(id any) string { return fmt.Sprintf("%.12s", id) },
	"show":   compare.Show,
	"minute": func(time string) string { return strings.Replace(fmt.Sprintf("%.16s", time), "T", " ", 1) },
	"identity": func(v *catalog.Submission) document.Object {
		object, _ := document.ParseObject(v.Identity)
		return object
	},
	"fields": document.ObjectOf,
	"tuning": hardware.Tuning,
	"object": tiles.ObjectPath,
	"json":   func(value any) (string, error) { text, err := json.Marshal(value); return string(text), err },
}

type page struct {
	name, section string
	fill          func(*request) (any, error)
}

// Handler serves the pages. Each gives its data as JSON with format=json.
func Handler(c *client.Client) http.Handler {
	mux := http.NewServeMux()
	static := http.FileServerFS(files)
	mux.HandleFunc("GET /static/", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "private, max-age=600")
		static.ServeHTTP(w, r)
	})
	for pattern, p := range map[string]page{
		"/{$}": {"catalog", "Catalog", showCatalog}, "/submissions/{ref}": {"submission", "Catalog", submission}, "/compare": {"compare", "Compare", showCompare},
		"/members": {"members", "Members", members}, "/hardware": {"hardware", "Hardware", cards}, "/queue": {"queue", "Queue", queue}, "/log": {"log", "Log", logPage},
		"/": {"error", "", func(*request) (any, error) {
			return nil, fault.Refused.Errorf("there is no such page").Hintf("start from the catalog")
		}},
	} {
		layout := parse(p.name)
		mux.Handle("GET "+pattern, handle(c, func(w http.ResponseWriter, r *request) error {
			data, err := p.fill(r)
			if err == nil {
				err = write(w, http.StatusOK, layout, frame{r, p.section, data})
			}
			return err
		}))
	}
	mux.Handle("GET /submissions/{ref}/proof", handle(c, proofFile))
	mux.Handle("GET /feed.atom", handle(c, feed))
	return mux
}

func parse(name string) *template.Template {
	return template.Must(template.New("layout.html").Funcs(functions).ParseFS(files, "templates/layout.html", "templates/"+name+".html"))
}

func handle(c *client.Client, serve func(http.ResponseWriter, *request) error) http.Handler {
	failure := parse("error")
	return http.HandlerFunc(func(w http.ResponseWriter, from *http.Request) {
		r := &request{Client: c, ctx: from.Context(), url: from.URL, query: from.URL.Query(), ref: from.PathValue("ref")}
		if strings.HasPrefix(from.Header.Get("Accept"), "application/json") {
			r.query.Set("format", "json")
		}
		_, err := c.Refresh(r.ctx)
		if err == nil {
			err = serve(w, r)
		}
		if err != nil {
			cause := fault.From(err, fault.Unavailable)
			status := [...]int{fault.Refused: http.StatusNotFound, fault.Usage: http.StatusBadRequest, fault.Unavailable: http.StatusServiceUnavailable, fault.Integrity: http.StatusInternalServerError}
			_ = write(w, status[cause.Kind], failure, frame{r, "", map[string]string{"error": cause.Message, "hint": cause.Hint}})
		}
	})
}

// write sends nothing unless the whole page could be made.
func write(w http.ResponseWriter, status int, layout *template.Template, f frame) (err error) {
	var body bytes.Buffer
	kind := "text/html; charset=utf-8"
	if f.get("format") == "json" {
		kind, err = "application/json", json.MarshalWrite(&body, f.Page, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
	} else {
		err = layout.Execute(&body, f)
	}
	if err == nil {
		w.Header().Set("Content-Type", kind)
		w.WriteHeader(status)
		_, _ = body.WriteTo(w)
	}
	return err
}
