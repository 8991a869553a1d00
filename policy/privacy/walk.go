package privacy

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"example.com/fpm/internal/formats/document"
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
	case int64, float64:
		const shortestPIN = 4 // a shorter number is a count or a switch
		if of != secret {
			break
		}
		if number := fmt.Sprint(value); len(number) >= shortestPIN {
			edited = w.text(number, of)
			return edited, edited != number
		}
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
		if keyRole == network && cleanKey == key && w.isHostKey(key, object[key]) {
			cleanKey = w.text(key, host)
		}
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

// isHostKey reports whether the object at hand lists machines, and a key in it is the name of one.
func (w *walker) isHostKey(key string, member any) bool {
	switch w.lastWordOfPath() {
	case "hosts", "hostnames":
		_, isObject := member.(document.Object)
		return isObject || looksLikeHost(key)
	case "nodes", "servers", "peers":
		return isNumberedHost(key) || isIP(key)
	}
	return false
}

func (w *walker) lastWordOfPath() string {
	if len(w.path) == 0 {
		return ""
	}
	word, _ := lastWord(w.path[len(w.path)-1])
	return word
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
	case ofObject == secret && key != "name" && key != "secretName":
		return maybeSecret
	case ofObject == host && key == "name":
		return host
	}
	return plain
}

func (w *walker) list(list []any, of role) {
	previous, inKey := "", false
	var command arguments
	for i, item := range list {
		text, isText := item.(string)
		itemRole := of
		if isText {
			itemRole = roleAfter(previous, text, len(list) == 2 || w.isInPairs(), of)
			if named := command.next(text); named != plain {
				itemRole = named
			}
		}
		if edited, changed := w.item(item, itemRole, inKey); changed {
			list[i] = edited
		}
		opensKey := strings.Contains(text, "-BEGIN ") && strings.Contains(text, privateKeyLabel)
		inKey = (inKey || opensKey) && !strings.Contains(text, armourEndLabel)
		previous = text
	}
}

// item is walk for an item of a list. inKey says that the list is a key's file, line by line, and the key has begun.
func (w *walker) item(item any, of role, inKey bool) (edited string, changed bool) {
	text, isText := item.(string)
	if isText && inKey && text != Removed {
		edited = w.edit(text, []span{{start: 0, end: len(text), kind: PrivateKey}})
		return edited, edited != text
	}
	if found := w.secretVariable(text); found != nil {
		edited = w.edit(text, found)
		return edited, edited != text
	}
	return w.walk(item, of)
}

// secretVariable finds the secret in an item NAME=VALUE of an environment, where the value is all the rest.
func (w *walker) secretVariable(item string) []span {
	name, _, isSet := strings.Cut(item, "=")
	if !isSet || !w.isInPairs() {
		return nil
	}
	if name != strings.ToUpper(name) || wordEnd(name, 0) != len(name) || !roleOf(name).isSecret() {
		return nil
	}
	s := searcher{text: item, inRun: w.inRun}
	s.judge(roleOf(name), len(name)+1, len(item))
	if s.found == nil {
		return nil
	}
	found := append(search(item, plain, w.inRun), s.found...)
	sortSpans(found)
	return found
}

// isInPairs reports whether the list at hand is one of headers or variables, where names and values take turns.
func (w *walker) isInPairs() bool {
	word := w.lastWordOfPath()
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
