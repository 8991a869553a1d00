package main

import (
	"context"
	"crypto"
	"fmt"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/verify"
	"github.com/sigstore/sigstore/pkg/signature"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/archivetest"
	"example.com/fpm/internal/client"
	"example.com/fpm/signing"
)

type signed struct {
	event  *events.Event
	bundle []byte
}

// inParallel runs n jobs on a number of goroutines, and returns the jobs done per second.
func inParallel(n, goroutines int, job func(i int)) float64 {
	var next atomic.Int64
	var workers sync.WaitGroup
	start := time.Now()
	for range goroutines {
		workers.Go(func() {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				job(i)
			}
		})
	}
	workers.Wait()
	return float64(n) / time.Since(start).Seconds()
}

// withdrawals signs events that each ban a new digest. Like a Rekor entry, they carry no file.
func withdrawals(c *client.Client, label string, n int) []signed {
	all := make([]signed, n)
	inParallel(n, runtime.NumCPU(), func(i int) {
		event := &events.Event{
			Predicate: events.Predicate{Withdraw: &events.Withdraw{Ban: events.BanBytes, Reason: "synthetic benchmark event"}},
			Subjects:  []events.Subject{events.About(events.AboutTable, digest.Of(fmt.Append(nil, label, i)))},
		}
		all[i] = signed{event, must(c.Sign(context.Background(), event))}
	})
	return all
}

// sigstoreRate is how many of these bundles sigstore-go alone parses and verifies per second, on every core.
func sigstoreRate(sample []signed) float64 {
	verifiers := map[string]*root.ExpiringKey{}
	for _, s := range sample {
		if key := s.event.Signer.Key; verifiers[key.Fingerprint().String()] == nil {
			verifier := must(signature.LoadVerifier(must(signing.DecodePublic(key)), crypto.SHA256))
			verifiers[key.Fingerprint().String()] = root.NewExpiringKey(verifier, time.Time{}, time.Time{})
		}
	}
	verifier := must(verify.NewVerifier(root.NewTrustedPublicKeyMaterialFromMapping(verifiers), verify.WithNoObserverTimestamps()))
	policy := verify.NewPolicy(verify.WithoutArtifactUnsafe(), verify.WithKey())
	return repeat(3, func(int) float64 {
		return inParallel(len(sample), runtime.NumCPU(), func(i int) {
			var parsed bundle.Bundle
			check(parsed.UnmarshalJSON(sample[i].bundle))
			must(verifier.Verify(&parsed, policy))
		})
	})
}

func (b *bench) appends(dir string) {
	const burst, inFlight = 50_000, 1024
	ctx := context.Background()
	a := archivetest.New(dir, 1)
	defer serve(a)()
	c := a.Connect("reviewer-1")
	send := func(s signed) { must(c.Send(ctx, s.event, s.bundle, nil)) }

	rate := repeat(3, func(round int) float64 {
		all := withdrawals(c, fmt.Sprint("burst", round, " "), burst)
		return inParallel(burst, inFlight, func(i int) { send(all[i]) })
	})
	b.rateRow("Signed events accepted, each receipt checked", rate, "sigstore-go alone", sigstoreRate(withdrawals(c, "peer", 20_000)))

	lone := withdrawals(c, "lone", 501)
	b.row("One event on a running server, until its receipt is checked", short(repeat(len(lone), func(i int) time.Duration {
		start := time.Now()
		send(lone[i])
		return time.Since(start)
	})), "", 0)
	check(c.Close(ctx))
}
