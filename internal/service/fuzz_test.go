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
	"example.com/fpm/internal/api"
	"example.com/fpm/internal/archivetest"
	"example.com/fpm/internal/door"
	"example.com/fpm/internal/fault"
	"example.com/fpm/internal/service"
	"example.com/fpm/internal/synthetic"
	"example.com/fpm/internal/trace"
	"example.com/fpm/policy/admission"
	"example.com/fpm/projections"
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
	link    *api.Link
	// sound has a request that makes sense for each operation that takes one, in CBOR.
	sound map[string][]byte
}

func newRequester(tb testing.TB) *requester {
	a := archivetest.New(tb.TempDir(), 1).Serve()
	tb.Cleanup(a.Stop)
	lab, reviewer, link := a.Connect("lab-a"), a.Connect("reviewer-1"), a.Link()
	tb.Cleanup(link.Close)
	logged := synthetic.Must(archivetest.Submit(ctx, lab, synthetic.Table{}.Files()))
	view := synthetic.Must(lab.Show(ctx, logged.Event))
	synthetic.Must(reviewer.Refresh(ctx))
	synthetic.Must(reviewer.Review(ctx, view, events.Review{Approve: true}, nil))
	synthetic.Must(reviewer.Publish(ctx, ban(1), nil))

	files := synthetic.Table{Seed: 1}.Files()
	event := admission.Check(files).Event()
	bundle := synthetic.Must(lab.Sign(ctx, event))
	upload := synthetic.Must(api.BeginUpload.Once(ctx, link, bundle))
	contents := [][]byte{synthetic.Must(files[0].Bytes(api.MaxInline)), synthetic.Must(files[1].Bytes(api.MaxInline))}
	size, ref := logged.Index+1, projections.Ref(logged.Event.String())
	then, now := api.Moment{Size: &size}, api.Moment{Time: new(time.Now().UnixMilli())}
	r := &requester{service: a.Server.Service, link: link, sound: map[string][]byte{}}

	addSound(r, api.Hello, api.HelloRequest{Key: event.Signer.Credential})
	addSound(r, api.Append, api.AppendRequest{Bundle: bundle, Files: contents, Since: size})
	addSound(r, api.Consistency, api.Range{From: 1, To: size})
	addSound(r, api.Entries, api.Range{From: 1, To: size})
	addSound(r, api.Prove, api.ProveRequest{Index: 1, Size: size})
	addSound(r, api.Foresee, api.ForeseeRequest{
		Subjects: event.Subjects, Submit: *event.Submit, Key: event.Signer.Credential,
	})
	addSound(r, api.FindEvents, ref[:9])
	addSound(r, api.Find, api.FindRequest{Ref: ref, At: then, Reproductions: true})
	addSound(r, api.List, api.ListRequest{Cursor: api.Cursor{At: then}, Where: "rows.decode > 0"})
	addSound(r, api.Overview, api.OverviewRequest{At: now, Until: then, Since: &api.Moment{Size: new(int64(1))}})
	addSound(r, api.Sources, api.Cursor{At: now})
	addSound(r, api.Policies, then)
	addSound(r, api.Specs, size)
	addSound(r, api.Systems, api.SystemsRequest{Member: "lab-a"})
	addSound(r, api.SizeAt, now)
	addSound(r, api.TrustedRoot, view.SHA256)
	sample := door.SampleOf(trace.Of(admission.Check(files).Points))
	addSound(r, api.Sharers, api.Probe{Sample: sample, Smallest: []uint64{1, 2}, Source: logged.Event, Self: logged.Event})
	addSound(r, api.Copies, api.CopiesRequest{
		Targets: events.Select([]int64{1}), Ban: events.BanMeasurements, BadRows: events.RowList{1, 2},
	})
	addSound(r, api.Vouch, ref)
	addSound(r, api.Login, api.LoginRequest{Bundle: bundle})
	addSound(r, api.BeginUpload, bundle)
	addSound(r, api.UploadPiece, api.Piece{Token: upload.Token, Data: contents[0][:10]})
	addSound(r, api.Read, api.ReadRequest{Object: view.SHA256})
	addSound(r, api.Repair, api.RepairRequest{})
	return r
}

func addSound[Request, Reply any](r *requester, op api.Operation[Request, Reply], request Request) {
	r.sound[string(op)] = synthetic.Must(cbor.Marshal(&request))
}

// send fails the test unless the service answers, with no panic, no rebuild and no word of damage.
func (r *requester) send(t *testing.T, operation string, data []byte) {
	t.Helper()
	request := &nats.Msg{
		Subject: api.Subject(operation, r.link.ID), Data: data, Header: nats.Header{"Protocol": {strconv.Itoa(api.Protocol)}},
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
	if r.service.Rebuilds() != before && operation != string(api.Rebuild) {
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
