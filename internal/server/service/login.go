package service

import (
	"bytes"
	"crypto/rand"
	"time"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/server/access"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/signing"
)

// updateRoster follows each change to the log, before that is acknowledged. The caller holds the gate.
func (s *Service) updateRoster() {
	gate := s.config.Gate
	_ = s.peek(func(_ *kv.Tx, state *projections.State) error {
		if archive := state.Archive(); len(archive.LogKeys) > 0 {
			s.logKey.Store(new(archive.LogKey()))
		}
		index := state.LastGovernance()
		if index == gate.Roster().Index {
			return nil
		}
		var members []ledger.Member
		if gate.IsGuarded() { // a command on a folder has no use for them
			members = state.Members()
		}
		gate.SetRoster(access.RosterOf(state.Archive(), members, index))
		return nil
	})
}

func (s *Service) archive() (archive ledger.Archive, err error) {
	err = s.view(func(_ *kv.Tx, state *projections.State) error { archive = state.Archive(); return nil })
	return archive, err
}

func (s *Service) challenge(wire.None) (*wire.ChallengeReply, error) {
	archive, err := s.archive()
	return &wire.ChallengeReply{Archive: archive.ID, TrustedRoot: archive.TrustedRoot}, err
}

func (s *Service) login(c *call, r wire.LoginRequest) (*wire.None, error) {
	if r.Bundle == nil {
		return &wire.None{}, s.config.Gate.LoginOperator(c.session, r.Token)
	}
	event, err := signing.Roots(s.trustedRoot).Open(r.Bundle)
	if err != nil {
		return nil, err
	}
	archive, err := s.archive()
	if err != nil {
		return nil, err
	}
	member, err := s.config.Gate.Login(c.session, event, archive)
	if err == nil {
		s.config.Log.Info("login", "member", member, "key", event.Signer.Fingerprint().Short(), "from", c.who)
	}
	return &wire.None{}, err
}

// Seal comes from the log key in force, which all of an archive's servers have. Ed25519 signs the same text the same way.
//
// A local server's tickets end with its process instead, since another user may listen at its address afterwards.
func (s *Service) Seal() access.Seal {
	if s.config.Gate.IsLocal() {
		return access.Seal(s.config.Gate.Token)
	}
	var inForce events.PublicKey
	if key := s.logKey.Load(); key != nil {
		inForce = *key
	}
	return s.keys.sealFor(inForce)
}

// ticketSeal is a seal, and the log key that it stands for.
type ticketSeal struct {
	secret    access.Seal
	logKey    events.PublicKey
	isDerived bool // from that key, and not random
}

// sealFor gives a server that lacks the log key a seal of its own, until the key arrives.
func (k *keyring) sealFor(logKey events.PublicKey) access.Seal {
	k.mu.Lock()
	defer k.mu.Unlock()
	if k.seal.secret == nil || !bytes.Equal(k.seal.logKey, logKey) {
		k.seal = ticketSeal{secret: access.Seal(rand.Text()), logKey: logKey}
	}
	if k.seal.isDerived {
		return k.seal.secret
	}
	if key, _ := k.find(logKey); key != nil {
		if secret, err := key.Sign([]byte("fpm ticket seal")); err == nil {
			k.seal.secret, k.seal.isDerived = secret, true
		}
	}
	return k.seal.secret
}

func (s *Service) ticket(c *call, _ wire.None) (*wire.Tickets, error) {
	if s.config.Site == "" {
		return nil, fault.Refused.Errorf("the archive's pages are not being served").Hintf(`start "fpm serve" with --http HOST:PORT`)
	}
	key, seal := c.session.Key(), s.Seal() // the operator has no key
	return &wire.Tickets{
		Site:  s.config.Site,
		Link:  seal.Ticket(access.ForLink, key, time.Now()),
		Token: seal.Ticket(access.ForVisit, key, time.Now()),
	}, nil
}

func (s *Service) loginRoutes(r router) {
	handle(r, access.Anyone, wire.Challenge, s.challenge)
	handleCall(r, access.Anyone, wire.Login, s.login)
	handleCall(r, access.Members, wire.Ticket, s.ticket)
}
