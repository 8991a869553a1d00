package events

import (
	"example.com/fpm/digest"
)

// Login shows a server who is on a connection. No log takes it: it has seen no checkpoint.
type Login struct {
	Certificate digest.Digest `json:"certificate"` // the server's, so that another server cannot pass the login on
	Connection  string        `json:"connection"`
}

func (*Login) kind() Kind { return KindLogin }

func (*Login) validate(subjects []Subject) error {
	if len(subjects) != 1 || !mentions(subjects, AboutArchive) {
		return malformed("a login names the archive")
	}
	return nil
}
