package privacy

import "strings"

// homePath looks at a folder named home or Users. What is private is the account's name that follows.
func (s *searcher) homePath(start, end int) {
	const separators = `/\`
	from := s.skip(end, separators)
	if strings.IndexByte(separators, s.byteAt(start-1)) < 0 || from == end || s.isInLink(start) {
		return
	}
	to := wordEnd(s.text, from)
	account := strings.TrimRight(s.text[from:to], ".")
	if account != "" && account[0] != '.' && account != "Shared" && account != "Public" && account != "USER" {
		s.add(from, from+len(account), HomePath)
	}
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
