package privacy

import (
	"slices"
	"strings"
)

// role is what a name says about the value that stands under it.
type role int

const (
	plain       role = iota
	secret           // a credential, whatever it looks like
	token            // a credential, unless it is a quantity
	maybeSecret      // a credential, if it looks like one
	host             // a host, whatever it looks like
	address          // a URL or a host, if it looks like one
	maybeHost        // a host, if it is an IP address or has a port
	network          // free text that is likely to name hosts: errors and command lines
	version          // never an IP address
)

func (r role) isSecret() bool { return r == secret || r == token || r == maybeSecret }

func setOf(words string) map[string]bool {
	set := map[string]bool{}
	for word := range strings.FieldsSeq(words) {
		set[word] = true
	}
	return set
}

// roleOf goes by the last words of a name, in any of the forms api_key, --api-key, X-Api-Key and apiKey.
func roleOf(name string) role {
	last, rest := lastWord(name)
	switch last {
	case "configured", "successful", "list", "value", "b64", "base64", "str":
		last, rest = lastWord(rest)
	}
	switch last {
	case "secret", "secrets":
		return secretRole(rest)
	case "connection", "client":
		if strings.EqualFold(rest, "ssh_") {
			return host
		}
	}
	switch last {
	case "password", "passwords", "passwd", "passphrase", "credential", "credentials", "creds",
		"authorization", "cookie", "cookies", "apikey", "apikeys", "accesskey", "secretkey", "privatekey", "pgpassword",
		"authtoken", "accesstoken", "apitoken":
		return unlessCounted(rest, secret)
	case "token":
		return tokenRole(name, rest)
	case "key", "keys":
		return keyRole(name, rest)
	case "auth", "pass", "pwd", "pat", "bearer":
		return abbreviationRole(last, rest)
	case "host", "hosts", "hostname", "hostnames", "nodename", "nodenames", "nodelist", "computername", "fqdn", "addr", "addrs",
		"ip", "ips":
		return unlessCounted(rest, host)
	case "name", "names":
		switch owner, _ := lastWord(rest); owner {
		case "host", "node", "computer":
			return host
		}
	case "url", "urls", "uri", "uris", "endpoint", "endpoints", "address", "addresses", "proxy":
		return address
	case "server", "servers", "node", "nodes", "master", "head", "leader", "worker", "workers", "peer", "peers", "client",
		"gateway", "target", "machine", "remote", "listen", "bind", "base":
		return maybeHost
	case "error", "errors", "exception", "exceptions", "traceback", "stderr", "command", "cmd", "cmdline", "args", "argv":
		return network
	case "version", "versions", "driver", "firmware", "vbios", "release", "revision":
		return version
	case "message", "messages", "msg", "summary", "details":
		if roleOf(rest) == network {
			return network
		}
	}
	return plain
}

// lastWord returns the last word of a name in lower case, and what is before it. It skips a number at the end.
func lastWord(name string) (word, rest string) {
	end := len(name)
	for end > 0 && !isLetter(name[end-1]) && !strings.HasSuffix(name[:end], "64") {
		end--
	}
	start := end
	for start > 0 && (isLetter(name[start-1]) || isDigit(name[start-1])) {
		start--
		if isUpper(name[start]) && start > 0 && isLower(name[start-1]) {
			break
		}
	}
	return strings.ToLower(name[start:end]), name[:start]
}

// unlessCounted leaves out names such as gpus_per_host and use_password.
func unlessCounted(before string, otherwise role) role {
	switch word, _ := lastWord(before); word {
	case "per", "to", "no", "num", "on", "is", "has", "use", "multi", "single", "load":
		return plain
	}
	return otherwise
}

// secretRole leaves out names such as envFromSecret, whose value is only the name of a Kubernetes secret.
func secretRole(before string) role {
	switch word, _ := lastWord(before); word {
	case "from", "existing", "pull", "tls", "external":
		return plain
	}
	return unlessCounted(before, secret)
}

// modelTokens are the words that make a token one of a language model.
var modelTokens = setOf(`first second last next per inter each one single new output input prompt completion draft decode prefill
	eos bos eot eod pad padding unk sep cls mask stop start end special image video audio vision think thinking reasoning top`)

func tokenRole(name, before string) role {
	word, _ := lastWord(before)
	switch {
	case modelTokens[word]:
		return plain
	case word == "" && name != "TOKEN" && !isFlag(name):
		return maybeSecret
	}
	return token
}

var secretKeys = setOf("api access private signing auth account license licence encryption master subscription admin deploy ssh")

func keyRole(name, before string) role {
	word, rest := lastWord(before)
	switch {
	case word == "secret":
		return secretRole(rest)
	case secretKeys[word]:
		return secret
	case word != "" && word != "public" && word != "cache" && word != "gpg" && strings.HasSuffix(name, "_KEY"):
		return maybeSecret
	}
	return plain
}

// abbreviationRole is careful with words that mean other things too: a forward pass, and the shell's PWD.
func abbreviationRole(last, before string) role {
	word, _ := lastWord(before)
	switch {
	case last != "pass" && last != "pwd":
		return maybeSecret
	case word == "db" || word == "mysql" || word == "user" || word == "admin" || word == "smtp" || word == "redis":
		return secret
	}
	return plain
}

func isFlag(word string) bool {
	return len(word) > 2 && word[0] == '-' && (word[1] == '-' || isLetter(word[1])) && wordEnd(word, 0) == len(word)
}

var placeholders = setOf(`none null nil true false yes no on off empty unset unknown n/a na redacted removed masked
	hidden required optional auto default str string int bool password secret token host hostname port undefined
	enabled disabled`)

// isPlaceholder reports whether a value only stands for one: a mask, a variable or a word such as "none".
func isPlaceholder(value string) bool {
	const longestWord = 12
	value = strings.TrimRight(value, ".,;:!?)") // of the sentence or call around it
	switch {
	case strings.Trim(value, "*xX.-|>~ ") == "", strings.HasPrefix(value, Removed):
		return true
	case value[0] == '<' || value[0] == '{' || value == "%s":
		return true
	case value[0] == '$':
		name := value[1:]
		return strings.HasPrefix(name, "{") || strings.HasPrefix(name, "(") || isVariable(name[:wordEnd(name, 0)])
	}
	return len(value) <= longestWord && placeholders[strings.ToLower(strings.Trim(value, "[]()"))]
}

var (
	processors = setOf("x86_64 amd64 i386 i686 aarch64 arm64 arm armv7l ppc64le powerpc64le riscv64 s390x")
	systems    = setOf("linux apple windows w64 freebsd")
)

// isPlatform reports whether a name is what a compiler calls a host, such as x86_64-linux-gnu.
func isPlatform(name string) bool {
	processor, rest, hasMore := strings.Cut(name, "-")
	if !processors[processor] {
		return false
	}
	return !hasMore || slices.ContainsFunc(strings.Split(rest, "-"), func(part string) bool { return systems[part] })
}

// isVariable tells $API_KEY and $port from a password that starts with a dollar sign.
func isVariable(name string) bool {
	return name == strings.ToUpper(name) || !strings.ContainsAny(name, digits)
}

// isQuantity reports whether a value is a number, perhaps with a short unit.
func isQuantity(value string) bool {
	const longestUnit = 4
	unit := strings.TrimLeft(value, digits+".e+-")
	return isDigit(value[0]) && strings.Count(value, ".") < 2 && len(unit) <= longestUnit && !strings.ContainsAny(unit, digits)
}
