package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"sync"
	"sync/atomic"
	"time"

	"example.com/fpm/client"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/store/blob"
)

type signed struct {
	event  *events.Event
	bundle []byte
	files  []blob.File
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
		all[i] = signed{event: event, bundle: must(c.Sign(context.Background(), event))}
	})
	return all
}

// burstRate is the median of three bursts, with 1,024 in flight.
func burstRate(c *client.Client, label string) float64 {
	const burst, inFlight = 40_000, 1024
	return repeat(3, func(round int) float64 {
		all := withdrawals(c, fmt.Sprint(label, round, " "), burst)
		return inParallel(burst, inFlight, func(i int) { send(c, all[i]) })
	})
}

func send(c *client.Client, s signed) { must(c.Send(context.Background(), s.event, s.bundle, s.files)) }

func loneTime(c *client.Client) time.Duration {
	lone := withdrawals(c, "lone", 201)
	return repeat(len(lone), func(i int) time.Duration {
		start := time.Now()
		send(c, lone[i])
		return time.Since(start)
	})
}

const eventsWork = "Signed events, with receipts checked and the tree on"

func (b *bench) appends(dir string) {
	a := fpmtest.New(dir, 1)
	s := serve(a)
	c := a.Connect("reviewer-1")
	rate, lone, sample := burstRate(c, "burst"), loneTime(c), withdrawals(c, "peer", 20_000)
	s.stop()
	b.rateRow(eventsWork, rate, "Rekor v2", b.rekorRate(dir))
	b.rateRow("The same", rate, "Tessera, which verifies nothing", tesseraRate(filepath.Join(dir, "tessera"), sample))
	b.rateRow("The same", rate, "sigstore-go alone", sigstoreRate(sample))
	b.rateRow("The same", rate, "Ed25519 alone", ed25519Rate(sample[0].bundle))
	b.timeRow("One event, until its receipt is checked", lone, "two raw syncs", 2*syncTime(dir))
}

func (b *bench) slowDisk(dir string) {
	a := fpmtest.New(dir, 1)
	s := start(slowSyncs(fpm(a, "operator", "serve", "--listen", "127.0.0.1:0", "--http", "127.0.0.1:0")))
	c := a.Connect("reviewer-1")
	rate, lone := burstRate(c, "burst"), loneTime(c)
	s.stop()
	b.rateRow("Signed events, with 2 ms added to every sync", rate, "Rekor v2, likewise", rekorRate(filepath.Join(dir, "rekor"), slowSyncs))
	b.timeRow("One event, likewise", lone, "two raw syncs", 2*(syncTime(dir)+2*time.Millisecond))
	g := newGitRepository(filepath.Join(dir, "git"))
	g.wrap = slowSyncs
	b.race("`fpm submit`, folder, likewise", a, g, 15, tables(360))
}

func (b *bench) cluster(dir string) {
	const clients = 1000
	cluster := fpmtest.New(dir, 1).StartNodes(*natsServer, string(must(os.ReadFile(filepath.Join(*examples, "cluster/nats.conf")))), false)
	defer cluster.Close()
	check(cluster.Join(*binary))
	c := cluster.Connect("reviewer-1")
	b.rateRow("Signed events, three NATS nodes and one server", burstRate(c, "one"), "Rekor v2 on one node", b.rekorRate(dir))
	check(cluster.Join(*binary))
	b.rateRow("The same, with a second server following", burstRate(c, "two"), "Rekor v2 on one node", b.rekorRate(dir))

	many := make([]*client.Client, clients)
	inParallel(clients, 16, func(i int) {
		options := cluster.Options("reviewer-2")
		urls := fpmtest.URLs(cluster.Listens[i%2])
		many[i] = must(fpmtest.OpenAt(context.Background(), urls, options))
	})
	all := withdrawals(many[0], "many", 20*clients)
	rate := 20 * inParallel(clients, clients, func(i int) {
		for _, s := range all[20*i : 20*i+20] {
			send(many[i], s)
		}
	})
	b.row("Signed events from 1,000 connections to two servers", fmt.Sprintf("%.0f/s", rate), "", 0)
	for _, c := range many {
		check(c.Close(context.Background()))
	}

	c = cluster.Connect("reviewer-3")
	var worst time.Duration
	for _, s := range withdrawals(c, "failover", 3) {
		leader := cluster.Nodes[cluster.Leader()]
		start := time.Now()
		leader.Kill()
		send(c, s)
		worst = max(worst, time.Since(start))
		leader.Begin()
		time.Sleep(3 * time.Second)
	}
	b.row("A write after `kill -9` of the leading node, worst of 3", short(worst), "", 0)
}
