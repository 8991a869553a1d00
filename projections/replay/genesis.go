package replay

import (
	"errors"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/signing"
)

// OpenGenesis checks an archive's first event.
func OpenGenesis(bundle []byte) (*events.Event, error) {
	event, err := signing.Open(bundle)
	if err != nil {
		return nil, badGenesis(err)
	}
	if event.Genesis == nil {
		return nil, badGenesis(errors.New("it is of another kind"))
	}
	return event, nil
}

func badGenesis(cause error) error {
	return fault.Integrity.Errorf("the archive's genesis event is not valid: %v", cause).
		Hintf("if a newer fpm made the archive, upgrade; otherwise restore it from a mirror")
}
