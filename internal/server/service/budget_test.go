package service_test

import (
	"context"
	"errors"
	"log/slog"
	"net"
	"runtime"
	"strings"
	"testing"
	"time"

	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/server/host"
	"example.com/fpm/internal/wire"
	"example.com/fpm/projections"
	"example.com/fpm/projections/catalog"
)

// slowList takes about a million steps for each submission.
var slowList = catalog.Query{Where: "lists.range(300).all(a, lists.range(300).all(b, b >= 0))"}

// observed is an archive with one submission, whose server says how each listing ended.
type observed struct {
	*fixture
	listings chan error
}

func serveObserved(t *testing.T) observed {
	a, listings := fpmtest.New(t.TempDir(), 1), make(chan error, 1000)
	a.Server = synthetic.Must(host.Open(ctx, a.Dir, host.Options{
		Listen: &net.TCPAddr{IP: net.IPv4(127, 0, 0, 1)}, Log: slog.New(slog.DiscardHandler),
		Observe: func(operation, _ string, _ time.Duration, err error) {
			if operation == string(wire.List) && !errors.Is(err, wire.ErrLogin) {
				listings <- err
			}
		},
	}))
	t.Cleanup(a.Stop)
	f := &fixture{Archive: a, lab: a.Connect("lab-a"), reviewer: a.Connect("reviewer-1")}
	synthetic.Must(fpmtest.Submit(ctx, f.lab, synthetic.Table{}.Files()))
	return observed{f, listings}
}

func await(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for start := time.Now(); !holds(); time.Sleep(time.Millisecond) {
		if time.Since(start) > time.Minute {
			t.Fatalf("still waiting for %s", what)
		}
	}
}

func (o observed) awaitRequests(t *testing.T, count int) {
	t.Helper()
	await(t, "the requests", func() bool { return o.Server.Service.InProgress() == int64(count) })
}

func TestAWriteAndItsLookupsPassAnyNumberOfSlowReads(t *testing.T) {
	o := serveObserved(t)
	release := o.Server.Service.HoldCores()
	waiting, giveUp := context.WithCancel(ctx)
	defer giveUp()
	const connections = 4
	each := 4 * runtime.GOMAXPROCS(0) // together more than any pool holds
	for range connections {
		link := o.Link()
		defer link.Close()
		for range each {
			go func() { _, _ = wire.List.Once(waiting, link, slowList) }()
		}
	}
	o.awaitRequests(t, connections*each)

	synthetic.Must(o.reviewer.Refresh(ctx))
	receipt := synthetic.Must(o.reviewer.Publish(ctx, ban(1), nil))
	synthetic.Must(o.reviewer.Catalog.Show(ctx, receipt.Event))
	if len(o.listings) > 0 {
		t.Errorf("a listing ended early: %v", <-o.listings)
	}
	release()
}

func TestAReadEndsWithItsClientOrItsServer(t *testing.T) {
	for name, c := range map[string]struct {
		leave func(observed, *wire.Link, context.CancelFunc)
		want  fault.Code
	}{
		"disconnect": {func(o observed, link *wire.Link, _ context.CancelFunc) {
			session := o.Server.Service.Session(link.ID)
			link.Close()
			await(t, "the disconnection", func() bool { return !session.IsOpen() })
		}, "abandoned"},
		"cancel": {func(o observed, _ *wire.Link, cancel context.CancelFunc) {
			cancel()
			await(t, "the cancellation", o.Server.Service.HasCancelledRequest)
		}, "abandoned"},
		"stop": {func(o observed, _ *wire.Link, _ context.CancelFunc) { o.Server.Service.Drain(0) }, "stopping"},
	} {
		o := serveObserved(t)
		link, release := o.Link(), o.Server.Service.HoldCores()
		waiting, cancel := context.WithCancel(ctx)
		o.awaitRequests(t, 0)
		go func() { _, _ = wire.List.Once(waiting, link, slowList) }()
		o.awaitRequests(t, 1)
		c.leave(o, link, cancel)
		release()
		if err := <-o.listings; err == nil || fault.From(err, 0).Code != c.want {
			t.Errorf("%s: the read ended with %v", name, err)
		}
		cancel()
		link.Close()
	}
}

func TestAFilterHasOneBudgetForAllSubmissionsAndPages(t *testing.T) {
	o := serveObserved(t)
	if views := synthetic.Must(o.lab.Catalog.Select(ctx, slowList)); len(views) != 1 {
		t.Errorf("one submission is within the budget, and %d are listed", len(views))
	}
	laterPage := slowList
	laterPage.Spent = 4_900_000
	shared := "[[1]]" + strings.Repeat(".map(x, [x, x])", 40)
	for seed := range uint64(7) {
		synthetic.Must(fpmtest.Submit(ctx, o.lab, synthetic.Table{Seed: seed + 1}.Files()))
	}
	laterPage.After = 7 // only the last is left
	for _, request := range []catalog.Query{slowList, laterPage, {Where: shared + " == " + shared}} {
		if _, err := o.lab.Catalog.Select(ctx, request); !errors.Is(err, projections.ErrCostlyFilter) {
			t.Errorf("%.40s after %d gives %v", request.Where, request.After, err)
		}
	}
}
