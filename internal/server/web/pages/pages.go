// Package pages is the archive in a browser. It only reads, through the same client calls as the command line.
package pages

import (
	"bytes"
	"embed"
	"fmt"
	"html/template"
	"io"
	"net/http"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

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

// functions are what the templates can call.
var functions = template.FuncMap{
	"short":  short,
	"show":   compare.Show,
	"minute": func(time string) string { return strings.Replace(fmt.Sprintf("%.16s", time), "T", " ", 1) },
	"identity": func(v *catalog.Submission) document.Object {
		object, _ := document.ParseObject(v.Identity)
		return object
	},
	"fields": document.ObjectOf,
	"tuning": hardware.Tuning,
	"object": tiles.ObjectPath,
	"json": func(value any) (string, error) {
		text, err := json.Marshal(value)
		return string(text), err
	},
}

func short(id any) string { return fmt.Sprintf("%.12s", id) }

// page is one address of the site.
type page struct {
	pattern  string
	template string // in templates/, without .html
	section  string // of the navigation
	fill     func(*request) (any, error)
}

var site = []page{
	{pattern: "/{$}", template: "catalog", section: "Catalog", fill: showCatalog},
	{pattern: "/submissions/{ref}", template: "submission", section: "Catalog", fill: showSubmission},
	{pattern: "/compare", template: "compare", section: "Compare", fill: showCompare},
	{pattern: "/members", template: "members", section: "Members", fill: showMembers},
	{pattern: "/hardware", template: "hardware", section: "Hardware", fill: showHardware},
	{pattern: "/queue", template: "queue", section: "Queue", fill: showQueue},
	{pattern: "/log", template: "log", section: "Log", fill: showLog},
	{pattern: "/", template: "error", fill: noSuchPage},
}

func noSuchPage(*request) (any, error) {
	return nil, fault.Refused.Errorf("there is no such page").Hintf("start from the catalog")
}

// Handler serves the pages. Each gives its data as JSON with format=json.
func Handler(c *client.Client) http.Handler {
	mux := http.NewServeMux()
	static := http.FileServerFS(files)
	mux.HandleFunc("GET /static/", func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("Cache-Control", "private, max-age=600")
		static.ServeHTTP(w, r)
	})
	for _, p := range site {
		mux.Handle("GET "+p.pattern, handle(c, p.responder()))
	}
	mux.Handle("GET /submissions/{ref}/proof", handle(c, proofFile))
	mux.Handle("GET /feed.atom", handle(c, feed))
	return mux
}

// responder answers a request, or leaves its error to be shown.
type responder func(http.ResponseWriter, *request) error

func (p page) responder() responder {
	layout := parse(p.template)
	return func(w http.ResponseWriter, r *request) error {
		data, err := p.fill(r)
		if err != nil {
			return err
		}
		return write(w, http.StatusOK, layout, frame{request: r, Section: p.section, Page: data})
	}
}

func parse(name string) *template.Template {
	layout := template.New("layout.html").Funcs(functions)
	return template.Must(layout.ParseFS(files, "templates/layout.html", "templates/"+name+".html"))
}

// handle brings the client up to date before each response, and shows any error as a page.
func handle(c *client.Client, respond responder) http.Handler {
	errorLayout := parse("error")
	return http.HandlerFunc(func(w http.ResponseWriter, from *http.Request) {
		r := &request{Client: c, ctx: from.Context(), url: from.URL, query: from.URL.Query(), ref: from.PathValue("ref")}
		if strings.HasPrefix(from.Header.Get("Accept"), "application/json") {
			r.query.Set("format", "json")
		}
		if _, err := c.Refresh(r.ctx); err != nil {
			writeError(w, errorLayout, r, err)
			return
		}
		if err := respond(w, r); err != nil {
			writeError(w, errorLayout, r, err)
		}
	})
}

func writeError(w http.ResponseWriter, layout *template.Template, r *request, err error) {
	cause := fault.From(err, fault.Unavailable)
	data := map[string]string{"error": cause.Message, "hint": cause.Hint}
	_ = write(w, statusOf(cause.Kind), layout, frame{request: r, Page: data})
}

func statusOf(kind fault.Kind) int {
	switch kind {
	case fault.Refused:
		return http.StatusNotFound
	case fault.Usage:
		return http.StatusBadRequest
	case fault.Integrity:
		return http.StatusInternalServerError
	default:
		return http.StatusServiceUnavailable
	}
}

// write sends nothing unless the whole page could be made.
func write(w http.ResponseWriter, status int, layout *template.Template, f frame) error {
	var body bytes.Buffer
	contentType, err := render(&body, layout, f)
	if err != nil {
		return err
	}
	w.Header().Set("Content-Type", contentType)
	w.WriteHeader(status)
	_, _ = body.WriteTo(w)
	return nil
}

func render(body io.Writer, layout *template.Template, f frame) (contentType string, err error) {
	if f.get("format") == "json" {
		err = json.MarshalWrite(body, f.Page, json.Deterministic(true), jsontext.AllowInvalidUTF8(true))
		return "application/json", err
	}
	return "text/html; charset=utf-8", layout.Execute(body, f)
}
