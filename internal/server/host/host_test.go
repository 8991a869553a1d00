package host

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"testing"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/server/access"
	"example.com/fpm/internal/server/sequencer"
	"example.com/fpm/internal/server/storage"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/signing"
	"example.com/fpm/store/tiles"
)

var quiet = slog.New(slog.DiscardHandler)

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func genesis(logKey events.PublicKey) ([]byte, error) {
	admin, err := signing.Generate(signing.Ed25519)
	if err != nil {
		return nil, err
	}
	first := &events.Genesis{Org: "admin", Quorum: 1, Rules: ledger.Version, LogKey: logKey}
	event := &events.Event{Predicate: events.Predicate{Genesis: first}, Subjects: events.KeySubjects(logKey)}
	return signing.Seal(event, "admin", admin)
}

func open(t *testing.T, dir string, options Options) *Archive {
	t.Helper()
	options.Log = quiet
	a, err := Open(t.Context(), dir, options)
	check(t, err)
	t.Cleanup(func() { _ = a.Close() })
	return a
}

func newFolder(t *testing.T) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "archive")
	check(t, open(t, dir, Options{Genesis: genesis}).Close())
	return dir
}

func TestOneProcessHoldsAFolderAndTheNextWaits(t *testing.T) {
	dir := newFolder(t)
	holder := open(t, dir, Options{})
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Open(impatient, dir, Options{Log: quiet}); !fault.Is(err, fault.Unavailable) {
		t.Errorf("a second command that gives up gets %v", err)
	}
	closed := make(chan error)
	go func() { closed <- holder.Close() }()
	if next := open(t, dir, Options{}); next.Service == nil {
		t.Error("the next command does not hold the folder")
	}
	check(t, <-closed)
}

func TestACommandUsesTheServerThatHoldsItsFolder(t *testing.T) {
	dir, home, gate := newFolder(t), t.TempDir(), &access.Gate{}
	loopback := &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}
	server := open(t, dir, Options{Listen: loopback, Gate: gate, Home: home})
	server.Service.Maintain()
	if size, err := server.Service.Ready(); size != 1 || err != nil {
		t.Errorf("the server has %d events, and its readiness is %v", size, err)
	}
	command := open(t, dir, Options{})
	if _, err := wire.Rebuild.Call(t.Context(), command.Conn, wire.None{}); err != nil || command.Service != nil {
		t.Errorf("the command is not the server's operator: %v", err)
	}
	if _, err := Open(t.Context(), dir, Options{Listen: loopback, Log: quiet}); !fault.Is(err, fault.Refused) {
		t.Errorf("a second server gets %v", err)
	}
	if token, _ := OwnersToken(home, gate.Certificate.Digest()); token != gate.Token {
		t.Error("the owner's home lacks the token")
	}
	if _, found := OwnersToken(home, digest.Of(nil)); found {
		t.Error("the token is given for another certificate")
	}
	check(t, server.Close())
	if _, found := OwnersToken(home, gate.Certificate.Digest()); found {
		t.Error("the token outlasts its server")
	}
}

func TestOnlyAnArchiveIsOpenedAndOnlyAnEmptyFolderStarted(t *testing.T) {
	holding := func(name, content string) string {
		dir := t.TempDir()
		check(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o600))
		return dir
	}
	badCluster := newFolder(t)
	check(t, os.WriteFile(filepath.Join(badCluster, clusterFile), []byte("{"), 0o600))
	for name, dir := range map[string]string{
		"an empty folder":     t.TempDir(),
		"a later format":      holding(formatFile, "fpm archive 99"),
		"an interrupted init": holding(formatFile, formatLine),
		"a bad cluster file":  badCluster,
	} {
		if _, err := Open(t.Context(), dir, Options{Log: quiet}); !fault.Is(err, fault.Refused) {
			t.Errorf("opening %s gives %v", name, err)
		}
	}
	starting := Options{Genesis: genesis, Log: quiet}
	if _, err := Open(t.Context(), holding("notes.txt", ""), starting); !fault.Is(err, fault.Refused) {
		t.Errorf("starting among other files gives %v", err)
	}
	if _, err := Open(t.Context(), newFolder(t), starting); !errors.Is(err, storage.ErrExists) {
		t.Errorf("starting again gives %v", err)
	}
	open(t, holding(formatFile, formatLine), starting)
}

func TestAnArchiveIsRestoredFromItsPublicTree(t *testing.T) {
	from, dir := newFolder(t), filepath.Join(t.TempDir(), "restored")
	fill := func(public tiles.Dir) error {
		return os.CopyFS(public.Path, os.DirFS(filepath.Join(from, tiles.Folder)))
	}
	logKey := sequencer.ReadLogKey(filepath.Join(from, logKeyFile))
	check(t, Restore(t.Context(), dir, logKey, Options{Log: quiet}, fill))
	if _, err := open(t, dir, Options{}).Service.Ready(); err != nil || Size(dir) != 1 {
		t.Errorf("it has %d events, and its readiness is %v", Size(dir), err)
	}
	if err := Restore(t.Context(), dir, logKey, Options{Log: quiet}, fill); !errors.Is(err, storage.ErrExists) {
		t.Errorf("restoring over it gives %v", err)
	}
}

func TestAStandInAnswersReadsAndRefusesChanges(t *testing.T) {
	a := &Archive{}
	defer a.Close()
	check(t, a.startReadOnly(t.Context(), newFolder(t), Options{Log: quiet}))
	_, err := wire.Hello.Call(t.Context(), a.Conn, wire.HelloRequest{})
	check(t, err)
	if _, err := wire.NextLogKey.Call(t.Context(), a.Conn, wire.None{}); !fault.Is(err, fault.Refused) {
		t.Errorf("a change gives %v", err)
	}
}
