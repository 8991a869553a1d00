package admission

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
)

// Leaf is the folder of the table's configuration in a checkout.
func (r *Report) Leaf() string {
	text := func(column string) string { return document.As[string](r.Identity, column) }
	model := Segment(strings.ReplaceAll(text("model_path"), "/", "--"))
	if strings.EqualFold(model, "fpm") || strings.EqualFold(model, "history") {
		model = "_" + model
	}
	system, backend, version := slug(text("system")), Segment(text("backend")), Segment(text("backend_version"))
	return path.Join("data", model, system, backend, version, r.parallelism())
}

func (r *Report) parallelism() string {
	name := slug(cmp.Or(document.As[string](r.Identity, "parallel_strategy"), "pure_tp"))
	name = fmt.Sprint(strings.TrimSuffix(name, "-tp"), "-tp", document.As[int64](r.Identity, "tp"))
	for _, axis := range []string{"pp", "dp", "moe_ep", "cp", "dcp"} {
		if size := document.As[int64](r.Identity, axis); size > 1 {
			name += fmt.Sprint("-", strings.TrimPrefix(axis, "moe_"), size)
		}
	}
	return name
}

// maxSegment keeps a name within what file systems allow.
const maxSegment = 120

// Segment makes any text one safe folder name.
func Segment(text string) string {
	name := strings.Map(func(r rune) rune {
		if r == '.' || r == '_' || r == '+' || (r >= '0' && r <= '9') || (r >= 'a' && r <= 'z') || (r >= 'A' && r <= 'Z') {
			return r
		}
		return '-'
	}, text)
	name = strings.Trim(name, ".-")
	return cmp.Or(name[:min(len(name), maxSegment)], "unnamed")
}

// slug is Segment in lower case and with dashes: b300-sxm for b300_sxm.
func slug(text string) string { return Segment(strings.ReplaceAll(strings.ToLower(text), "_", "-")) }

// IsSegment reports whether a value can name a folder as it is.
func IsSegment(value any) bool {
	text, _ := value.(string)
	return text == Segment(text)
}

// PlainPath gives a path of a checkout as it was before the dataset moved its leaves under data/fpm.
func PlainPath(path string) string {
	if rest, moved := strings.CutPrefix(path, "data/fpm/"); moved {
		return "data/" + rest
	}
	return path
}

// OutsideTableFolder starts the name of a file that lies in the leaf but not under its fpm folder.
const OutsideTableFolder = "leaf/"

// SplitPath divides a path in a checkout into its leaf, and the file's name as seen from the leaf's fpm folder.
func SplitPath(path string) (leaf, name string, err error) {
	if !events.IsFileName(path) {
		return "", "", errors.New(`a path must be relative, with "/" between its parts and no "." or ".."`)
	}
	parts := strings.Split(path, "/")
	depth := leafDepth(parts)
	if parts[0] != "data" || len(parts) <= depth {
		return "", "", errors.New("it lies outside the table's leaf, data/MODEL/SYSTEM/BACKEND/VERSION/PARALLELISM/")
	}
	leaf = strings.Join(parts[:depth], "/")
	if name, inside := strings.CutPrefix(path[len(leaf):], "/fpm/"); inside {
		return leaf, name, nil
	}
	return leaf, OutsideTableFolder + path[len(leaf)+1:], nil
}

// leafDepth counts the parts of data[/fpm][/history/SNAPSHOT]/MODEL/SYSTEM/BACKEND/VERSION/PARALLELISM in a path.
func leafDepth(parts []string) int {
	const configurationParts = 5
	above := 1 // data
	if len(parts) > above && parts[above] == "fpm" {
		above++
	}
	if len(parts) > above && parts[above] == "history" {
		above += 2 // with the snapshot's id
	}
	return above + configurationParts
}
