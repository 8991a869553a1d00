package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"unicode"

	"example.com/fpm/fault"
	"example.com/fpm/signing"
)

// hiddenKey stands in the command line for the text of a key, so that no message about the command line can quote it.
const hiddenKey = "(the text of a key)"

func hasHiddenKey(arg string) bool { return strings.Contains(arg, hiddenKey) }

// quotedVariables are those whose values a message may quote.
var quotedVariables = []string{
	"FPM_ARCHIVE", "FPM_ARCHIVE_ID", "FPM_CA", "FPM_CLUSTER", "FPM_HOME", "FPM_WITNESSES", "SSH_AUTH_SOCK",
	"FPM_IDENTITY_TOKEN", "FPM_SIGN_AS", "FPM_FULCIO_URL", "FPM_TIMESTAMP_URL", "FPM_REKOR_URL",
}

func misplacedKey(where string) error {
	return fault.Refused.Errorf("%s holds a private key, which is not shown here", where).
		Hintf(`only FPM_KEY and --key take a key's text, whole and in quotes, as in FPM_KEY="$(cat lab.key)"`)
}

// hideKeys takes a key's text out of --key, and refuses a private key anywhere else. It comes before all parsing,
// so nothing later has a key to print, to sign as a reason, or to name a file by.
func (a *app) hideKeys(args []string) ([]string, error) {
	for _, variable := range quotedVariables {
		if signing.HasPrivateKey(os.Getenv(variable)) {
			return nil, misplacedKey(variable)
		}
	}
	args = slices.Clone(args)
	for i, arg := range args {
		value, isJoined := strings.CutPrefix(arg, "--key=")
		isForKey := isJoined || (i > 0 && args[i-1] == "--key")
		if isForKey && signing.IsKeyText(value) {
			a.keyText = value
			args[i] = strings.TrimSuffix(arg, value) + hiddenKey
		} else if signing.HasPrivateKey(arg) {
			return nil, misplacedKey(fmt.Sprint("argument ", i+1))
		}
	}
	// Without quotes, the shell cuts a key into words.
	if signing.HasPrivateKey(strings.Join(args, " ")) {
		return nil, misplacedKey("the command line")
	}
	return args, nil
}

// mayBeSecret reports whether the name of a key file that is not there could be a damaged key, or one in a form
// that fpm does not know.
func mayBeSecret(name string) bool {
	if exists(name) {
		return false
	}
	if strings.ContainsAny(name, "\r\n") || regexp.MustCompile(hexKeyPattern).MatchString(name) {
		return true
	}
	// "." and "/" always exist, so they do not show that the name is a path.
	if dir := filepath.Dir(name); len(dir) > 1 && exists(dir) {
		return false
	}
	return slices.ContainsFunc(regexp.MustCompile(base64RunPattern).FindAllString(name, -1), hasManyCapitals)
}

// These are compiled only when a key's file is missing.
const (
	hexKeyPattern    = `^\W*(0x)?[[:xdigit:]]{32,}\W*$`
	base64RunPattern = `[\w+/=-]{20,}`
)

// hasManyCapitals tells base64, where two characters in five are capitals, from a path, which has few.
func hasManyCapitals(text string) bool {
	const oneIn = 6
	capitals := 0
	for _, r := range text {
		if unicode.IsUpper(r) {
			capitals++
		}
	}
	return capitals >= len(text)/oneIn
}
