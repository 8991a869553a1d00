package privacy

import (
	"strings"
	"unicode"
)

// homePath looks at a folder named home or Users. What is private is the account's name that follows.
func (s *searcher) homePath(start, end int) {
	const separators = `/\`
	from := s.skip(end, separators)
	if strings.IndexByte(separators, s.byteAt(start-1)) < 0 || from == end || s.isInLink(start) {
		return
	}
	to := s.accountEnd(from)
	if next := s.skip(to, separators); next > to && groupsAccounts(s.text[from:to]) && s.accountEnd(next) > next {
		to = s.accountEnd(next)
	}
	if s.text[start:end] == "Users" && to > from {
		to = s.fullNameEnd(to)
	}
	account := strings.TrimRight(s.text[from:to], ".")
	if account != "" && account[0] != '.' && account != "Shared" && account != "Public" && account != "USER" {
		s.add(from, from+len(account), HomePath)
	}
}

// accountEnd returns the end of a folder's name, which may have letters of any script.
func (s *searcher) accountEnd(start int) int {
	ahead := s.text[start:min(start+longestHost, len(s.text))]
	length := strings.IndexFunc(ahead, func(r rune) bool {
		return !unicode.IsLetter(r) && !unicode.IsMark(r) && !strings.ContainsRune(digits+"._-", r)
	})
	if length < 0 {
		return start + len(ahead)
	}
	return start + length
}

// groupsAccounts reports whether a folder holds homes and is not one itself: an initial, a number or a domain.
func groupsAccounts(folder string) bool {
	const longestInitials = 2
	zone := zoneOf(folder)
	isDomain := publicZones[zone] || internalZones[zone] || len(zone) == longestInitials
	return folder != "" && folder[0] != '.' && (len(folder) <= longestInitials || isDomain || strings.Trim(folder, digits) == "")
}

// fullNameEnd passes the other words of an account such as "Alice van Dijk" or "Alice O'Neil". They count if they have
// capitals, or if a Windows path goes on after them.
func (s *searcher) fullNameEnd(end int) int {
	const mostWords = 3
	at := end
	for range mostWords {
		next := s.accountEnd(min(at+1, len(s.text)))
		if (s.byteAt(at) != ' ' && s.byteAt(at) != '\'') || next <= at+1 || s.byteAt(next) == ':' {
			break
		}
		if isUpper(s.text[at+1]) || s.byteAt(next) == '\\' {
			end = next
		}
		at = next
	}
	return end
}

// isInLink reports whether a place is in the path of a web page, or in a relative path.
func (s *searcher) isInLink(at int) bool {
	const reach = 200
	path := s.text[max(0, at-reach):at]
	path = path[strings.LastIndexAny(path, spaces+quotes+"=,;([<")+1:]
	isRelative := path != "" && isLetter(path[0]) && !strings.ContainsAny(path, `:\`)
	return isRelative || strings.Contains(path, "http://") || strings.Contains(path, "https://")
}

// email looks at a word before "@", which may also be a login such as a shell's prompt shows.
func (s *searcher) email(start, at int) {
	user := s.text[start:at]
	end := s.hostEnd(at + 1)
	domain := s.text[at+1 : end]
	zone := zoneOf(domain)
	isCountry := len(zone) == 2 && isLetter(zone[0]) && isLetter(zone[1]) && !sourceEndings[zone]
	before, beforeStart := s.wordBefore(start)
	switch {
	case domain == "" || strings.Contains(user, "noreply") || (user == "git" && isHarmless(domain)):
	case publicZones[zone] || internalZones[zone] || isCountry:
		if s.byteAt(start-1) == '+' {
			start = beforeStart
		}
		s.add(start, end, Email)
	case before == "ssh" || strings.HasPrefix(s.text[end:], ":~") || strings.HasPrefix(s.text[end:], ":/"):
		if !isHarmless(domain) {
			s.add(start, end, Host)
		}
	}
}
