package conformance

import (
	"crypto"
	"crypto/rand"
	"crypto/rsa"
	"crypto/sha256"
	"encoding/base64"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sys/unix"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/signing"
)

// inOwnNetwork runs the test again with only a loopback interface, since Fulcio and the timestamp authority bind
// their metrics to every interface. It reports whether this is that run.
func inOwnNetwork(t *testing.T) bool {
	if os.Getenv("FPM_OWN_NETWORK") == "" {
		again := exec.Command(os.Args[0], "-test.run", "^"+t.Name()+"$")
		again.Env = append(os.Environ(), "FPM_OWN_NETWORK=1")
		again.SysProcAttr = &syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}
		if os.Geteuid() != 0 {
			again.SysProcAttr.Cloneflags |= syscall.CLONE_NEWUSER
			again.SysProcAttr.UidMappings = []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}}
		}
		if output, err := again.CombinedOutput(); err != nil {
			t.Fatalf("%v\n%s", err, output)
		}
		return false
	}
	socket, loopback := synthetic.Must(unix.Socket(unix.AF_INET, unix.SOCK_DGRAM, 0)), synthetic.Must(unix.NewIfreq("lo"))
	loopback.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK)
	synthetic.Must(0, unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback))
	return true
}

// issuer is a mock OIDC provider.
type issuer struct {
	*httptest.Server
	key *rsa.PrivateKey
}

var encode = base64.RawURLEncoding.EncodeToString

func newIssuer(t *testing.T) *issuer {
	i := &issuer{key: synthetic.Must(rsa.GenerateKey(rand.Reader, 2048))}
	i.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		answer := document.Object{"issuer": i.URL, "jwks_uri": i.URL + "/keys", "id_token_signing_alg_values_supported": []any{"RS256"}}
		if r.URL.Path == "/keys" {
			answer = document.Object{"keys": []any{document.Object{"kty": "RSA", "alg": "RS256", "e": "AQAB", "n": encode(i.key.N.Bytes())}}}
		} else if r.URL.Path == "/actions" && r.Header.Get("Authorization") == "Bearer job" && r.FormValue("audience") == "sigstore" {
			answer = document.Object{"value": i.token("ci@example.com")}
		}
		w.Header().Set("Content-Type", "application/json")
		_, _ = w.Write(document.Format(answer))
	}))
	t.Cleanup(i.Close)
	return i
}

func (i *issuer) token(email string) string {
	signed := encode([]byte(`{"alg":"RS256"}`)) + "." + encode(document.Format(document.Object{
		"iss": i.URL, "aud": "sigstore", "sub": email, "email": email, "email_verified": true, "iat": time.Now().Unix(), "exp": time.Now().Unix() + 600,
	}))
	sum := sha256.Sum256([]byte(signed))
	return signed + "." + encode(synthetic.Must(rsa.SignPKCS1v15(rand.Reader, i.key, crypto.SHA256, sum[:])))
}

// sigstore starts Fulcio and a timestamp authority with new keys, and writes their trusted root.
func (w workplace) sigstore(oidc *issuer, root string) (env []string, stop func()) {
	w.write("fulcio.json", fmt.Sprintf(`{"OIDCIssuers": {%q: {"IssuerURL": %[1]q, "ClientID": "sigstore", "Type": "email"}}}`, oidc.URL))
	stopFulcio := w.start("tcp", "127.0.0.1:5555", "fulcio", "serve", "--ca=ephemeralca", "--ct-log-url=", "--config-path=fulcio.json",
		"--host=127.0.0.1", "--port=5555", "--grpc-host=127.0.0.1", "--grpc-port=5554", "--metrics-port=5553")
	stopTimestamps := w.start("tcp", "127.0.0.1:3000", "timestamp-server", "serve", "--host=127.0.0.1", "--port=3000",
		"--timestamp-signer=memory", "--disable-ntp-monitoring")
	const fulcio, timestamps = "http://127.0.0.1:5555", "http://127.0.0.1:3000/api/v1/timestamp"
	for name, address := range map[string]string{"fulcio.pem": fulcio + "/api/v1/rootCert", "timestamps.pem": timestamps + "/certchain"} {
		response := synthetic.Must(http.Get(address))
		w.write(name, string(synthetic.Must(io.ReadAll(response.Body))))
		_ = response.Body.Close()
	}
	w.run("cosign", "trusted-root", "create", "--out", root,
		"--fulcio=url="+fulcio+",certificate-chain=fulcio.pem", "--tsa=url="+timestamps+",certificate-chain=timestamps.pem")
	return []string{"FPM_FULCIO_URL=" + fulcio, "FPM_TIMESTAMP_URL=" + timestamps}, func() { stopFulcio(); stopTimestamps() }
}

func TestKeylessMembers(t *testing.T) {
	if !inOwnNetwork(t) {
		return
	}
	w, oidc := newWorkplace(t), newIssuer(t)
	env, stop := w.sigstore(oidc, "root.json")
	w = w.with(env...)
	refused := func(want string, args ...string) {
		t.Helper()
		if code, _, stderr := w.try(binary, args...); code != 1 || !strings.Contains(stderr, want) {
			t.Errorf("%v: exit code %d, want 1 with %q\n%s", args, code, want, stderr)
		}
	}
	enrol := []string{"member", "add", "ci", "--role", "lab", "--issuer", oidc.URL, "--identity", "ci@example.com", "--key", "admin"}
	refused("no Sigstore trusted root", enrol...)
	w.fpm("admin", "set", "--trusted-root", "root.json", "--key", "admin")
	w.fpm(enrol...)
	w.write("ci.token", oidc.token("ci@example.com")+"\r\n")
	w.write("other.token", oidc.token("other@example.com"))

	table := w.table(1)
	submission := w.field("id", "submit", table, "--identity-token", "ci.token")
	w.fpm("review", submission, "--approve", "--key", "reviewer")
	w.with("ACTIONS_ID_TOKEN_REQUEST_URL="+oidc.URL+"/actions?api-version=2.0", "ACTIONS_ID_TOKEN_REQUEST_TOKEN=job").
		fpm("submit", w.table(2), "--identity-token", "github")
	refused("not enrolled", "submit", w.table(3), "--identity-token", "other.token")
	refused("does not verify", "submit", w.table(3), "--identity-token", "other.token", "--sign-as", "ci@example.com")
	w.write("bundle.json", w.fpm("bundle", submission))
	w.run("cosign", "verify-blob-attestation", "--bundle", "bundle.json", "--trusted-root", "root.json", "--certificate-identity", "ci@example.com",
		"--certificate-oidc-issuer", oidc.URL, "--use-signed-timestamps", "--insecure-ignore-tlog", "--insecure-ignore-sct",
		"--type", "urn:fpm:submit:v1", table+"/fpm_forward_perf.parquet")

	// Another authority counts only once the log has its root, and the earlier events stay good under theirs.
	stop()
	_, stop = w.sigstore(oidc, "next-root.json")
	refused("does not verify", "submit", w.table(3), "--identity-token", "ci.token")
	w.fpm("admin", "set", "--trusted-root", "next-root.json", "--key", "admin")
	w.fpm("submit", w.table(3), "--identity-token", "ci.token")
	stop()
	oidc.Close()
	id, offline := w.field("archive_id", "admin", "show"), w.with("FPM_HOME=auditor")
	offline.fpm("audit", "--deep", "--tree", "archive", "--archive-id", id)
	offline.fpm("prove", submission, "-o", "proof")
	offline.fpm("verify", table, "--proof", "proof", "--archive-id", id)
}

// The samples have what the loopback services cannot give: certificate transparency, and Rekor of both versions.
func TestRealKeylessBundles(t *testing.T) {
	identity := events.Identity{
		Issuer:  "https://token.actions.githubusercontent.com",
		Subject: "https://github.com/sigstore-conformance/extremely-dangerous-public-oidc-beacon/.github/workflows/extremely-dangerous-oidc-beacon.yml@refs/heads/main",
	}
	read := func(name string) []byte { return synthetic.Must(os.ReadFile(shared(t, "samples/sigstore/"+name))) }
	for name, rootName := range map[string]string{"dsse-rekor1.sigstore.json": "trusted-root-public-good.json", "dsse-rekor2.sigstore.json": "trusted-root-staging.json"} {
		root := read(rootName)
		roots := signing.Roots(func(digest.Digest) []byte { return root })
		if err := roots.VerifyIdentity(read(name), identity, digest.Of(root)); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		if roots.VerifyIdentity(read(name), events.Identity{Issuer: identity.Issuer, Subject: identity.Subject + "2"}, digest.Of(root)) == nil {
			t.Errorf("%s passes as another identity", name)
		}
	}
}
