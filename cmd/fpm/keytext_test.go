package main

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/signing"
)

// secretOf is a part of a PEM key's body that lies within its secret.
func secretOf(text string) string { return strings.Split(text, "\n")[1][30:50] }

func TestAKeyMayBeGivenAsText(t *testing.T) {
	w := newWorld(t)
	text := string(synthetic.Must(w.Keys["reviewer-1"].PEM()))
	for _, stored := range []string{text, strings.ReplaceAll(text, "\n", `\n`), strings.ReplaceAll(text, "\n", " ")} {
		w.from("home", stored, 0, "queue")
		w.from("home", "", 0, "queue", "--key", stored)
		w.from("home", "", 0, "--key="+stored, "queue")
	}
	w.from("home", "lab-a", 1, "queue", "--key", text, "--key", "lab-a") // the last one counts, and a lab has no queue

	locked := w.command("queue")
	encrypted := synthetic.Must(w.Keys["reviewer-1"].EncryptedPEM([]byte("synthetic")))
	locked.Env = append(locked.Env, "FPM_KEY="+string(encrypted), "FPM_PASSPHRASE=synthetic")
	w.finish(locked, 0)
}

func TestAKeyIsNeverShown(t *testing.T) {
	w := newWorld(t)
	text := string(synthetic.Must(w.Keys["admin"].PEM()))
	table, _ := w.table(1)
	check := func(environment string, args ...string) {
		t.Helper()
		command := w.command(args...)
		command.Env = append(command.Env, "FPM_KEY=admin", environment)
		output, err := command.CombinedOutput()
		if err == nil || strings.Contains(string(output), secretOf(text)) {
			t.Errorf("%.12q %.12q: %v\n%s", environment, args, err, output)
		}
	}
	body := strings.Split(text, "\n")[1]
	for _, damaged := range []string{text[:len(text)-35], text[40:], body[10:], strings.Replace(text, body[:8], "", 1)} {
		check("FPM_KEY="+damaged, "queue", "--json")
		check("", "queue", "--key", damaged)
	}
	for _, variable := range quotedVariables {
		check(variable+"="+text, "list", "--json")
	}
	check("", append([]string{"list", "--key"}, strings.Fields(text)...)...)
	check("", "withdraw", "--reason", "--key", text)
	check("", "show", "--", "--key="+text)
	check("", text)

	// Its file, where another is meant.
	for _, args := range []string{
		"list --ca admin", "list --identity-token admin --key= --fulcio-url x --rekor-url x --archive admin", "policy set admin",
		"member add x --role lab --pubkey admin", "admin set --trusted-root admin", "hardware probe --from admin", "run read admin",
		"check admin", "pin check admin", "verify " + table + " --proof admin --archive-id " + w.ID.String(),
	} {
		check("", strings.Fields(args)...)
	}
}

func TestEveryFlagButKeyRefusesAKey(t *testing.T) {
	text := string(synthetic.Must(synthetic.Must(signing.Generate(signing.Ed25519)).PEM()))
	var visit func(*cobra.Command)
	visit = func(command *cobra.Command) {
		command.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			for _, args := range [][]string{{"--" + flag.Name, text}, {"--" + flag.Name + "=" + text}} {
				safe, err := newApp().hideKeys(args)
				if strings.Contains(strings.Join(safe, " "), secretOf(text)) || fault.Is(err, fault.Refused) == (flag.Name == "key") {
					t.Errorf("%s --%s: %v", command.CommandPath(), flag.Name, err)
				}
			}
		})
		for _, child := range command.Commands() {
			visit(child)
		}
	}
	visit(newApp().rootCommand())
}

func TestAMistypedKeyFileIsStillNamed(t *testing.T) {
	for name, secret := range map[string]bool{
		"lab.key": false, "/home/someone/secrets/fpm/production/lab.key": false, filepath.Join(t.TempDir(), "CI_LAB_SIGNING_KEY_FILE"): false,
		strings.Repeat("0f", 32): true, "q7Zr+Lk2Vb9XwT/4mNcY8dHsP1aEuG": true,
	} {
		if mayBeSecret(name) != secret {
			t.Errorf("%q may be secret: %v", name, !secret)
		}
	}
}
