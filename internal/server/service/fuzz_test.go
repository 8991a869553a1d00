package service_test

import (
	"bytes"
	"cmp"
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/fxamacker/cbor/v2"
	"github.com/nats-io/nats.go"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/formats/trace"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/server/service"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/projections/catalog"
)

// oddValues take the place of each part of a sound request.
var oddValues = []any{
	0, 1, 2, 64, -1, math.MaxInt32, math.MinInt32, 1 << 62, math.MaxInt64 - 1, math.MaxInt64, math.MinInt64,
	uint64(math.MaxUint64), math.NaN(), nil, true, "", "00000000", "../x", strings.Repeat("f", 70_000),
	[]byte{}, make([]byte, 32), bytes.Repeat([]byte{0xff}, 70_000), []any{}, []any{nil, nil}, map[any]any{},
}

// requester sends any bytes to a real service, as its operator, so that no route turns them away unread.
type requester struct {
	service *service.Service
	link    *wire.Link
	// sound has a request that makes sense for each operation that takes one, in CBOR.
	sound map[string][]byte
}

func newRequester(tb testing.TB) *requester {
	a := fpmtest.New(tb.TempDir(), 1).Serve()
	tb.Cleanup(a.Stop)
	lab, reviewer, link := a.Connect("lab-a"), a.Connect("reviewer-1"), a.Link()
	tb.Cleanup(link.Close)
	logged := synthetic.Must(fpmtest.Submit(ctx, lab, synthetic.Table{}.Files()))
	view := synthetic.Must(lab.Catalog.Show(ctx, logged.Event))
	synthetic.Must(reviewer.Refresh(ctx))
	synthetic.Must(reviewer.Review(ctx, view, events.Review{Approve: true}, nil))
	synthetic.Must(reviewer.Publish(ctx, ban(1), nil))

	files := synthetic.Table{Seed: 1}.Files()
	event := admission.Check(files).Event()
	bundle := synthetic.Must(lab.Sign(ctx, event))
	upload := synthetic.Must(wire.BeginUpload.Once(ctx, link, bundle))
	contents := [][]byte{synthetic.Must(files[0].Bytes(wire.MaxInline)), synthetic.Must(files[1].Bytes(wire.MaxInline))}
	size, ref := logged.Index+1, catalog.Ref(logged.Event.String())
	then, now := catalog.Moment{Size: &size}, catalog.Moment{Time: new(time.Now().UnixMilli())}
	r := &requester{service: a.Server.Service, link: link, sound: map[string][]byte{}}

	addSound(r, wire.Hello, wire.HelloRequest{Key: event.Signer.Credential})
	addSound(r, wire.Append, wire.AppendRequest{Bundle: bundle, Files: contents, Since: size})
	addSound(r, wire.Consistency, wire.Range{From: 1, To: size})
	addSound(r, wire.Entries, wire.Range{From: 1, To: size})
	addSound(r, wire.Prove, wire.ProveRequest{Index: 1, Size: size})
	addSound(r, wire.DryRun, wire.DryRunRequest{
		Subjects: event.Subjects, Submit: *event.Submit, Key: event.Signer.Credential,
	})
	addSound(r, wire.FindEvents, ref[:9])
	addSound(r, wire.Find, catalog.Lookup{Ref: ref, At: then, Reproductions: true})
	addSound(r, wire.List, catalog.Query{Cursor: catalog.Cursor{At: then}, Where: "rows.decode > 0"})
	addSound(r, wire.Overview, wire.OverviewRequest{At: now, Until: then, Since: &catalog.Moment{Size: new(int64(1))}})
	addSound(r, wire.Sources, catalog.Cursor{At: now})
	addSound(r, wire.Policies, then)
	addSound(r, wire.Specs, size)
	addSound(r, wire.Systems, catalog.SystemsQuery{Member: "lab-a"})
	addSound(r, wire.SizeAt, now)
	addSound(r, wire.TrustedRoot, view.SHA256)
	sample := inspect.SampleOf(trace.Of(admission.Check(files).Points))
	addSound(r, wire.Sharers, wire.Probe{Sample: sample, Smallest: []uint64{1, 2}, Source: logged.Event, Self: logged.Event})
	addSound(r, wire.Copies, wire.CopiesRequest{
		Targets: events.Select([]int64{1}), Ban: events.BanMeasurements, BadRows: events.RowList{1, 2},
	})
	addSound(r, wire.Vouch, ref)
	addSound(r, wire.Login, wire.LoginRequest{Bundle: bundle})
	addSound(r, wire.BeginUpload, bundle)
	addSound(r, wire.UploadPiece, wire.Piece{Token: upload.Token, Data: contents[0][:10]})
	addSound(r, wire.Read, wire.ReadRequest{Object: view.SHA256})
	addSound(r, wire.Repair, wire.RepairRequest{})
	return r
}

func addSound[Request, Reply any](r *requester, op wire.Operation[Request, Reply], request Request) {
	r.sound[string(op)] = synthetic.Must(cbor.Marshal(&request))
}

// send fails the test unless the service answers, with no panic, no rebuild and no word of damage.
func (r *requester) send(t *testing.T, operation string, data []byte) {
	t.Helper()
	request := &nats.Msg{
		Subject: wire.Subject(operation, r.link.ID), Data: data, Header: nats.Header{"Protocol": {strconv.Itoa(wire.Protocol)}},
	}
	before := r.service.Rebuilds()
	message, err := r.link.RequestMsg(request, time.Minute)
	if err != nil {
		t.Fatalf("%s does not answer %.200x: %v", operation, data, err)
	}
	var outcome struct {
		_     struct{} `cbor:",toarray"`
		Reply cbor.RawMessage
		Error *fault.Error
	}
	decoding := synthetic.Must(cbor.DecOptions{UTF8: cbor.UTF8DecodeInvalid}.DecMode())
	synthetic.Must(0, decoding.Unmarshal(message.Data, &outcome))
	shown, _ := cbor.Diagnose(data)
	if e := outcome.Error; e != nil && (e.Kind == fault.Integrity || e.Code == service.CodeInternal) {
		t.Errorf("%s answers %.400s with %.200v", operation, shown, e)
	}
	if r.service.Rebuilds() != before && operation != string(wire.Rebuild) {
		t.Errorf("%s with %.400s forces a rebuild", operation, shown)
	}
}

// parts returns a function to replace each part of a decoded request, the whole included, in a fixed order.
func parts(value any, replace func(any)) []func(any) {
	all := []func(any){replace}
	switch v := value.(type) {
	case []any:
		for i := range v {
			all = append(all, parts(v[i], func(other any) { v[i] = other })...)
		}
	case map[any]any:
		byName := func(a, b any) int { return cmp.Compare(fmt.Sprint(a), fmt.Sprint(b)) }
		for _, key := range slices.SortedFunc(maps.Keys(v), byName) {
			all = append(all, parts(v[key], func(other any) { v[key] = other })...)
		}
	}
	return all
}

// edited returns an operation's sound request after edit has replaced some of its parts.
func (r *requester) edited(operation string, edit func(parts []func(any))) []byte {
	var request any
	if sound := r.sound[operation]; sound != nil {
		synthetic.Must(0, cbor.Unmarshal(sound, &request))
	}
	edit(parts(request, func(other any) { request = other }))
	return synthetic.Must(cbor.Marshal(request))
}

func TestNoOddValueInAnyRequestPassesForDamage(t *testing.T) {
	r := newRequester(t)
	for _, operation := range r.service.Operations() {
		var count int
		r.edited(operation, func(parts []func(any)) { count = len(parts) })
		for part := range count {
			for _, odd := range oddValues {
				r.send(t, operation, r.edited(operation, func(parts []func(any)) { parts[part](odd) }))
			}
		}
	}
}

// FuzzRequest sends data as it is, and also takes each pair of its bytes for a part of a sound request and the odd
// value to put there. Two more requests have the number and the text in one part.
func FuzzRequest(f *testing.F) {
	r := newRequester(f)
	operations := r.service.Operations()
	for i, operation := range operations {
		f.Add(uint8(i), r.sound[operation], uint8(1), int64(math.MaxInt64), uint8(2), `files.exists(f, f.size > 1)`)
		f.Add(uint8(i), []byte{1, 9, 2, 4}, uint8(3), int64(-1), uint8(200), "")
	}
	f.Fuzz(func(t *testing.T, route uint8, data []byte, numberAt uint8, number int64, textAt uint8, text string) {
		operation := operations[int(route)%len(operations)]
		r.send(t, operation, data)
		r.send(t, operation, r.edited(operation, func(parts []func(any)) {
			for i := 1; i < len(data); i += 2 {
				parts[int(data[i-1])%len(parts)](oddValues[int(data[i])%len(oddValues)])
			}
		}))
		r.send(t, operation, r.edited(operation, func(parts []func(any)) { parts[int(numberAt)%len(parts)](number) }))
		r.send(t, operation, r.edited(operation, func(parts []func(any)) { parts[int(textAt)%len(parts)](text) }))
	})
}
