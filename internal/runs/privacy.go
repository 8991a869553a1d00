package runs

import (
	"fmt"
	"maps"
	"net"
	"regexp"
	"slices"
	"strings"
	"sync"

	"example.com/fpm/digest"
	"example.com/fpm/internal/document"
)

const (
	strippedField = "fpm_stripped"
	removed       = "[removed]"
)

// Leak is something in a file that must not be published. It never holds the value.
type Leak struct{ Field, What string }

var private = sync.OnceValue(func() (p struct{ secretKey, hostKey, addressKey, secret, uuid, address *regexp.Regexp }) {
	p.secretKey = regexp.MustCompile(`(?i)(api[-_]?key|passw(or)?d|secret|secret[-_]?(access[-_]?)?key|authorization|credentials?|(^|(hf|hub|auth|access|bearer|api|session)[-_])token)$`)
	p.hostKey = regexp.MustCompile(`(?i)(^|_)(host|host_?name|node_?name|fqdn|addr|ip|ip_address)s?$`)
	p.addressKey = regexp.MustCompile(`(?i)(url|uri|endpoint)s?(_configured|_successful)?$|command$|^args$`)
	p.secret = regexp.MustCompile(`\b(hf_[A-Za-z0-9]{20,}|sk-[\w-]{20,}|gh[pousr]_[A-Za-z0-9]{30,}|AKIA[A-Z0-9]{16}|nvapi-[\w-]{20,})|` +
		`Bearer +[\w.~+/=-]{8,}|--(api[-_]key|hf[-_]token|token)[ =]+\\?["']?[^\s"'\\<*\[]+|://[^/\s:@"]+:[^/\s@"]+@`)
	p.uuid = regexp.MustCompile(`(?i)\b(GPU|MIG)-[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	p.address = regexp.MustCompile(`(?:://|--(?:url|host|base-url)[ =]+["']?(?:\w+://)?)(\[[0-9a-fA-F:]+\]|[\w.-]+)|^([\w.-]+):\d+(?:/|$)`)
	return p
})

func isLocal(host string) bool {
	if name, _, err := net.SplitHostPort(host); err == nil {
		host = name
	}
	ip := net.ParseIP(strings.Trim(host, "[]"))
	return host == "" || host == removed || strings.EqualFold(host, "localhost") || ip.IsLoopback() || ip.IsUnspecified()
}

func namesHost(text string) bool {
	return slices.ContainsFunc(private().address.FindAllStringSubmatch(text, -1), func(match []string) bool { return !isLocal(match[1] + match[2]) })
}

// scrubber finds leaks while it makes a copy without them.
type scrubber struct {
	leaks []Leak
	uuids map[string]string
}

func (s *scrubber) note(field, what string) {
	if leak := (Leak{field, what}); len(s.leaks) < 100 && !slices.Contains(s.leaks, leak) {
		s.leaks = append(s.leaks, leak)
	}
}

// text gives each card a number in place of its UUID, so that equal cards stay equal.
func (s *scrubber) text(field, text string) string {
	text = private().secret.ReplaceAllStringFunc(text, func(string) string { s.note(field, "a credential"); return removed })
	return private().uuid.ReplaceAllStringFunc(text, func(uuid string) string {
		if strings.Trim(uuid[4:], "0-") == "" {
			return uuid
		}
		if s.note(field, "a card's UUID"); s.uuids[uuid] == "" {
			s.uuids[uuid] = fmt.Sprint("card-", len(s.uuids))
		}
		return s.uuids[uuid]
	})
}

func (s *scrubber) value(field, key string, value any) any {
	switch value := value.(type) {
	case document.Object:
		clean := document.Object{}
		for _, name := range slices.Sorted(maps.Keys(value)) {
			shown := s.text(field, name)
			if key == "endpoints" && namesHost(name) {
				s.note(field, "a host name")
				shown = fmt.Sprint("endpoint-", len(clean))
			}
			clean[shown] = s.value(strings.TrimPrefix(field+"."+shown, "."), name, value[name])
			if name == "generated_texts" || (name == "text" && key == "records") {
				delete(clean, shown)
			}
		}
		return clean
	case []any:
		clean := make([]any, len(value))
		for i, item := range value {
			clean[i] = s.value(field, key, item)
		}
		return clean
	case string:
		p := private()
		masked := strings.Trim(value, "*") == "" || slices.Contains([]string{removed, "<redacted>", "[redacted]", "empty", "none"}, strings.ToLower(value))
		switch {
		case masked:
			return value
		case p.secretKey.MatchString(key):
			s.note(field, "a credential")
		case p.hostKey.MatchString(key) && !isLocal(value), p.addressKey.MatchString(key) && namesHost(value):
			s.note(field, "a host name")
		default:
			return s.text(field, value)
		}
		return removed
	}
	return value
}

// Leaks looks through a file: its JSON field by field, and all its text for what is private wherever it stands.
func Leaks(saved []byte) []Leak {
	s := &scrubber{uuids: map[string]string{}}
	documents, _ := document.ParseStream(saved)
	if s.value("", "", documents); s.leaks == nil {
		text, _ := document.Text(saved)
		s.text("", string(text))
	}
	return s.leaks
}

// Cleaned returns the file's records without what is private, and without generated text.
func (f *File) Cleaned() []any {
	return (&scrubber{uuids: map[string]string{}}).value("", "", f.documents).([]any)
}

// Strip returns a cleaned copy of a file. Each JSON record in it is marked with the digest of the original.
func Strip(saved []byte, isJSON bool) (clean []byte, err error) {
	if text, err := document.Text(saved); !isJSON || isTelemetry(text) {
		return []byte((&scrubber{uuids: map[string]string{}}).text("", string(text))), err
	}
	f := &File{}
	f.documents, err = document.ParseStream(saved)
	for _, record := range f.Cleaned() {
		mark := document.Object{strippedField: document.Object{"original_sha256": digest.Of(saved).String()}}
		clean = append(clean, document.Format(document.Merge(document.As[document.Object](record), mark))...)
	}
	return clean, err
}
