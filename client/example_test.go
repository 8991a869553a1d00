package client_test

import (
	"context"
	"errors"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"example.com/fpm/client"
	"example.com/fpm/client/pins"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/proof"
)

func ExampleDial() {
	demo := serveDemo()
	defer demo.stop()
	ctx := context.Background()

	c, err := client.Dial(ctx, demo.address, client.Options{Archive: demo.ID, Signer: demo.Keys["lab-a"]})
	if err != nil {
		log.Panic(err)
	}
	defer c.Close(ctx)
	fmt.Println(c.Member.Name, c.Member.Roles)
	// Output: lab-a [lab]
}

// The kind of an error says whether to try again.
func ExampleDial_errors() {
	demo := serveDemo()
	defer demo.stop()

	another := digest.Of([]byte("another archive"))
	_, err := client.Dial(context.Background(), demo.address, client.Options{Archive: another, Signer: demo.Keys["lab-a"]})
	switch {
	case err == nil:
		fmt.Println("connected")
	case fault.Is(err, fault.Unavailable):
		fmt.Println("try again")
	case fault.Is(err, fault.Integrity):
		fmt.Println("stop: this archive cannot be trusted")
	default:
		fmt.Println("change the request")
	}
	// Output: stop: this archive cannot be trusted
}

func ExampleClient_Submit() {
	demo := serveDemo()
	defer demo.stop()
	ctx, c := context.Background(), demo.dial("lab-a")

	for range 2 {
		receipt, err := c.Submit(ctx, os.DirFS(demo.table), client.SubmitOptions{})
		if refusal, refused := errors.AsType[*client.Refusal](err); refused {
			log.Panic("mend these: ", refusal.Findings)
		}
		if err != nil {
			log.Panic(err)
		}
		fmt.Println("event", receipt.Index, "repeat", receipt.Repeat)
	}
	// Output:
	// event 7 repeat false
	// event 7 repeat true
}

func ExampleClient_Review() {
	demo := serveDemo()
	defer demo.stop()
	ref := demo.submit()
	ctx, c := context.Background(), demo.dial("reviewer-1")

	target, err := c.Lifecycle.Target(ctx, ref, catalog.ToChange)
	if err != nil {
		log.Panic(err)
	}
	receipt, err := c.Review(ctx, target, events.Review{Approve: true}, nil)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println("approved in event", receipt.Index)
	// Output: approved in event 8
}

func ExampleClient_List() {
	demo := serveDemo()
	defer demo.stop()
	demo.approve(demo.submit())
	ctx, c := context.Background(), demo.dial("lab-b")

	for submission, err := range c.List(ctx, catalog.Query{Where: "current"}) {
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(submission.Kind, "from", submission.Submitter, "is said to be", submission.Status)
	}
	// Output: table from lab-a is said to be reviewed
}

func ExampleClient_Fetch() {
	demo := serveDemo()
	defer demo.stop()
	ref := demo.approve(demo.submit())
	ctx, c := context.Background(), demo.dial("lab-b")

	fetched, err := c.Fetch(ctx, ref, filepath.Join(demo.Root, "out"), client.FetchOptions{})
	if err != nil {
		log.Panic(err)
	}
	for _, path := range fetched.Paths {
		fmt.Println(filepath.Base(path))
	}
	// Output:
	// fpm_forward_perf.parquet
	// fpm_forward_perf.metadata.json
}

func ExampleClient_Verify() {
	demo := serveDemo()
	defer demo.stop()
	ref := demo.approve(demo.submit())
	ctx, c := context.Background(), demo.dial("lab-b")

	verified, err := c.Verify(ctx, ref)
	if err != nil {
		log.Panic(err) // also if the table is not fit to use
	}
	fmt.Println(verified.Status, "as of", verified.Size, "events")
	// Output: reviewed as of 9 events
}

func ExampleClient_Watch() {
	demo := serveDemo()
	defer demo.stop()
	demo.approve(demo.submit())
	ctx, c := context.Background(), demo.dial("lab-b")

	for change, err := range c.Watch(ctx, client.WatchOptions{Where: `submitter == "lab-a"`, Once: true}) {
		if err != nil {
			log.Panic(err)
		}
		fmt.Println(change.Entry.Index, change.Kind(), change.Submissions[0].Status)
	}
	// Output:
	// 7 submit submitted
	// 8 review reviewed
}

// A proof is one file, which anyone who knows the archive's id can verify with no connection.
func ExampleClient_Prove() {
	demo := serveDemo()
	defer demo.stop()
	ref := demo.approve(demo.submit())
	ctx, c := context.Background(), demo.dial("lab-b")

	made, _, err := c.Prove(ctx, ref)
	if err != nil {
		log.Panic(err)
	}
	_, err = proof.Verify(made.Marshal(), proof.Options{Archive: demo.ID, Ref: ref})
	fmt.Println("fit to use:", err == nil)
	// Output: fit to use: true
}

// A lock file pins the tables that a simulation uses.
func Example_pin() {
	demo := serveDemo()
	defer demo.stop()
	ref := demo.approve(demo.submit())
	ctx, c := context.Background(), demo.dial("lab-b")

	lock := pins.New(c.ID)
	accepted := pins.Options{Development: true}
	if _, err := lock.Add(ctx, c, []catalog.Ref{ref}, "synthetic", accepted); err != nil {
		log.Panic(err)
	}
	standings, err := lock.Check(ctx, c, accepted)
	if err != nil {
		log.Panic(err)
	}
	fmt.Println(lock.Names(), "still stands:", pins.Verdict(standings) == nil)
	// Output: [synthetic] still stands: true
}

// demo is a real archive on loopback, with its members enrolled in events 1 to 6.
type demo struct {
	*fpmtest.Archive

	address string
	table   string // a folder with a synthetic table
	clients []*client.Client
}

func serveDemo() *demo {
	archive := fpmtest.New(must(os.MkdirTemp("", "fpm-example-")), 1).Serve()
	return &demo{
		Archive: archive,
		address: archive.Server.URL,
		table:   synthetic.Write(filepath.Join(archive.Root, "table"), synthetic.Table{}.Files()...),
	}
}

func (d *demo) dial(member string) *client.Client {
	c := must(client.Dial(context.Background(), d.address, client.Options{Archive: d.ID, Signer: d.Keys[member]}))
	d.clients = append(d.clients, c)
	return c
}

func (d *demo) submit() catalog.Ref {
	receipt := must(d.dial("lab-a").Submit(context.Background(), os.DirFS(d.table), client.SubmitOptions{}))
	return catalog.Ref(receipt.Event.String())
}

func (d *demo) approve(ref catalog.Ref) catalog.Ref {
	ctx, c := context.Background(), d.dial("reviewer-1")
	target := must(c.Lifecycle.Target(ctx, ref, catalog.ToChange))
	must(c.Review(ctx, target, events.Review{Approve: true}, nil))
	return ref
}

func (d *demo) stop() {
	for _, c := range d.clients {
		must(0, c.Close(context.Background()))
	}
	d.Stop()
	must(0, os.RemoveAll(d.Root))
}
