package service

import (
	"time"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/kv"
	"example.com/fpm/internal/server/access"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
)

// updateRoster follows each change to the log, before that is acknowledged.
// The caller is inside a use of the projections or a rebuild.
func (s *Service) updateRoster() {
	gate := s.config.Gate
	_ = s.projections.Peek(func(_ *kv.Tx, state *projections.State) error {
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

func (s *Service) challenge(wire.None) (*wire.ChallengeReply, error) {
	archive, err := s.projections.Archive()
	return &wire.ChallengeReply{Archive: archive.ID, TrustedRoot: archive.TrustedRoot}, err
}

func (s *Service) login(c *call, r wire.LoginRequest) (*wire.None, error) {
	if r.Bundle == nil {
		return &wire.None{}, s.config.Gate.LoginOperator(c.session, r.Token)
	}
	event, err := s.openBundle(r.Bundle)
	if err != nil {
		return nil, err
	}
	archive, err := s.projections.Archive()
	if err != nil {
		return nil, err
	}
	member, err := s.config.Gate.Login(c.session, event, archive)
	if err != nil {
		return nil, err
	}
	s.config.Log.Info("login", "member", member, "key", event.Signer.Fingerprint().Short(), "from", c.who)
	return &wire.None{}, nil
}

// TicketSecret is the secret behind tickets. It comes from the log key in force, which all of an archive's servers have.
//
// A local server's tickets end with its process instead, since another user may listen at its address afterwards.
func (s *Service) TicketSecret() access.TicketSecret {
	if s.config.Gate.IsLocal() {
		return access.TicketSecret(s.config.Gate.Token)
	}
	var inForce events.PublicKey
	if key := s.logKey.Load(); key != nil {
		inForce = *key
	}
	return s.keys.TicketSecret(inForce)
}

func (s *Service) ticket(c *call, _ wire.None) (*wire.Tickets, error) {
	if s.config.Site == "" {
		return nil, fault.Refused.Errorf("the archive's pages are not being served").
			Hintf(`start "fpm serve" with --http HOST:PORT`)
	}
	key := c.session.Key() // the operator has none
	secret := s.TicketSecret()
	return &wire.Tickets{
		Site:  s.config.Site,
		Link:  secret.Ticket(access.ForLink, key, time.Now()),
		Token: secret.Ticket(access.ForVisit, key, time.Now()),
	}, nil
}
