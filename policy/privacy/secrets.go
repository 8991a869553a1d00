package privacy

import (
	"encoding/base64"
	"regexp"
	"strings"
	"sync"
)

// shortestToken is the length from which a word can be a token that its form gives away.
const shortestToken = 16

// form is a token that starts with a literal. Its pattern is tried only where that literal is.
type form struct {
	prefix string
	rest   func() *regexp.Regexp
	kind   Kind
}

// formsByFirstByte has the tokens of the services that benchmarks use, and keys that have lost their armour.
var formsByFirstByte = sync.OnceValue(func() *[256][]form {
	var forms [256][]form
	add := func(kind Kind, prefixes, pattern string) {
		rest := sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile("^(?:" + pattern + ")") })
		for prefix := range strings.FieldsSeq(prefixes) {
			forms[prefix[0]] = append(forms[prefix[0]], form{prefix: prefix, rest: rest, kind: kind})
		}
	}
	add(Credential, "hf_ api_org_ gsk_ r8_ xai- pplx- sk_live_ rk_live_ sk_test_ npm_ dop_v1_", `[A-Za-z0-9]{20,}`)
	add(Credential, "ghp_ gho_ ghu_ ghs_ ghr_", `[A-Za-z0-9]{30,}`)
	add(Credential, "sk- nvapi- github_pat_ dckr_pat_ wandb_v1_ pypi-AgE GOCSPX- ya29. hvs. tskey-", `[\w-]{20,}`)
	add(Credential, "glpat- glcbt- glptt- gldt- glrt- xoxb- xoxp- xoxa- xoxs- xapp-", `[\w.-]{16,}`)
	add(Credential, "AKIA ASIA", `[A-Z0-9]{16}\b`)
	add(Credential, "AIza", `[\w-]{35}`)
	add(Credential, "eyJ", `[\w-]{8,}\.eyJ[\w-]{4,}\.[\w-]*`)
	add(PrivateKey, "AGE-SECRET-KEY-", `[A-Z0-9]{20,}`)
	add(PrivateKey, "b3BlbnNzaC1rZXktdjE MC4CAQAwBQYDK2Vw MIGHAgEAMBMGByqGSM49 MHcCAQEEI "+armourInBase64,
		`[A-Za-z0-9+/=]{20,}(\r?\n[A-Za-z0-9+/=]{20,})*`)
	add(CardUUID, "GPU- MIG- gpu-", `[0-9a-fA-F]{8}(-[0-9a-fA-F]{4}){3}-[0-9a-fA-F]{12}`)
	return &forms
})

// armourInBase64 starts a PEM file that was encoded once more, as for a Kubernetes secret.
const armourInBase64 = "LS0tLS1CRUdJTi"

// tokens looks for known forms at the start of each part of a word, such as the name of a file.
func (s *searcher) tokens(start, end int) {
	forms := formsByFirstByte()
	tries := 0
	for at := start; at <= end-shortestToken+1 && tries < maxTries; at++ {
		if at < s.secretEnd || (at > start && byteClass[s.text[at-1]]&(dotClass|joinerClass) == 0) {
			continue
		}
		for _, form := range forms[s.text[at]] {
			if !strings.HasPrefix(s.text[at:], form.prefix) {
				continue
			}
			tries++
			from := at + len(form.prefix)
			length := len(form.rest().FindString(s.text[from:min(from+longestValue, len(s.text))]))
			if length > 0 && form.isReal(s.text[at:from+length]) {
				s.add(at, from+length, form.kind)
			}
		}
	}
}

// isReal leaves out what only has a token's form: a name made of words, a blanked UUID, a certificate.
func (f form) isReal(text string) bool {
	rest := text[len(f.prefix):]
	switch {
	case f.kind == CardUUID:
		for group := range strings.SplitSeq(rest, "-") {
			if strings.Trim(group, group[:1]) != "" {
				return true
			}
		}
		return false
	case f.prefix == armourInBase64:
		start, _ := base64.StdEncoding.DecodeString(text[:min(len(text), 64)/4*4])
		return strings.Contains(string(start), "PRIVATE")
	case f.prefix == "sk-":
		longest := 0
		for part := range strings.FieldsFuncSeq(rest, func(r rune) bool { return r == '-' || r == '_' }) {
			longest = max(longest, len(part))
		}
		return longest >= shortestToken || rest != strings.ToLower(rest)
	}
	return true
}

// namedSecret takes a value for a credential because of its name.
func (s *searcher) namedSecret(of role, start, end int) {
	const shortestSecret = 8
	value := s.text[start:end]
	scheme, rest, _ := strings.Cut(value, " ")
	switch {
	case isPath(value), isScheme(scheme) && isPlaceholder(rest), isSecretsName(value):
		return // it only says where the secret is
	case of != secret && isQuantity(value) && len(value) < shortestToken:
		return // a count
	case of == maybeSecret && (len(value) < shortestSecret || strings.Contains(value, " ")),
		of == maybeSecret && len(value) < 2*shortestToken && !strings.ContainsAny(value, digits+"-"):
		return // words
	case strings.Contains(value, privateKeyLabel):
		s.add(start, max(end, s.armourEnd(start)), PrivateKey)
	default:
		s.add(start, end, Credential)
	}
}

// isSecretsName reports whether a value is what a Kubernetes secret is usually called, such as hf-token-secret.
func isSecretsName(value string) bool {
	return strings.HasSuffix(value, "-token-secret") || strings.HasSuffix(value, "-pull-secret") ||
		strings.HasSuffix(value, "-key-secret")
}

var webhookPath = lazily(`^/(?:services|workflows|triggers|api/webhooks)/(?:[\w-]+/)+([\w-]{8,})`)

// webhook looks at the path after a chat service's name. Whoever has a webhook's URL can post with it.
func (s *searcher) webhook(at int) {
	match := webhookPath().FindStringSubmatch(s.text[at:min(at+longestHost, len(s.text))])
	if match != nil && !isPlaceholder(match[1]) {
		s.add(at+1, at+len(match[0]), Credential)
	}
}

// isScheme reports whether a word is one that a credential follows in an Authorization header.
func isScheme(word string) bool {
	return strings.EqualFold(word, "bearer") || strings.EqualFold(word, "basic") || strings.EqualFold(word, "token") ||
		strings.EqualFold(word, "apikey")
}

// isPath tells the place of a secret from a secret in base64, which can start with a slash.
func isPath(value string) bool {
	isRooted := value[0] == '/' || strings.HasPrefix(value, "./") || strings.HasPrefix(value, "~/")
	return isRooted && (strings.Contains(value, ".") || value == strings.ToLower(value))
}

// authorisation looks at what follows the scheme of an Authorization header, wherever that stands.
func (s *searcher) authorisation(schemeStart, schemeEnd int) {
	const shortest = 8
	start := s.skip(schemeEnd, " ")
	end := s.until(start, spaces+quotes+`\,;<>()[]{}`)
	value := strings.TrimRight(s.text[start:end], ".:")
	if start == schemeEnd || len(value) < shortest || isPlaceholder(value) {
		return
	}
	if s.text[schemeStart:schemeEnd] == "Basic" {
		login, err := base64.StdEncoding.DecodeString(value)
		if err != nil || !strings.Contains(string(login), ":") {
			return
		}
	} else if isPlainWord(value) {
		return // as in "Bearer authentication"
	}
	s.add(start, end, Credential)
}

func isPlainWord(value string) bool {
	return len(value) < shortestToken && !strings.ContainsAny(value, digits+"-_") && value[1:] == strings.ToLower(value[1:])
}

// signedLink looks at the parameter of a URL that lets anyone with the URL in.
func (s *searcher) signedLink(nameStart, nameEnd int) {
	if before := s.byteAt(nameStart - 1); (before == '?' || before == '&') && s.byteAt(nameEnd) == '=' {
		s.judge(maybeSecret, nameEnd+1, s.until(nameEnd+1, spaces+quotes+`\&#<>`))
	}
}

// userAndPassword looks at curl's -u USER:PASSWORD, and passes Docker's -u 1000:1000.
func (s *searcher) userAndPassword(flagEnd int) {
	start := s.skip(flagEnd, " =,"+quotes)
	end := s.until(start, spaces+quotes)
	user, password, _ := strings.Cut(s.text[start:end], ":")
	if wordEnd(user, 0) != len(user) || password == user || isPlaceholder(password) {
		return
	}
	if password[0] != '/' && !isQuantity(password) {
		s.add(end-len(password), end, Credential)
	}
}

const (
	privateKeyLabel = "PRIVATE KEY"
	armourEndLabel  = "-----END"
)

// privateKey looks at a word with which a key's file starts: PEM, OpenSSH, PGP, PuTTY or a signed note's key.
func (s *searcher) privateKey(start, end int) {
	const longestLabel = 40
	label, _, _ := strings.Cut(s.text[end:min(end+longestLabel, len(s.text))], "\n")
	switch word := s.text[start:end]; {
	case word == "PRIVATE":
		if strings.HasPrefix(label, "+KEY+") {
			s.add(start, s.until(end, spaces+quotes), PrivateKey)
		}
	case strings.HasPrefix(word, "PuTTY") || strings.Contains(label, privateKeyLabel):
		s.add(start, s.armourEnd(start), PrivateKey)
	}
}

// armourEnd returns the end of a key's last line. A key that is cut short takes the rest of the text.
func (s *searcher) armourEnd(start int) int {
	_, label, closed := strings.Cut(s.text[start:], armourEndLabel)
	if !closed {
		return len(s.text)
	}
	return len(s.text) - len(strings.TrimLeft(strings.TrimLeft(label, " ABCDEFGHIJKLMNOPQRSTUVWXYZ"), "-"))
}
