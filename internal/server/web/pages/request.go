package pages

import (
	"context"
	"fmt"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"example.com/fpm/client"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/projections/catalog"
)

// request is what a page is made from.
type request struct {
	*client.Client
	ctx   context.Context
	url   *url.URL
	query url.Values
	ref   string
}

func (r *request) get(name string) string { return strings.TrimSpace(r.query.Get(name)) }

func badValue(name string, cause any) error {
	return fault.Usage.Errorf("%s: %v", name, cause).Hintf("correct that part of the address")
}

// moment is now for one that is absent.
func (r *request) moment(name string) (catalog.Moment, error) {
	text := r.get(name)
	if text == "" {
		return catalog.Moment{}, nil
	}
	at, err := catalog.ParseMoment(text)
	if err != nil {
		return at, badValue(name, err)
	}
	return at, nil
}

// registry has the built-in GPU specs, and those that the admins have added.
func (r *request) registry() (hardware.Registry, error) { return r.Catalog.GPUSpecs(r.ctx) }

// number is 0 for one that is absent or malformed, which a page takes as its start.
func (r *request) number(name string) int64 {
	n, _ := strconv.ParseInt(r.get(name), 10, 64)
	return max(n, 0)
}

// frame is what every template is given.
type frame struct {
	*request
	Section string
	Page    any
}

// Get returns a part of the page's state.
func (f frame) Get(name string) string { return f.get(name) }

// With is the page's own address with some parts changed. It goes back to the first page unless told otherwise.
func (f frame) With(pairs ...any) string {
	query := maps.Clone(f.query)
	query.Del("before")
	for pair := range slices.Chunk(pairs, 2) {
		query.Set(fmt.Sprint(pair[0]), fmt.Sprint(pair[1]))
	}
	maps.DeleteFunc(query, func(_ string, values []string) bool { return len(values) == 1 && values[0] == "" })
	return (&url.URL{Path: f.url.Path, RawQuery: query.Encode()}).String()
}

func (r *request) find(text string, at catalog.Moment, reproductions bool) (*catalog.Found, error) {
	ref, err := catalog.ParseRef(text)
	if err != nil {
		return nil, err
	}
	return r.Catalog.Find(r.ctx, catalog.Lookup{Ref: ref, At: at, Reproductions: reproductions})
}
