package privacy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/fpm/internal/document"
)

// walker searches each key and text of a JSON value. It writes to the value only where edit gives another text.
type walker struct {
	inRun bool
	edit  func(text string, found []span) string
	path  []string
}

func (w *walker) text(text string, of role) string { return w.edit(text, search(text, of, w.inRun)) }

// walk returns a text that takes the value's place, if the value is one that edit has changed.
func (w *walker) walk(value any, of role) (edited string, changed bool) {
	switch value := value.(type) {
	case document.Object:
		w.object(value, of)
	case []any:
		w.list(value, of)
	case string:
		edited = w.text(value, of)
		return edited, edited != value
	}
	return "", false
}

func (w *walker) object(object document.Object, of role) {
	keyRole := plain
	if of == host || of == address || of == maybeHost {
		keyRole = network
	}
	keys := slices.AppendSeq(make([]string, 0, len(object)), maps.Keys(object))
	slices.Sort(keys)
	stated := statedName(object)
	for i, key := range keys {
		cleanKey := w.text(key, keyRole)
		w.path = append(w.path, key)
		if edited, changed := w.walk(object[key], memberRole(key, stated, of)); changed {
			object[key] = edited
		}
		w.path = w.path[:len(w.path)-1]
		if cleanKey == key {
			continue
		}
		if _, taken := object[cleanKey]; taken {
			cleanKey = fmt.Sprint(cleanKey, " ", i)
		}
		object[cleanKey] = object[key]
		delete(object, key)
	}
}

// statedName returns the name in an object such as {"name": "API_KEY", "value": "X"}.
func statedName(object document.Object) string {
	for _, label := range []string{"name", "key", "Name", "Key"} {
		if name, isText := object[label].(string); isText {
			return name
		}
	}
	return ""
}

// memberRole is the role of a member's own name. Where that says nothing, some roles pass down from the object.
func memberRole(key, statedName string, ofObject role) role {
	if statedName != "" && strings.EqualFold(key, "value") {
		key = statedName
	}
	own := roleOf(key)
	switch {
	case own != plain:
		return own
	case ofObject == network || ofObject == version:
		return ofObject
	case ofObject == secret:
		return maybeSecret
	case ofObject == host && key == "name":
		return host
	}
	return plain
}

func (w *walker) list(list []any, of role) {
	previous, inKey := "", false
	for i, item := range list {
		text, isText := item.(string)
		itemRole := of
		if isText {
			itemRole = roleAfter(previous, text, len(list) == 2 || w.isInPairs(), of)
		}
		if isText && inKey && text != Removed { // a key's file, line by line
			if edited := w.edit(text, []span{{0, len(text), PrivateKey}}); edited != text {
				list[i] = edited
			}
		} else if edited, changed := w.walk(item, itemRole); changed {
			list[i] = edited
		}
		opensKey := strings.Contains(text, "-BEGIN ") && strings.Contains(text, privateKeyLabel)
		inKey = (inKey || opensKey) && !strings.Contains(text, armourEndLabel)
		previous = text
	}
}

// isInPairs reports whether the list at hand is one of headers or variables, where names and values take turns.
func (w *walker) isInPairs() bool {
	if len(w.path) == 0 {
		return false
	}
	word, _ := lastWord(w.path[len(w.path)-1])
	return word == "headers" || word == "header" || word == "env" || word == "environment"
}

// roleAfter is the role of a text in a list, where the item before it may be its name: a flag, or the first of a pair.
func roleAfter(previous, text string, mayBePair bool, ofList role) role {
	if previous == "" || len(previous) > maxFieldName || wordEnd(previous, 0) != len(previous) || isFlag(text) {
		return ofList
	}
	named := roleOf(previous)
	// The names of headers and variables have capitals or hyphens, which a list of fields does not.
	isHeader := previous != strings.ToLower(previous) || strings.Contains(previous, "-")
	switch {
	case named == plain || ofList.isSecret() || ofList == host:
	case isFlag(previous), mayBePair && isPair(named, text), mayBePair && isHeader && roleOf(text) == plain:
		return named
	}
	return ofList
}
