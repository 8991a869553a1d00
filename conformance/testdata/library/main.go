// Command library uses fpm as another module would. TestAnOutsideModuleUsesTheLibrary builds it and reads its output.
//
//	library ADDRESS ARCHIVE-ID LAB-KEY REVIEWER-KEY TABLE-FOLDER OUTPUT-FOLDER
package main

import (
	"context"
	"fmt"
	"log"
	"os"

	"example.com/fpm/client"
	"example.com/fpm/client/pins"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/projections/catalog"
	"example.com/fpm/proof"
	"example.com/fpm/signing"
)

func main() {
	ctx := context.Background()
	address, table, output := os.Args[1], os.Args[5], os.Args[6]
	archive := must(digest.Parse(os.Args[2]))
	dial := func(id digest.Digest, keyFile string) (*client.Client, error) {
		key := must(signing.ParseKey(must(os.ReadFile(keyFile))))
		return client.Dial(ctx, address, client.Options{Archive: id, Signer: key})
	}

	lab := must(dial(archive, os.Args[3]))
	receipt := must(lab.Submit(ctx, os.DirFS(table), client.SubmitOptions{}))
	ref := catalog.Ref(receipt.Event.String())
	_, err := lab.Verify(ctx, ref)
	fmt.Println("before its review:", reaction(err))

	reviewer := must(dial(archive, os.Args[4]))
	target := must(reviewer.Lifecycle.Target(ctx, ref, catalog.ToChange))
	must(reviewer.Review(ctx, target, events.Review{Approve: true}, nil))
	check(reviewer.Close(ctx))

	consume(ctx, lab, ref, output)
	check(lab.Close(ctx))

	_, err = dial(digest.Of([]byte("another archive")), os.Args[3])
	fmt.Println("another archive:", reaction(err))
}

func consume(ctx context.Context, c *client.Client, ref catalog.Ref, output string) {
	for submission, err := range c.List(ctx, catalog.Query{Where: "current"}) {
		check(err)
		fmt.Println("listed:", submission.Submitter, submission.Status)
	}
	fmt.Println("verified:", must(c.Verify(ctx, ref)).Status)

	fetched := must(c.Fetch(ctx, ref, output, client.FetchOptions{}))
	fmt.Println("fetched:", len(fetched.Paths), "files")

	lock := pins.New(c.ID)
	accepted := pins.Options{Development: true}
	must(lock.Add(ctx, c, []catalog.Ref{ref}, "synthetic", accepted))
	check(pins.Verdict(must(lock.Check(ctx, c, accepted))))
	fmt.Println("pinned:", lock.Names())

	for change, err := range c.Watch(ctx, client.WatchOptions{Where: "true", Once: true}) {
		check(err)
		fmt.Println("watched:", change.Kind(), change.Submissions[0].Status)
	}

	made, _, err := c.Prove(ctx, ref)
	check(err)
	table := digest.Of(must(os.ReadFile(fetched.Paths[0])))
	_, err = proof.Verify(made.Marshal(), proof.Options{Archive: c.ID, Table: table})
	fmt.Println("its proof:", reaction(err))
	_, err = proof.Verify(made.Marshal(), proof.Options{Archive: c.ID, Table: digest.Of([]byte("another table"))})
	fmt.Println("its proof, for another table:", reaction(err))
}

func reaction(err error) string {
	switch {
	case err == nil:
		return "go on"
	case fault.Is(err, fault.Unavailable):
		return "retry"
	case fault.Is(err, fault.Integrity):
		return "stop"
	default:
		return "refused"
	}
}

func must[T any](value T, err error) T {
	check(err)
	return value
}

func check(err error) {
	if err != nil {
		log.Fatalf("%s: %v", reaction(err), err)
	}
}
