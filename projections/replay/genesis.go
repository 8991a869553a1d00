package replay

import (
	"errors"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/signing"
	"example.com/fpm/store/merkle"
)

// OpenGenesis checks an archive's first event.
func OpenGenesis(bundle []byte) (*events.Event, error) {
	event, err := signing.Open(bundle)
	if err == nil && event.Genesis == nil {
		err = errors.New("it is of another kind")
	}
	if err != nil {
		return nil, fault.Integrity.Errorf("the archive's genesis event is not valid: %v", err).
			Hintf("if a newer fpm made the archive, upgrade; otherwise restore it from a mirror")
	}
	return event, nil
}

// Verifier opens the checkpoints of an archive that has had these log keys.
func Verifier(archive digest.Digest, keys []events.LogKey) (merkle.Verifier, error) {
	verifier := merkle.NewVerifier(archive)
	if len(keys) == 0 {
		return verifier, fault.Integrity.Errorf("the log has no genesis event").Hintf("restore the archive from a mirror")
	}
	for _, key := range keys {
		public, err := signing.DecodeLogKey(key.Key)
		if err == nil {
			verifier, err = verifier.With(key.From, public)
		}
		if err != nil {
			return verifier, fault.From(err, fault.Integrity)
		}
	}
	return verifier, nil
}
