package events

import (
	"fmt"
	"strings"

	"example.com/fpm/digest"
)

// KindPolicy is the kind of an event whose body is a Policy.
const KindPolicy Kind = "policy"

// Policy puts an admission policy in force under its name. With no source it takes the named policy away.
// Its subject is the digest of the policy that comes or goes.
type Policy struct {
	Name   string `json:"name"`
	Source []byte `json:"source,omitempty"` // the file, byte for byte
}

func (p *Policy) validate(subjects []Subject) error {
	namesSource := len(p.Source) == 0 || subjects[0].Digest.SHA256 == digest.Of(p.Source)
	if !IsPolicyName(p.Name) || len(p.Source) > MaxPolicy || !mentionsOne(subjects, AboutPolicy) || !namesSource {
		return malformed("a policy event needs a name, at most %d bytes of source, and their digest as its subject",
			MaxPolicy)
	}
	return nil
}

const (
	maxPolicyName        = 64
	policyNameCharacters = "abcdefghijklmnopqrstuvwxyz0123456789._-"
)

// IsPolicyName reports whether a policy may have this name.
func IsPolicyName(name string) bool {
	return name != "" && len(name) <= maxPolicyName && strings.Trim(name, policyNameCharacters) == ""
}

// PolicyRef names one version of a policy.
type PolicyRef struct {
	Name   string        `json:"name"`
	SHA256 digest.Digest `json:"sha256"`
}

func (*Policy) reason() string { return "" }

func (p *Policy) summary(e *Event) string {
	if len(p.Source) == 0 {
		return "took away the policy " + p.Name
	}
	return fmt.Sprintf("set the policy %s, version %s", p.Name, e.Target().short())
}
