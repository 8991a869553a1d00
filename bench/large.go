package main

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"time"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/archivetest"
	"example.com/fpm/internal/blob"
	"example.com/fpm/internal/synthetic"
	"example.com/fpm/policy/admission"
	"example.com/fpm/signing"
	"example.com/fpm/store"
)

// fill writes signed events straight into the log, without the files that they name, and returns the last of them.
// Each synthetic submission is approved, and every second one is then withdrawn.
func fill(a *archivetest.Archive, size int64) (sample []signed) {
	a.Serve()
	defer a.Stop()
	c := a.Connect("lab-a")
	head := c.Checkpoint()
	check(c.Close(context.Background()))
	backdoor := a.Backdoor()
	defer backdoor.Close()
	pack := func(member string, n int, draft func(i int) *events.Event) []signed {
		all := make([]signed, min(int64(n), size-head.Size))
		entries, now := make([]store.Entry, len(all)), time.Now()
		inParallel(len(all), runtime.NumCPU(), func(i int) {
			event := draft(i)
			event.Archive, event.Seen, event.Expires = c.ID, events.Seen{Size: head.Size, Root: head.Root}, now.Add(time.Hour).UnixMilli()
			all[i] = signed{event, must(signing.Seal(event, member, a.Keys[member]))}
			entries[i] = archivetest.Entry(event.ID, all[i].bundle)
			entries[i].Leaf.Time = now.UnixMilli()
		})
		if len(all) > 0 {
			head = backdoor.Append(entries...)
		}
		if size-head.Size < 10_000 {
			sample = append(sample, all...)
		}
		return all
	}
	unique := func(what string, i int) digest.Digest { return digest.Of(fmt.Append(nil, what, head.Size, i)) }
	file := func(like events.Subject, i int) events.Subject {
		like.Digest = events.Digests{SHA256: unique(like.Name, i), BLAKE3: unique("blake3", i)}
		return like
	}
	template := admission.Check(synthetic.Table{}.Files()).Event()
	record := blob.File{Blob: blob.FromBytes([]byte("{}")), Name: "record.json", Role: events.RoleRecord}.Subject()
	for head.Size < size {
		submitted := pack("lab-a", 200, func(i int) *events.Event {
			submit := *template.Submit
			submit.Facts.Fingerprint, submit.Facts.Configuration = unique("measurements", i), digest.Of(fmt.Append(nil, (head.Size+int64(i))%5000))
			return &events.Event{Predicate: events.Predicate{Submit: &submit}, Subjects: []events.Subject{file(template.Subjects[0], i), file(template.Subjects[1], i)}}
		})
		about := func(i int) events.Subject { return events.About(events.AboutSubmission, submitted[i].event.ID) }
		pack("reviewer-1", len(submitted), func(i int) *events.Event {
			review := &events.Review{Approve: true, Admission: events.Serving}
			return &events.Event{Predicate: events.Predicate{Review: review}, Subjects: []events.Subject{about(i), file(record, i)}}
		})
		pack("reviewer-2", len(submitted)/2, func(i int) *events.Event {
			withdraw := &events.Withdraw{Ban: events.BanMeasurements, Reason: "synthetic benchmark event"}
			return &events.Event{Predicate: events.Predicate{Withdraw: withdraw}, Subjects: []events.Subject{about(2 * i)}}
		})
	}
	return sample
}

func (b *bench) largeArchive(dir string) {
	large, small := archivetest.New(filepath.Join(dir, "large"), 1), archivetest.New(filepath.Join(dir, "small"), 1)
	sample := fill(large, *logEvents)
	runtime.GC()
	timed(fpm(large, "auditor", "member", "list")) // writes the public tree
	check(os.Remove(filepath.Join(large.Dir, "projections.db")))
	elapsed, memory := timedWithMemory(fpm(large, "auditor", "member", "list"))
	b.row(fmt.Sprintf("Rebuild of %d events", *logEvents), short(elapsed)+", "+memory, "", 0)

	elapsed, memory = timedWithMemory(fpm(large, "auditor", "audit"))
	limit := sigstoreRate(sample)
	b.rateRow(fmt.Sprintf("Full audit of %d events, folder (%s)", *logEvents, memory), float64(*logEvents)/elapsed.Seconds(), "sigstore-go alone", limit)
	elapsed, memory = timedWithMemory(fpm(large, "stranger", "audit", "--tree", large.Dir, "--archive-id", large.ID.String()))
	b.rateRow(fmt.Sprintf("Full audit of %d events, tree (%s)", *logEvents, memory), float64(*logEvents)/elapsed.Seconds(), "sigstore-go alone", limit)

	seed := uint64(0)
	table := func() string {
		seed++
		return synthetic.Write(filepath.Join(dir, fmt.Sprint(seed)), synthetic.Table{Seed: seed}.Files()...)
	}
	known := table()
	ref := synthetic.Table{Seed: seed}.Files()[0].SHA256.Short()
	for _, a := range []*archivetest.Archive{large, small} {
		timed(fpm(a, "lab-a", "submit", known))
		timed(fpm(a, "reviewer-1", "review", ref, "--approve"))
	}
	for _, c := range []struct {
		member string
		rounds int
		args   func() []string
	}{
		{"auditor", 11, func() []string { return []string{"show", ref} }},
		{"auditor", 11, func() []string { return []string{"verify", ref} }},
		{"auditor", 11, func() []string { return []string{"prove", ref, "-o", filepath.Join(dir, "proof")} }},
		{"lab-a", 11, func() []string { return []string{"submit", table()} }},
		{"auditor", 3, func() []string { return []string{"list", "--where", `submitter == "lab-b"`} }},
	} {
		measure := func(a *archivetest.Archive) time.Duration {
			return repeat(c.rounds, func(int) time.Duration { return timed(fpm(a, c.member, c.args()...)) })
		}
		b.timeRow(fmt.Sprintf("`fpm %s`, folder, %d events", c.args()[0], *logEvents), measure(large), "at 10 events", measure(small))
	}
}
