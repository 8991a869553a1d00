package privacy

import (
	"cmp"
	"slices"
	"strings"
)

// span is private data in a text.
type span struct {
	start, end int
	kind       Kind
}

// searcher passes over a text once, word by word. The bytes in a word and the one after it decide which of the
// closer looks it gets, and most words get none.
type searcher struct {
	text  string
	role  role // of the whole text
	inRun bool
	found []span
	// secretEnd is the end of the last secret. Nothing inside one needs a look.
	secretEnd int
	// valueEnd is the end of the last value that stood under a name, and namesInValue counts the names inside it.
	valueEnd, namesInValue int
}

// maxTries is how often one word or value gets a closer look. It keeps the search linear on text such as "a=a=a=".
const maxTries = 8

// search returns the private data in a text, in order. Spans may overlap.
func search(text string, of role, inRun bool) []span {
	s := searcher{text: text, role: of, inRun: inRun}
	s.judge(of, 0, len(text))
	for at := s.secretEnd; at < len(text); {
		if byteClass[text[at]] == 0 {
			at++
			continue
		}
		start := afterEscape(text, at)
		var classes uint8
		for at = start; at < len(text) && byteClass[text[at]] != 0; at++ {
			classes |= byteClass[text[at]]
		}
		if at > start {
			s.word(start, at, classes)
		}
		at = max(at, s.secretEnd)
	}
	sortSpans(s.found)
	return s.found
}

func sortSpans(spans []span) {
	slices.SortStableFunc(spans, func(a, b span) int { return cmp.Compare(a.start, b.start) })
}

// maxSpans bounds the memory of one search. Secrets have as much room again, so that nothing crowds them out.
const maxSpans = 100_000

func (s *searcher) add(start, end int, kind Kind) {
	if len(s.found) < maxSpans || (kind.IsSecret() && len(s.found) < 2*maxSpans) {
		s.found = append(s.found, span{start: start, end: end, kind: kind})
	}
	if kind.IsSecret() {
		s.secretEnd = max(s.secretEnd, end)
	}
}

func (s *searcher) word(start, end int, classes uint8) {
	const shortestIP = len("1.1.1.1")
	next := s.byteAt(end)
	if classes&dotClass != 0 && end-start >= shortestIP {
		s.ipv4(start, end)
	}
	if next == ':' {
		s.ipv6(start, end)
	}
	if next == '@' {
		s.email(start, end)
	}
	if classes&letterClass == 0 {
		return
	}
	if end-start >= shortestToken {
		s.tokens(start, end)
	}
	if strings.HasPrefix(s.text[end:], "://") {
		s.url(end + len("://"))
		return
	}
	if next == ':' {
		s.ncclLine(start, end)
		s.stepDaemon(start, end)
	}
	if next == ':' || classes&dotClass != 0 || s.role == network {
		s.hostName(start)
	}
	if strings.HasSuffix(s.text[start:end], "-BEGIN") {
		s.privateKey(start, end)
	}
	switch s.text[start:end] {
	case "home", "homes", "home1", "home2", "Users", "users":
		s.homePath(start, end)
	case "Bearer", "bearer", "Basic":
		s.authorisation(start, end)
	case "BEGIN", "PRIVATE", "PuTTY-User-Key-File-2", "PuTTY-User-Key-File-3":
		s.privateKey(start, end)
	case "sig", "Signature", "X-Amz-Signature", "X-Goog-Signature", "key":
		s.signedLink(start, end)
	case "-u", "--user":
		s.userAndPassword(end)
	case "-H", "-w", "-p", "login", "--relogin":
		s.option(end)
	case "password":
		s.netrc(start, end)
	case "srun", "ON", "Linux", "Darwin":
		s.logLine(start, end)
	case "hooks.slack.com", "discord.com", "discordapp.com":
		s.webhook(end)
	}
	s.assignment(start, end)
}

// judge decides on a value by the role of its name.
func (s *searcher) judge(of role, start, end int) {
	if of == plain || of == network || of == version {
		return
	}
	for start < end && s.text[start] == ' ' {
		start++
	}
	switch {
	case isPlaceholder(s.text[start:end]):
	case of.isSecret():
		s.namedSecret(of, start, end)
	default:
		s.namedHost(of, start, end)
		s.furtherHosts(start, end)
	}
}

// byteAt returns 0 outside the text.
func (s *searcher) byteAt(at int) byte {
	if at < 0 || at >= len(s.text) {
		return 0
	}
	return s.text[at]
}

// skip returns the first place from at whose byte is not in the set. It gives up after a deep indentation's length.
func (s *searcher) skip(at int, set string) int {
	const farthest = 200
	limit := min(at+farthest, len(s.text))
	for at < limit && strings.IndexByte(set, s.text[at]) >= 0 {
		at++
	}
	return at
}

// until returns the first place from at whose byte is in the set. It gives up after the longest value's length.
func (s *searcher) until(at int, set string) int {
	ahead := s.text[at:min(at+longestValue, len(s.text))]
	if i := strings.IndexAny(ahead, set); i >= 0 {
		return at + i
	}
	return at + len(ahead)
}

// wordBefore returns the word that comes last before a place, if it is near, and where it starts.
func (s *searcher) wordBefore(at int) (word string, start int) {
	const farthest = 100
	limit := max(0, at-farthest)
	end := at
	for end > limit && byteClass[s.text[end-1]] == 0 {
		end--
	}
	start = end
	for start > limit && byteClass[s.text[start-1]] != 0 {
		start--
	}
	return s.text[start:end], start
}

// A word is made of the bytes of these classes.
const (
	letterClass = 1 << iota
	digitClass
	dotClass
	joinerClass
)

const (
	digits       = "0123456789"
	spaces       = " \t\r\n"
	longestValue = 4096
)

var byteClass = func() (classes [256]uint8) {
	for letter := 'a'; letter <= 'z'; letter++ {
		classes[letter] = letterClass
		classes[letter-'a'+'A'] = letterClass
	}
	for _, digit := range digits {
		classes[digit] = digitClass
	}
	classes['.'] = dotClass
	classes['-'] = joinerClass
	classes['_'] = joinerClass
	return classes
}()

func isLetter(b byte) bool { return byteClass[b] == letterClass }
func isDigit(b byte) bool  { return byteClass[b] == digitClass }
func isUpper(b byte) bool  { return b >= 'A' && b <= 'Z' }
func isLower(b byte) bool  { return b >= 'a' && b <= 'z' }

func wordEnd(text string, at int) int {
	for at < len(text) && byteClass[text[at]] != 0 {
		at++
	}
	return at
}

// afterEscape returns where a word really starts, if it follows \n, %20 or a terminal's colour code.
func afterEscape(text string, at int) int {
	if at == 0 {
		return at
	}
	switch text[at-1] {
	case '\\':
		if text[at] == 'n' || text[at] == 't' || text[at] == 'r' {
			return at + 1
		}
	case '%':
		if isDigit(text[at]) && wordEnd(text, at) > at+2 {
			return at + 2
		}
	case '[', ';':
		rest := strings.TrimLeft(text[at:], digits)
		if isDigit(text[at]) && strings.HasPrefix(rest, "m") {
			return len(text) - len(rest) + 1
		}
	}
	return at
}
