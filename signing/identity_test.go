package signing_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/signing"
)

func TestATokenGivesTheIdentityThatFulcioWould(t *testing.T) {
	for claims, want := range map[string]events.Identity{
		`{"iss":"i","sub":"s"}`:                                         {Issuer: "i", Subject: "s"},
		`{"iss":"i","sub":"s","email":"e"}`:                             {Issuer: "i", Subject: "e"},
		`{"iss":"i","sub":"s","job_workflow_ref":"w"}`:                  {Issuer: "i", Subject: "https://github.com/w"},
		`{"iss":"i","sub":"s","ci_config_ref_uri":"c"}`:                 {Issuer: "i", Subject: "https://c"},
		`{"iss":"i","sub":"s","federated_claims":{"connector_id":"f"}}`: {Issuer: "f", Subject: "s"},
	} {
		token := "synthetic." + base64.RawURLEncoding.EncodeToString([]byte(claims)) + ".unsigned"
		if got, err := signing.IdentityOf(token); err != nil || got != want {
			t.Errorf("%s gives %v, %v", claims, got, err)
		}
	}
	_, err := signing.IdentityOf("a.b.c")
	wantError(t, "other text", err, "not an OIDC token")
}

func TestGitHubGivesATokenOnlyForTheJobsSecret(t *testing.T) {
	github := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer synthetic" {
			w.WriteHeader(http.StatusForbidden)
			return
		}
		fmt.Fprintf(w, `{"value":"for %s"}`, r.URL.Query().Get("audience"))
	}))
	defer github.Close()
	address := github.URL + "/?job=1"
	if token, err := signing.GitHubToken(t.Context(), address, "synthetic"); err != nil || token != "for sigstore" {
		t.Errorf("got %q, %v", token, err)
	}
	if _, err := signing.GitHubToken(t.Context(), address, "other"); !fault.Is(err, fault.Unavailable) {
		t.Errorf("another secret gives %v", err)
	}
	if _, err := signing.GitHubToken(t.Context(), "", ""); !fault.Is(err, fault.Usage) {
		t.Errorf("outside a job it gives %v", err)
	}
}

func TestSettingsPutNothingUnusableInForce(t *testing.T) {
	key := synthetic.Must(signing.Generate(signing.P256))
	for want, settings := range map[string]*events.Settings{
		"must be an Ed25519 key":     {LogKey: key.Public()},
		"a key in the event is not":  {RecoveryKey: []byte("text")},
		"trusted root is not usable": {TrustedRoot: []byte("{}")},
	} {
		event := &events.Event{
			Predicate: events.Predicate{Settings: settings},
			Subjects:  []events.Subject{events.About(events.AboutArchive, digest.Of(nil))},
		}
		bundle := sealed(event, key)
		_, err := signing.Open(bundle)
		wantError(t, "settings", err, want)
		if reopened, err := signing.Reopen(bundle); err != nil || reopened.ID != event.ID {
			t.Errorf("Reopen, which checks no keys, gives %v", err)
		}
	}
}

func TestSigningFailsForNowIfFulcioGivesNoCertificate(t *testing.T) {
	var authorisation string
	fulcio := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		authorisation = r.Header.Get("Authorization")
		w.WriteHeader(http.StatusUnauthorized)
	}))
	signer := &signing.Keyless{
		Token:     "synthetic." + base64.RawURLEncoding.EncodeToString([]byte(`{"iss":"i","sub":"s"}`)) + ".unsigned",
		Identity:  events.Identity{Issuer: "i", Subject: "s"},
		Fulcio:    fulcio.URL + "/",
		Timestamp: fulcio.URL,
		Rekor:     fulcio.URL,
	}
	event := withdrawal()
	event.Archive, event.Expires, event.Seen = digest.Of(nil), 1, events.Seen{Size: 1}
	_, err := signer.Seal(t.Context(), event, "ci", digest.Of([]byte("root")))
	fulcio.Close()
	if !fault.Is(err, fault.Unavailable) || authorisation != "Bearer "+signer.Token {
		t.Errorf("got %v, and Fulcio was shown %q", err, authorisation)
	}
}

func TestAnIdentityIsCheckedOnlyUnderTheRootThatItsEventNames(t *testing.T) {
	root := []byte("synthetic, and no trusted root")
	event := withdrawal()
	byKey := sealed(event, synthetic.Must(signing.Generate(signing.Ed25519)))
	keysStatement := base64.StdEncoding.EncodeToString(synthetic.Must(event.Encode()))
	event.Signer.Credential = events.Credential{Identity: events.Identity{Issuer: "i", Subject: "s"}}
	event.Signer.Root = digest.Of(root)
	statement := base64.StdEncoding.EncodeToString(synthetic.Must(event.Encode()))
	bundle := []byte(strings.Replace(string(byKey), keysStatement, statement, 1))

	anotherRoot := signing.Roots(func(digest.Digest) []byte { return []byte("another") })
	for name, roots := range map[string]signing.Roots{"no roots": nil, "another root": anotherRoot} {
		if _, err := roots.Open(bundle); !errors.Is(err, signing.ErrUnknownRoot) {
			t.Errorf("%s: got %v", name, err)
		}
	}
	namedRoot := signing.Roots(func(digest.Digest) []byte { return root })
	_, err := namedRoot.Open(bundle)
	wantError(t, "an unusable root", err, "does not verify")
	_, err = namedRoot.Open(append(bundle, ' '))
	wantError(t, "a trailing space", err, "RFC 8785")
}
