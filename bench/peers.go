package main

import (
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/sha256"
	"crypto/x509"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"syscall"
	"time"

	protocommon "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	rekor "github.com/sigstore/rekor-tiles/v2/pkg/generated/protobuf"
	"github.com/sigstore/sigstore-go/pkg/bundle"
	"github.com/sigstore/sigstore-go/pkg/root"
	"github.com/sigstore/sigstore-go/pkg/verify"
	"github.com/sigstore/sigstore/pkg/signature"
	"github.com/transparency-dev/tessera"
	"github.com/transparency-dev/tessera/storage/posix"
	"golang.org/x/mod/sumdb/note"
	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"

	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/signing"
)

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

func ed25519Rate(message []byte) float64 {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	public, signature := key.Public().(ed25519.PublicKey), ed25519.Sign(key, message)
	return inParallel(40_000, runtime.NumCPU(), func(int) { ed25519.Verify(public, message, signature) })
}

// syncTime is that of a small append.
func syncTime(dir string) time.Duration {
	file := must(os.CreateTemp(dir, "sync"))
	defer file.Close()
	return repeat(201, func(int) time.Duration {
		start := time.Now()
		must(file.Write(make([]byte, 1500)))
		check(file.Sync())
		return time.Since(start)
	})
}

func (b *bench) rekorRate(dir string) float64 {
	if b.rekor == 0 {
		b.rekor = rekorRate(filepath.Join(dir, "rekor"), func(command *exec.Cmd) *exec.Cmd { return command })
	}
	return b.rekor
}

// rekorRate is the best of three bursts at Rekor's POSIX server, tuned, over gRPC.
func rekorRate(dir string, wrap func(*exec.Cmd) *exec.Cmd) (best float64) {
	const burst, inFlight = 24_576, 8192
	check(os.MkdirAll(dir, 0o755))
	check(os.WriteFile(filepath.Join(dir, "key"), must(must(signing.Generate(signing.Ed25519)).PEM()), 0o600))
	port := func() string { return strings.TrimPrefix(fpmtest.FreeAddress(), "127.0.0.1:") }
	grpcPort := port()
	server := wrap(exec.Command("posix", "serve", "--storage-dir", filepath.Join(dir, "log"), "--signer-filepath", filepath.Join(dir, "key"), "--hostname", "bench",
		"--grpc-port", grpcPort, "--http-port", port(), "--http-metrics-port", port(), "--log-level", "error", "--persistent-antispam", "--checkpoint-interval=100ms",
		"--batch-max-age=10ms", "--batch-max-size=1024", "--antispam-pushback-threshold=1000000", "--pushback-max-outstanding=1000000", "--server-timeout=2m"))
	server.SysProcAttr = &syscall.SysProcAttr{Setpgid: true}
	check(server.Start())
	defer func() { _, _ = syscall.Kill(-server.Process.Pid, syscall.SIGKILL), server.Wait() }()
	conn := must(grpc.NewClient("passthrough:///127.0.0.1:"+grpcPort, grpc.WithTransportCredentials(insecure.NewCredentials()), grpc.WithNoProxy()))
	defer conn.Close()
	key := must(ecdsa.GenerateKey(elliptic.P256(), rand.Reader))
	verifier := &rekor.Verifier{KeyDetails: protocommon.PublicKeyDetails_PKIX_ECDSA_P256_SHA_256,
		Verifier: &rekor.Verifier_PublicKey{PublicKey: &rekor.PublicKey{RawBytes: must(x509.MarshalPKIXPublicKey(key.Public()))}}}
	ctx, cancel := context.WithTimeout(context.Background(), 5*time.Minute)
	defer cancel()
	for round, count := range []int{1, burst, burst, burst} {
		requests := make([]*rekor.CreateEntryRequest, count)
		inParallel(count, runtime.NumCPU(), func(i int) {
			hash := sha256.Sum256(fmt.Append(nil, round, i))
			requests[i] = &rekor.CreateEntryRequest{Spec: &rekor.CreateEntryRequest_HashedRekordRequestV002{HashedRekordRequestV002: &rekor.HashedRekordRequestV002{
				Digest: hash[:], Signature: &rekor.Signature{Content: must(ecdsa.SignASN1(rand.Reader, key, hash[:])), Verifier: verifier},
			}}}
		})
		best = max(best, inParallel(count, inFlight, func(i int) { must(rekor.NewRekorClient(conn).CreateEntry(ctx, requests[i], grpc.WaitForReady(true))) }))
	}
	return best
}

// tesseraRate has the library, tuned and in this process, give the same bundles their indexes.
func tesseraRate(dir string, sample []signed) float64 {
	ctx, cancel := context.WithCancel(context.Background())
	defer cancel()
	secret, _, err := note.GenerateKey(rand.Reader, "bench")
	check(err)
	appender, shutdown, _, err := tessera.NewAppender(ctx, must(posix.New(ctx, posix.Config{Path: dir})),
		tessera.NewAppendOptions().WithCheckpointSigner(must(note.NewSigner(secret))).WithCheckpointInterval(100*time.Millisecond).WithBatching(4096, 10*time.Millisecond))
	check(err)
	defer func() { check(shutdown(ctx)) }()
	return repeat(3, func(int) float64 {
		return inParallel(5*len(sample), 8192, func(i int) { must(appender.Add(ctx, tessera.NewEntry(sample[i%len(sample)].bundle))()) })
	})
}
