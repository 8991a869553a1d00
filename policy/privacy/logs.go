package privacy

import (
	"regexp"
	"strings"
	"sync"
)

// hostSet is one name, or several as Slurm writes them: dgx[01-04],gpu7.
const hostSet = `([A-Za-z][\w.,\[\]-]*)`

func lazily(pattern string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(pattern) })
}

// hostAfter has the lines in which a cluster's tools name a machine, by the word that they start with.
var hostAfter = map[string]func() *regexp.Regexp{
	"srun":   lazily(`^: (?:error: )?(?:Node failure on ` + hostSet + `|` + hostSet + `: tasks? \d)`),
	"ON":     lazily(`^ ` + hostSet + ` (?:CANCELLED|FAILED)`),
	"Linux":  lazily(`^ ` + hostSet + ` \d+\.\d+\S* #\d`),
	"Darwin": lazily(`^ ` + hostSet + ` \d+\.\d+\S* Darwin`),
}

// logLine looks at what follows a word of hostAfter.
func (s *searcher) logLine(start, end int) {
	match := hostAfter[s.text[start:end]]().FindStringSubmatchIndex(s.text[end:min(end+longestHost, len(s.text))])
	for group := 2; group < len(match); group += 2 {
		from, to := end+match[group], end+match[group+1]
		if match[group] >= 0 && s.text[from:to] != "version" && s.text[from:to] != "kernel" {
			s.addHost(from, to)
		}
	}
}

var ncclPrefix = lazily(`^:\d+:\d+ (?:\[\d+\] )?(?:\S+:\d+ )?[NR]CCL `)

// ncclLine looks at a word before a colon. NCCL starts each line with HOST:PROCESS:THREAD.
func (s *searcher) ncclLine(start, end int) {
	const reach = 120
	if isDigit(s.byteAt(end+1)) && ncclPrefix().MatchString(s.text[end:min(end+reach, len(s.text))]) {
		s.addHost(start, end)
	}
}

// isNCCLPort reports whether the <8000> that NCCL writes after an address is at a place.
func (s *searcher) isNCCLPort(at int) bool {
	return s.byteAt(at) == '<' && isDigit(s.byteAt(at+1)) && s.byteAt(s.skip(at+1, digits)) == '>'
}

// stepDaemon looks at a word that may be slurmstepd-HOST.
func (s *searcher) stepDaemon(start, end int) {
	if name, found := strings.CutPrefix(s.text[start:end], "slurmstepd-"); found {
		s.addHost(end-len(name), end)
	}
}
