package main

import (
	"bytes"
	"context"
	"fmt"
	"math/rand/v2"
	"runtime"
	"slices"
	"strings"
	"time"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/policy/admission"
	"example.com/fpm/signing"
	"example.com/fpm/store/merkle"
)

// fill writes signed events straight into the log, without the files that they name, and returns the last of them.
// They are synthetic submissions of 5,000 configurations. With judged, each is approved, and every second one withdrawn.
func fill(a *fpmtest.Archive, size int64, judged bool) (sample []signed) {
	a.Serve()
	defer a.Stop()
	ctx, c := context.Background(), a.Connect("lab-a")
	// One real approval gives the others a record that the archive has.
	first := must(c.Catalog.Show(ctx, must(fpmtest.Submit(ctx, c, synthetic.Table{}.Files())).Event))
	approval := must(a.Connect("reviewer-1").Review(ctx, first, events.Review{Approve: true}, nil))
	record, head := must(c.Proven.EventAt(ctx, approval.Index)).Subjects[1], c.Checkpoint()
	backdoor := a.Backdoor()
	defer backdoor.Close()
	pack := func(member string, n int, draft func(i int) *events.Event) []signed {
		all := make([]signed, max(0, min(int64(n), size-head.Size)))
		entries, now := make([]merkle.Entry, len(all)), time.Now()
		inParallel(len(all), runtime.NumCPU(), func(i int) {
			event := draft(i)
			event.Archive, event.Seen, event.Expires = c.ID, events.Seen{Size: head.Size, Root: head.Root}, now.Add(time.Hour).UnixMilli()
			if stated := event.StatedAdmission(); stated != nil {
				*stated = admission.Version
			}
			all[i] = signed{event: event, bundle: must(signing.Seal(event, member, a.Keys[member]))}
			entries[i] = fpmtest.Entry(event.ID, all[i].bundle)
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
	template := admission.Check(synthetic.Table{}.Files()).Event()
	for head.Size < size {
		submitted := pack("lab-a", 200, func(i int) *events.Event { return variant(template, uint64(head.Size)+uint64(i)) })
		if !judged {
			continue
		}
		about := func(i int) events.Subject { return events.About(events.AboutSubmission, submitted[i].event.ID) }
		pack("reviewer-1", len(submitted), func(i int) *events.Event {
			return &events.Event{Predicate: events.Predicate{Review: &events.Review{Approve: true, Admission: events.Serving}}, Subjects: []events.Subject{about(i), record}}
		})
		pack("reviewer-2", len(submitted)/2, func(i int) *events.Event {
			withdraw := &events.Withdraw{Ban: events.BanMeasurements, Reason: "synthetic benchmark event"}
			return &events.Event{Predicate: events.Predicate{Withdraw: withdraw}, Subjects: []events.Subject{about(2 * i)}}
		})
	}
	return sample
}

func variant(template *events.Event, seed uint64) *events.Event {
	random := rand.NewChaCha8(digest.Of(fmt.Append(nil, seed)))
	unique := func() (d digest.Digest) { must(random.Read(d[:])); return d }
	submit, subjects, configuration := *template.Submit, slices.Clone(template.Subjects), random.Uint64()%5000
	for i := range subjects {
		subjects[i].Digest = events.Digests{SHA256: unique(), BLAKE3: unique()}
	}
	f := &submit.Facts
	f.Identity = []byte(strings.NewReplacer("synthetic/model", fmt.Sprint("synthetic/model-", configuration%100), "h100_sxm", fmt.Sprint("gpu-", configuration/100%10),
		"0.31.0", fmt.Sprint("0.", configuration/1000)).Replace(string(f.Identity)))
	f.Origin = bytes.Replace(f.Origin, []byte("prefill-0"), fmt.Append(nil, "prefill-", seed), 1)
	f.Fingerprint, f.Configuration, f.Work, f.Sketch = unique(), digest.Of(f.Identity), digest.Of(f.Identity), make([]byte, len(f.Sketch))
	must(random.Read(f.Sketch))
	return &events.Event{Predicate: events.Predicate{Submit: &submit}, Subjects: subjects}
}
