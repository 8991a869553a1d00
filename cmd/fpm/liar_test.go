package main

import (
	"context"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/signing"
)

// Package client tries every reply. This is what a user then sees.
func TestCommandsAgainstALiar(t *testing.T) {
	t.Parallel()
	ctx, a := context.Background(), fpmtest.New(t.TempDir(), 1).Serve()
	defer a.Stop()
	lab := a.Connect("lab-a")
	defer lab.Close(ctx)
	id := synthetic.Must(fpmtest.Submit(ctx, lab, synthetic.Table{}.Files())).Event.String()
	liar := a.Liar()
	defer liar.Stop()
	a.URL = liar.URL
	expect := func(code fault.Kind, text, member string, args ...string) {
		t.Helper()
		output, err := a.Command(binary, member, args...).CombinedOutput()
		if exitCode(err) != int(code) || !strings.Contains(string(output), text) {
			t.Errorf("%v: exit code %d, want %d with %q:\n%s", args, exitCode(err), code, text, output)
		}
		liar.Reset()
	}

	liar.Drop(wire.Receipt{Repeat: true})
	expect(fault.Integrity, "a repeat of event 0", "reviewer-1", "withdraw", id, "--reason", "synthetic")

	fpmtest.Alter(liar, wire.Find, func(found *catalog.Found) { found.View.Status = ledger.Reviewed })
	expect(0, ": withdrawn", "reviewer-1", "withdraw", id, "--reason", "synthetic")

	fpmtest.Answer(liar, wire.List, func(catalog.Query) (*catalog.Page, error) { return nil, &fault.Error{} })
	expect(fault.Unavailable, "hint", "reviewer-1", "list")

	planted := synthetic.Must(signing.Generate(signing.Ed25519)).Public()
	given := filepath.Join(t.TempDir(), "given")
	expect(0, "", "admin", "keygen", given)
	fpmtest.Alter(liar, wire.Members, func(members *[]ledger.Member) {
		for i := range *members {
			member := &(*members)[i]
			member.Roles = []events.Role{events.Admin}
			member.Keys = append(member.Keys, ledger.Key{Credential: events.Credential{Key: planted}})
		}
	})
	expect(0, "has the roles [lab]", "admin", "key", "add", "lab-b", "--pubkey", given+".pub")
	member, _, err := lab.Replayed.FindMember(ctx, "lab-b")
	if err != nil || len(member.Keys) != 2 || slices.ContainsFunc(member.Credentials(), events.Credential{Key: planted}.Is) {
		t.Errorf("lab-b is now %+v, %v; want their own key and the given one", member, err)
	}
}
