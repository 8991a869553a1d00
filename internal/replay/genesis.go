package replay

import (
	"crypto/ed25519"
	"errors"

	"example.com/fpm/events"
	"example.com/fpm/internal/fault"
	"example.com/fpm/signing"
	"example.com/fpm/store"
)

// OpenGenesis checks an archive's first event, and returns it with the verifier of the archive's checkpoints.
func OpenGenesis(bundle []byte) (*events.Event, store.Verifier, error) {
	event, err := signing.Open(bundle)
	if err == nil && event.Genesis != nil {
		public, _ := signing.DecodePublic(event.Genesis.LogKey)
		if logKey, ok := public.(ed25519.PublicKey); ok {
			verifier, err := store.NewVerifier(event.ID, logKey)
			return event, verifier, err
		}
	}
	if err == nil {
		err = errors.New("it names no Ed25519 log key")
	}
	return nil, store.Verifier{}, fault.Integrity.Errorf("the archive's genesis event is not valid: %v", err).
		Hintf("if a newer fpm made the archive, upgrade; otherwise restore it from a backup")
}
