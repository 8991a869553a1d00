// Package startup shortens a short command. Import it for its effect.
//
// It is a package of its own because Go then initialises it before the libraries, whose start-up takes longer
// than most commands and uses only one core.
package startup

import "crypto/ed25519"

// ballast is never touched, so it takes no memory. The collector counts it, and waits until about as much again is in use.
var ballast []byte

func init() {
	ballast = make([]byte, 24<<20)
	// The first use of Ed25519 builds its tables, which the other core can do meanwhile.
	go func() {
		key := ed25519.NewKeyFromSeed(ballast[:ed25519.SeedSize])
		ed25519.Verify(ed25519.PublicKey(key[ed25519.SeedSize:]), nil, ed25519.Sign(key, nil))
	}()
}
