package events

import (
	"fmt"
	"slices"

	"example.com/fpm/digest"
)

// KindGenesis is the kind of an event whose body is a Genesis.
const KindGenesis Kind = "genesis"

// Genesis starts an archive, whose id is this event's id. Its signer is the first admin.
type Genesis struct {
	LogKey      PublicKey     `json:"log_key"`
	Nonce       digest.Digest `json:"nonce"`
	Org         string        `json:"org"` // the first admin's
	Quorum      int64         `json:"quorum"`
	RecoveryKey PublicKey     `json:"recovery_key,omitempty"`
	Rules       int64         `json:"rules"` // the version of the ledger rules
}

func (g *Genesis) validate(subjects []Subject) error {
	if !slices.Equal(subjects, KeySubjects(g.LogKey)) || g.Quorum < 1 || !isCount(g.Quorum, g.Rules) {
		return malformed("genesis needs a quorum of 1 or more, and the log key as its subject")
	}
	return checkName("organisation", g.Org)
}

func (*Genesis) reason() string { return "" }

func (g *Genesis) summary(*Event) string {
	return fmt.Sprintf("started the archive as its admin, with a quorum of %d", g.Quorum)
}
