package privacy

import (
	"net/netip"
	"path"
	"strings"
)

var (
	// internalZones end the names that only a private network resolves.
	internalZones = setOf("internal local localdomain lan corp intranet cluster svc")
	publicZones   = setOf("com org net edu gov io ai dev cloud info tech app example test invalid")
	// publicSites are where code, models and papers live. To name one says nothing about a lab.
	publicSites = setOf(`github.com githubusercontent.com gitlab.com huggingface.co hf.co pypi.org pytorch.org
		python.org docker.io docker.com ghcr.io nvcr.io quay.io arxiv.org apache.org vllm.ai sglang.ai readthedocs.io
		docs.nvidia.com developer.nvidia.com`)
	sourceEndings = setOf("py pyx go rs c cc cpp cu cuh h hpp js ts java sh so md txt log json yaml yml")
	// hostNouns are the words that a host's name follows.
	hostNouns = setOf("host hostname node server peer ip inet addr address tcp ssh ping lookup resolve reach")
	// hostVerbs make a host of what follows a preposition, as in "cannot connect to X".
	hostVerbs = []string{"connect", "listen", "running", "serving", "refused", "bound", "route", "timed out", "request"}
	// ownNames are what any machine calls itself.
	ownNames = setOf("localhost localhost.localdomain host.docker.internal")
)

const longestHost = 253

// zoneOf returns the last label of a name, or nothing if it has only one.
func zoneOf(name string) string {
	dot := strings.LastIndexByte(name, '.')
	if dot <= 0 {
		return ""
	}
	return strings.ToLower(name[dot+1:])
}

// isHarmless reports whether a host is the same for everyone: the machine itself, or a well-known site.
func isHarmless(name string) bool {
	name = strings.ToLower(strings.Trim(name, "[]"))
	if ip, err := netip.ParseAddr(name); err == nil {
		return ip.IsLoopback() || ip.IsUnspecified()
	}
	if ownNames[name] || isPlaceholder(name) || isPlatform(name) {
		return true
	}
	for name != "" {
		if publicSites[name] {
			return true
		}
		_, name, _ = strings.Cut(name, ".")
	}
	return false
}

func isIP(name string) bool {
	_, err := netip.ParseAddr(strings.Trim(name, "[]"))
	return err == nil
}

// looksLikeHost tells gpu-17, node4 and db.acme.com from a plain word, a number or a file.
func looksLikeHost(name string) bool {
	if isIP(name) {
		return true
	}
	return name != "" && isLetter(name[0]) && wordEnd(name, 0) == len(name) && !strings.Contains(name, "_") &&
		strings.ContainsAny(name, digits+".-") && !sourceEndings[zoneOf(name)]
}

// hostEnd returns the end of the name or bracketed address that starts at a place.
func (s *searcher) hostEnd(start int) int {
	if s.byteAt(start) == '[' {
		end := s.skip(start+1, digits+"abcdefABCDEF:.")
		if s.byteAt(end) == ']' {
			return end + 1
		}
	}
	end := wordEnd(s.text[:min(start+longestHost, len(s.text))], start)
	return start + len(strings.TrimRight(s.text[start:end], ".-"))
}

// portAt returns the digits of the ":8000" at a place, if there is one.
func (s *searcher) portAt(at int) string {
	const longestPort = 5
	if s.byteAt(at) != ':' {
		return ""
	}
	port := s.text[at+1 : s.hostEnd(at+1)]
	if len(port) < 2 || len(port) > longestPort || strings.Trim(port, digits) != "" {
		return ""
	}
	return port
}

func (s *searcher) addHost(start, end int) {
	if !isHarmless(s.text[start:end]) {
		s.add(start, end, Host)
	}
}

// namedHost takes a value for a host because of its name.
func (s *searcher) namedHost(of role, start, end int) {
	value := s.text[start:end]
	if scheme, _, isURL := strings.Cut(value, "://"); isURL {
		if s.inRun || of == host {
			s.addHostOfURL(start, start+len(scheme)+len("://"), true)
		}
		return
	}
	if isIP(value) {
		s.addHost(start, end)
		return
	}
	nameEnd := min(s.hostEnd(start), end)
	name := s.text[start:nameEnd]
	hasSlots := of == host && s.byteAt(nameEnd) == ':' && isDigit(s.byteAt(nameEnd+1)) // as MPI has them
	hasPort := hasSlots || s.portAt(nameEnd) != ""
	switch {
	case name == "" || isHarmless(name) || isQuantity(name) || strings.Contains(value, "$") || strings.HasPrefix(name, "0x"):
	case hasPort || isIP(name):
		s.add(start, nameEnd, Host)
	case of == host && (!strings.Contains(value, " ") || strings.Contains(value, ", ")):
		s.add(start, end, Host)
	case of == address && looksLikeHost(name) && (nameEnd == end || (s.inRun && zoneOf(name) != "")):
		s.add(start, nameEnd, Host)
	case of == maybeHost && nameEnd == end && isNumberedHost(name):
		s.add(start, nameEnd, Host)
	}
}

// furtherHosts looks at the rest of a list of hosts, up to a limit. Ports and counts may stand between them.
func (s *searcher) furtherHosts(start, limit int) {
	end := s.hostEnd(start)
	first := s.text[start:end]
	if !looksLikeHost(first) || isPlatform(first) {
		return
	}
	wasFound := len(s.found) > 0 && s.found[len(s.found)-1].start == start
	if !wasFound && !isIP(first) {
		return
	}
	for {
		start = s.skip(end, ":, ")
		if start == end || start >= limit {
			return
		}
		end = min(s.hostEnd(start), limit)
		name := s.text[start:end]
		isAlike := strings.TrimRight(name, digits) == strings.TrimRight(first, digits)
		hasSlots := s.byteAt(start-1) == ',' && s.byteAt(end) == ':' && isDigit(s.byteAt(end+1))
		switch {
		case name == "" || s.byteAt(end) == '=':
			return
		case strings.Trim(name, digits) == "":
		case isIP(name) || isAlike || isNumberedHost(name) || hasSlots:
			s.addHost(start, end)
		default:
			return
		}
		s.valueEnd = max(s.valueEnd, end)
	}
}

// isNumberedHost reports whether a name is like those of a cluster's machines, gpu-node-17 or gpu-017, and unlike llama-3.
func isNumberedHost(name string) bool {
	stem := strings.TrimRight(name, digits)
	number := name[len(stem):]
	if number == "" || !looksLikeHost(name) || name != strings.ToLower(name) {
		return false
	}
	return strings.Contains(stem, "node-") || strings.Contains(stem, "host") || strings.HasPrefix(stem, "gpu") ||
		(len(number) > 1 && (number[0] == '0' || stem == "node") && !strings.HasSuffix(stem, "."))
}

// url looks at what follows "://".
func (s *searcher) url(start int) {
	authority := s.text[start:s.until(start, spaces+quotes+`\/<>`)]
	if at := strings.LastIndexByte(authority, '@'); at >= 0 {
		user, password, hasPassword := strings.Cut(authority[:at], ":")
		if hasPassword && !isPlaceholder(password) {
			s.add(start, start+at, Credential)
		} else if !hasPassword && len(user) >= shortestToken && !isPlaceholder(user) {
			s.add(start, start+at, Credential)
		}
	}
	_, schemeStart := s.wordBefore(start)
	s.addHostOfURL(schemeStart, start, s.inRun && s.role == network)
}

// namelessSchemes have a bucket, an image or a path where others have a host.
var namelessSchemes = setOf("file s3 gs az hf oci docker unix ipc inproc env dyn pkg sqlite")

// addHostOfURL passes a public name without a port, which is a link, unless every name counts.
func (s *searcher) addHostOfURL(schemeStart, start int, everyName bool) {
	if namelessSchemes[strings.TrimSuffix(s.text[schemeStart:start], "://")] {
		return
	}
	start += strings.LastIndexByte(s.text[start:s.until(start, spaces+quotes+`\/<>`)], '@') + 1
	end := s.hostEnd(start)
	name := s.text[start:end]
	zone := zoneOf(name)
	if everyName || zone == "" || internalZones[zone] || isIP(name) || s.portAt(end) != "" {
		s.addHost(start, end)
	}
}

// isIntroduced reports whether the words before a place announce a host: "host X" or "cannot connect to X".
func (s *searcher) isIntroduced(start int) bool {
	const reach = 40
	word, wordStart := s.wordBefore(start)
	word = strings.ToLower(word)
	switch word {
	case "to", "on", "at", "from", "by", "with":
		before := strings.ToLower(s.text[max(0, wordStart-reach):wordStart])
		for _, verb := range hostVerbs {
			if strings.Contains(before, verb) {
				return true
			}
		}
	}
	return hostNouns[word]
}

// ipv4 looks at a word with a dot. Four numbers can be a version too, so it takes more than their form.
func (s *searcher) ipv4(start, end int) {
	if !isDigit(s.text[start]) || strings.Count(s.text[start:end], ".") < 3 {
		return
	}
	end = s.hostEnd(start)
	if extension := path.Ext(s.text[start:end]); len(extension) > 1 && isLetter(extension[1]) { // a file named after a host
		end -= len(extension)
	}
	ip, err := netip.ParseAddr(s.text[start:end])
	if err != nil || s.text[start] == '0' {
		return
	}
	before, _ := s.wordBefore(start)
	if s.role == version || roleOf(before) == version || strings.HasSuffix(s.text[:start], "==") {
		return
	}
	isSocket := s.portAt(end) != "" || s.isNCCLPort(end) ||
		(strings.HasSuffix(s.text[:start], "('") && strings.HasPrefix(s.text[end:], "', "))
	// Libraries have versions from 10.0.0.0 on, and none has reached 172.16.0.0.
	isPrivate := ip.IsPrivate() && (s.role == network || !strings.HasPrefix(s.text[start:], "10."))
	if isSocket || isPrivate || s.isIntroduced(start) {
		s.addHost(start, end)
	}
}

// ipv6 looks at a word before a colon. The addresses of real hosts start with four digits.
func (s *searcher) ipv6(start, end int) {
	if end-start != 4 || !strings.ContainsRune("2fF", rune(s.text[start])) || s.byteAt(start-1) == ':' {
		return
	}
	end = s.skip(start, digits+"abcdefABCDEF:")
	ip, err := netip.ParseAddr(s.text[start:end])
	if err != nil || isLetter(s.byteAt(end)) || s.text[end-1] == ':' {
		return
	}
	if ip.IsGlobalUnicast() || ip.IsLinkLocalUnicast() {
		s.add(start, end, Host)
	}
}

// hostName looks at a word in free text that may be a host's name.
func (s *searcher) hostName(start int) {
	end := s.hostEnd(start)
	name := s.text[start:end]
	zone, port := zoneOf(name), s.portAt(end)
	if (zone == "" && port == "" && s.role != network) || name == "" || !isLetter(name[0]) || strings.Contains(name, "_") {
		return
	}
	isFile := sourceEndings[zone] || s.byteAt(start-1) == '/' || s.byteAt(end) == '('
	isServicePort := len(port) >= 4 || port == "80" || port == "443"
	switch {
	case isFile || s.byteAt(start-1) == '@' || s.byteAt(start-1) == '$':
	case internalZones[zone] && isInternalName(name, zone):
		s.addHost(start, end)
	case isServicePort && (publicZones[zone] || isNumberedHost(name) || s.isIntroduced(start)):
		s.addHost(start, end)
	case s.role == network && isServicePort && start == 0:
		s.addHost(start, end)
	case s.role != network || !looksLikeHost(name):
	case isServicePort || isNumberedHost(name) && strings.Contains(name, "-") || s.isIntroduced(start):
		s.addHost(start, end)
	case s.inRun && publicZones[zone] && s.byteAt(end) != '/':
		s.addHost(start, end)
	}
}

// isInternalName tells gpu17.local and db.corp.internal from a program's threading.local and sklearn.cluster.
func isInternalName(name, zone string) bool {
	if zone == "local" || zone == "cluster" || zone == "internal" || zone == "svc" {
		return strings.ContainsAny(name, digits+"-") || strings.Contains(name, ".corp.") || strings.Contains(name, ".cluster.")
	}
	return true
}
