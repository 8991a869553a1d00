package wire

import (
	"strings"

	"example.com/fpm/digest"
)

// The operations that let a member in.
const (
	Challenge Operation[None, ChallengeReply] = "challenge"
	Login     Operation[LoginRequest, None]   = "login"
	Ticket    Operation[None, Tickets]        = "ticket"
)

// ChallengeReply is what a login needs, and all that a private archive tells a stranger.
type ChallengeReply struct{ Archive, TrustedRoot digest.Digest }

// LoginRequest has a signed login, or the token that the server left in its folder.
type LoginRequest struct {
	Bundle []byte
	Token  string
}

// Tickets let a member in over HTTP.
type Tickets struct {
	Site  string // the address of the pages. Its host is left out where the server does not know its own name
	Link  string // for a browser, briefly
	Token string // for a program, for longer
}

// ForBrowser is the address that lets a browser in.
func (t Tickets) ForBrowser() string { return t.Site + "/login?ticket=" + t.Link }

// ForProgram is the address of the public tree, with the token as its password.
func (t Tickets) ForProgram() string {
	return strings.Replace(t.Site, "://", "://fpm:"+t.Token+"@", 1) + "/"
}
