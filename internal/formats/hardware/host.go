package hardware

import (
	"bytes"
	"crypto/hmac"
	"crypto/sha256"
	"slices"

	"example.com/fpm/digest"
	"example.com/fpm/events"
)

// HostSecrets key the hash of a host's name, which is easy to guess. Each keys one half of it, so a member knows
// their host again for as long as they keep either.
type HostSecrets [2][]byte

const half = len(digest.Digest{}) / 2

func keyedHash(key []byte, text string) digest.Digest {
	mac := hmac.New(sha256.New, key)
	mac.Write([]byte(text))
	return digest.Digest(mac.Sum(nil))
}

// HostID is what an attestation says in place of the host's name. It is nil for a saved report.
func (r *Report) HostID(archive digest.Digest, secrets HostSecrets) *digest.Digest {
	if r.hostName == "" {
		return nil
	}
	text := "host\n" + archive.String() + "\n" + r.hostName
	first, second := keyedHash(secrets[0], text), keyedHash(secrets[1], text)
	return new(digest.Digest(slices.Concat(first[:half], second[half:])))
}

// WasAttestedAs reports whether an earlier attestation is of this report's machine, which is now described as
// current: they share a card or a host.
func (r *Report) WasAttestedAs(earlier, current events.Machine, archive digest.Digest) bool {
	if shareACard(earlier, current) {
		return true
	}
	was, is := earlier.Host.ID, current.Host.ID
	if was == nil || is == nil {
		return false
	}
	// The first release keyed the hash by the archive's id alone. That form is compared here, and never published.
	if *was == keyedHash(archive[:], "host\n"+r.hostName) {
		return true
	}
	return isSameHost(*was, *is)
}

func isSameHost(a, b digest.Digest) bool {
	return bytes.Equal(a[:half], b[:half]) || bytes.Equal(a[half:], b[half:])
}

func shareACard(a, b events.Machine) bool {
	return slices.ContainsFunc(a.GPUs, func(card events.Card) bool {
		isSame := func(other events.Card) bool { return Value(other.Device) == *card.Device }
		return card.Device != nil && slices.ContainsFunc(b.GPUs, isSame)
	})
}

// Describe is the machine as a member publishes it, with the host's name hashed under the member's secrets.
func (r *Report) Describe(specs []events.Spec, archive digest.Digest, secrets [2][]byte) events.Machine {
	machine := r.Machine(specs, archive)
	machine.Host.ID = r.HostID(archive, secrets)
	return machine
}
