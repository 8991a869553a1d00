package events

import (
	"example.com/fpm/digest"
)

// KindLogin is the kind of an event whose body is a Login.
const KindLogin Kind = "login"

// Login shows a server who is on a connection. No log takes it: it has seen no checkpoint.
type Login struct {
	Certificate digest.Digest `json:"certificate"` // the server's, so that another server cannot pass the login on
	Connection  string        `json:"connection"`
}

func (*Login) validate(subjects []Subject) error {
	if !mentionsOne(subjects, AboutArchive) {
		return malformed("a login names the archive")
	}
	return nil
}

func (*Login) reason() string { return "" }

func (*Login) summary(*Event) string {
	return "logged in"
}
