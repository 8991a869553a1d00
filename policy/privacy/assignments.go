package privacy

import "strings"

// binding is the way in which a text puts a value under a name.
type binding int

const (
	unbound  binding = iota
	byEquals         // NAME=VALUE, <NAME>VALUE and --NAME VALUE
	byColon          // NAME: VALUE, which prose has too
	byOrder          // "NAME", "VALUE" and | NAME | VALUE |, which a list of names has too
)

const quotes = "\"'`"

// assignment looks at the value that follows a word, if the word is the name of one.
func (s *searcher) assignment(start, end int) {
	name := s.text[start:end]
	how, at := s.bindingAfter(start, end)
	if how == unbound {
		return
	}
	if name == "value" || name == "Value" { // name: API_KEY, value: VALUE
		stated, statedAt := s.wordBefore(start)
		label, _ := s.wordBefore(statedAt)
		if strings.EqualFold(label, "name") || strings.EqualFold(label, "key") {
			name = stated
		}
	}
	of := roleOf(name)
	if of == plain || of == network || of == version {
		return
	}
	s.namesInValue++
	if start >= s.valueEnd {
		s.namesInValue = 0
	} else if s.namesInValue > maxTries {
		return
	}
	from, to, quoted := s.valueAt(at, s.isVariableLine(start, end))
	if !quoted && how == byColon {
		to = s.headerEnd(name, from, to)
	}
	s.valueEnd = max(s.valueEnd, to)
	value := s.text[from:to]
	switch {
	case value == "" || value[0] == ' ',
		how == byOrder && !isPair(of, value),
		isFlag(name) && value[0] == '-',
		!quoted && (s.isExpression(name, from, to) || s.isIdentifier(start, end, from, to)),
		!quoted && how == byColon && s.isProse(from, to):
		return // what follows the name is no value of it
	}

	before := len(s.found)
	s.judge(of, from, to)
	isFound := len(s.found) > before
	isList := quoted && s.byteAt(s.skip(at, " \t")) == '['
	switch {
	case isList, takesSeveral(name) && isFound:
		s.furtherValues(of, to, quoted)
	case takesSeveral(name) && of == host: // after localhost
		s.furtherValues(maybeHost, to, quoted)
	case quoted: // the quotes held all of it
	case !of.isSecret():
		s.furtherHosts(from, s.until(from, "\n"))
	case isFound:
		s.add(from, s.phraseEnd(start, to), Credential)
	}
}

// phraseEnd takes a secret without quotes past its spaces, if its name starts the line or a quoted text. It stops at
// a comment or the next name, and adds nothing where the line is a command.
func (s *searcher) phraseEnd(nameStart, end int) int {
	const deepestIndent = 40
	ends := "\r\n"
	indented := strings.TrimRight(s.text[max(0, nameStart-deepestIndent):nameStart], " \t-")
	switch opening := s.byteAt(nameStart - 1); {
	case strings.IndexByte(quotes, opening) >= 0 && !isCloser(s.byteAt(wordEnd(s.text, nameStart))):
		ends += string(opening)
	case indented != "" && !strings.HasSuffix(indented, "\n"):
		return end
	}
	rest := strings.TrimRight(s.text[end:s.until(end, ends)], ` \`)
	length := 0
	for word := range strings.SplitSeq(rest, " ") {
		if isFlag(word) {
			return end
		}
		if strings.HasPrefix(word, "#") || strings.Contains(word, "=") || strings.HasSuffix(word, ":") {
			break
		}
		length += len(word) + 1
	}
	return end + max(length-1, 0)
}

// headerEnd takes the value of an HTTP header that has several words to the end of its line.
func (s *searcher) headerEnd(name string, start, end int) int {
	firstWord := s.text[start:end]
	isCookie := strings.HasSuffix(strings.ToLower(name), "cookie") && strings.Contains(firstWord, "=")
	if isCookie || isScheme(firstWord) {
		return s.until(start, quotes+"\\\r\n")
	}
	return end
}

// bindingAfter also returns where the value may start.
func (s *searcher) bindingAfter(start, end int) (binding, int) {
	closed := end
	for isCloser(s.byteAt(closed)) {
		closed++
	}
	at := closed
	for s.byteAt(at) == ' ' {
		at++
	}
	switch mark, next := s.byteAt(at), s.byteAt(at+1); {
	case mark == '=' && next == '=', mark == ':' && next == ':':
		return unbound, at
	case mark == '=' && next == '>', mark == ':' && next == '=':
		return byEquals, at + 2
	case mark == '=', mark == '>' && s.byteAt(start-1) == '<':
		return byEquals, at + 1
	case mark == ':':
		return byColon, s.skip(at+1, "*")
	case isFlag(s.text[start:end]):
		return byEquals, s.nextArgument(closed)
	case mark == ',' && closed > end, mark == '|':
		return byOrder, s.skip(at+1, spaces)
	}
	return unbound, at
}

// isCloser is true of what may end a name: a quote, which may be escaped, a bracket, or Markdown's stars.
func isCloser(b byte) bool {
	return b == '"' || b == '\'' || b == '\\' || b == '`' || b == ']' || b == '*'
}

// nextArgument passes what parts two arguments in a command line, a JSON list or a YAML list.
func (s *searcher) nextArgument(at int) int {
	at = s.skip(at, ", \t\\")
	nextLine := s.skip(at, spaces)
	switch {
	case strings.HasPrefix(s.text[nextLine:], "- "):
		return nextLine + len("- ")
	case s.byteAt(at-1) == ',' || s.byteAt(at-1) == '\\':
		return nextLine
	}
	return at
}

// isVariableLine reports whether NAME= starts a line, as in an environment. Then only a space ends the value.
func (s *searcher) isVariableLine(start, end int) bool {
	return s.byteAt(end) == '=' && (start == 0 || s.text[start-1] == '\n')
}

// valueAt finds the value that starts at a place, without its quotes. Of a list it takes the first item.
func (s *searcher) valueAt(at int, wholeWord bool) (start, end int, quoted bool) {
	start = s.skip(at, " \t")
	opening := start
	if s.byteAt(opening) == '[' {
		opening = s.skip(opening+1, spaces)
	}
	escaped := s.byteAt(opening) == '\\'
	opening = s.skip(opening, `\`)
	switch quote := s.byteAt(opening); {
	case strings.IndexByte(quotes, quote) >= 0:
		end = s.until(opening+1, string(quote)+"\r\n")
		for escaped && end > opening+1 && s.text[end-1] == '\\' {
			end--
		}
		return opening + 1, end, true
	case strings.HasPrefix(s.text[start:], Removed):
		return start, start, false
	case wholeWord:
		end = s.until(start, spaces)
		first, next, _ := strings.Cut(s.text[start:end], ",")
		if isPlaceholder(first) && strings.Contains(next, "=") { // api_key=None,seed=0
			end = start + len(first)
		}
		return start, end, false
	}
	return start, s.until(start, spaces+quotes+`\,;&<()[]}|`), false
}

// isExpression reports whether a value without quotes is a program's expression, such as args.api_key or getenv("KEY").
func (s *searcher) isExpression(name string, start, end int) bool {
	value := s.text[start:end]
	isCalled := s.byteAt(end) == '(' || (s.byteAt(end) == '[' && !isDigit(s.byteAt(end+1)))
	return isCalled || value == name || strings.HasSuffix(value, "."+name) || strings.HasPrefix(value, "self.") ||
		strings.HasPrefix(value, "args.")
}

// isIdentifier reports whether a value without quotes is a program's variable, by the way that it is bound to its name:
// as in f(host=name), {"host": name} or an indented host = name.
func (s *searcher) isIdentifier(nameStart, nameEnd, start, end int) bool {
	value := s.text[start:end]
	if wordEnd(value, 0) != len(value) || strings.ContainsAny(value, digits+"-") || isFlag(s.text[nameStart:nameEnd]) {
		return false
	}
	switch s.text[nameEnd:start] {
	case "=":
		before := s.text[:nameStart]
		isInCall := strings.HasSuffix(before, "(") || strings.HasSuffix(before, "  ") || strings.HasSuffix(before, ", ")
		return isInCall && (s.byteAt(end) == ',' || s.byteAt(end) == ')')
	case " = ":
		startsLine := nameStart == 0 || s.text[nameStart-1] == '\n'
		return !startsLine || strings.ContainsAny(value, "_.")
	}
	return isCloser(s.byteAt(nameEnd)) && s.byteAt(nameEnd) != '*'
}

// isProse reports whether a value is only the first word of a sentence.
func (s *searcher) isProse(start, end int) bool {
	next := s.byteAt(end + 1)
	goesOn := s.byteAt(end) == ' ' && (isLetter(next) || isDigit(next))
	return goesOn && !strings.ContainsAny(s.text[start:end], digits+"._")
}

// isPair tells a name with its value from two names in a row, such as "host", "device".
func isPair(of role, value string) bool {
	if roleOf(value) != plain && !strings.ContainsAny(value, digits+"-") {
		return false
	}
	if of.isSecret() {
		return strings.ContainsAny(value, digits+"-= ") || len(value) >= shortestToken
	}
	return looksLikeHost(value) && strings.ContainsAny(value, digits+".")
}
