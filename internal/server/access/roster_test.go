package access

import (
	"strings"
	"testing"

	"example.com/fpm/events"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/signing"
)

func TestAKeyThatIsKeptOutIsToldWhy(t *testing.T) {
	credential := func() events.Credential {
		return events.Credential{Key: synthetic.Must(signing.Generate(signing.Ed25519)).Public()}
	}
	good, retired, suspended, idle := credential(), credential(), credential(), credential()
	roster := RosterOf(ledger.Archive{}, []ledger.Member{
		{Name: "lab", Roles: []events.Role{events.Lab}, Keys: []ledger.Key{
			{Credential: good}, {Credential: retired, Retired: 7}, {Credential: suspended, Suspended: 9},
		}},
		{Name: "former", Keys: []ledger.Key{{Credential: idle}}},
	}, 9)
	if member, err := roster.memberOf(good); err != nil || member.Name != "lab" {
		t.Errorf("a key in use lets in %q: %v", member.Name, err)
	}
	for want, key := range map[string]events.Credential{
		"retired or revoked at event 7": retired,
		"has not counted since event 9": suspended,
		"former, who has no role":       idle,
		"unknown key":                   credential(),
	} {
		if _, err := roster.memberOf(key); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
