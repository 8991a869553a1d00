package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"time"

	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/signing"
)

// proofs sets a whole proof, of five events, beside cosign's check of one of its bundles.
func (b *bench) proofs(dir string) {
	a, files := fpmtest.New(dir, 1), synthetic.Table{}.Files()
	table, ref := filepath.Join(synthetic.Write(filepath.Join(dir, "table"), files...), files[0].Name), files[0].SHA256.String()
	write := func(name string, content []byte) string {
		check(os.WriteFile(filepath.Join(dir, name), content, 0o644))
		return filepath.Join(dir, name)
	}
	proof := filepath.Join(dir, "proof")
	timed(fpm(a, "lab-a", "submit", table))
	timed(fpm(a, "reviewer-1", "review", ref, "--approve"))
	timed(fpm(a, "auditor", "prove", ref, "-o", proof))
	cosign := []string{
		"verify-blob-attestation", "--insecure-ignore-tlog", "--type", "urn:fpm:submit:v1", table,
		"--key", write("lab.pub", signing.PublicPEM(a.Keys["lab-a"].Public())),
		"--bundle", write("bundle.json", must(fpm(a, "auditor", "bundle", ref).Output())),
		"--trusted-root", write("root.json", []byte(`{"mediaType":"application/vnd.dev.sigstore.trustedroot+json;version=0.1"}`)),
	}
	b.timeRow("`fpm verify --proof`",
		repeat(41, func(int) time.Duration {
			return timed(fpm(a, "auditor", "verify", table, "--proof", proof, "--archive-id", a.ID.String()))
		}),
		"cosign, one bundle", repeat(41, func(int) time.Duration { return timed(exec.Command("cosign", cosign...)) }))
}
