package events

import (
	"strings"

	"example.com/fpm/digest"
)

// Policy puts an admission policy in force under its name. With no source it takes the named policy away.
// Its subject is the digest of the policy that comes or goes.
type Policy struct {
	Name   string `json:"name"`
	Source []byte `json:"source,omitempty"` // the file, byte for byte
}

func (*Policy) kind() Kind { return KindPolicy }

func (p *Policy) validate(subjects []Subject) error {
	if !IsPolicyName(p.Name) || len(p.Source) > MaxPolicy || len(subjects) != 1 || !mentions(subjects, AboutPolicy) ||
		(len(p.Source) > 0 && subjects[0].Digest.SHA256 != digest.Of(p.Source)) {
		return malformed("a policy event needs a name, at most %d bytes of source, and their digest as its subject", MaxPolicy)
	}
	return nil
}

// IsPolicyName reports whether a policy may have this name.
func IsPolicyName(name string) bool {
	return name != "" && len(name) <= 64 && strings.Trim(name, "abcdefghijklmnopqrstuvwxyz0123456789._-") == ""
}

// PolicyRef names one version of a policy.
type PolicyRef struct {
	Name   string        `json:"name"`
	SHA256 digest.Digest `json:"sha256"`
}
