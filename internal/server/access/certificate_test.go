package access_test

import (
	"crypto/tls"
	"errors"
	"log/slog"
	"os"
	"slices"
	"testing"

	"example.com/fpm/digest"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/server/access"
)

type pair struct{ chain, key []byte }

func newPair(t *testing.T) pair {
	chain, key := fpmtest.Certificate(t.TempDir())
	return pair{synthetic.Must(os.ReadFile(chain)), synthetic.Must(os.ReadFile(key))}
}

func TestOnlyAWholePairRenewsACertificate(t *testing.T) {
	old, renewed := newPair(t), newPair(t)
	files, missing := old, error(nil)
	read := func() ([]byte, []byte, error) { return files.chain, files.key, missing }
	c := synthetic.Must(access.LoadCertificate(read, slog.New(slog.DiscardHandler)))
	shown := func() digest.Digest {
		return digest.Of(synthetic.Must(c.TLS().GetCertificate(&tls.ClientHelloInfo{})).Certificate[0])
	}
	first := shown()
	for name, broken := range map[string]pair{
		"empty files":               {},
		"the new chain alone":       {renewed.chain, old.key},
		"the new key alone":         {old.chain, renewed.key},
		"half a key":                {renewed.chain, renewed.key[:100]},
		"half of an intermediate":   {slices.Concat(renewed.chain, old.chain[:100]), renewed.key},
		"the start of one's armour": {slices.Concat(renewed.chain, old.chain[:7]), renewed.key},
	} {
		files = broken
		if shown() != first {
			t.Fatalf("%s replaced the certificate", name)
		}
	}
	files, missing = renewed, os.ErrNotExist
	if shown() != first {
		t.Fatal("a failed read replaced the certificate")
	}

	missing = nil
	var told digest.Digest
	refusal := errors.New("the disk is full")
	_ = c.Follow(func(certificate digest.Digest) error { told = certificate; return refusal })
	if shown() != first {
		t.Fatal("the certificate was replaced, though the folder could not say so")
	}
	refusal = nil
	if now := shown(); now == first || now != told || now != c.Digest() {
		t.Errorf("after the renewal it shows %s, and told %s; it began with %s", now, told, first)
	}
}
