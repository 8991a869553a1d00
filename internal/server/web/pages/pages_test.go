package pages_test

import (
	"cmp"
	"context"
	"fmt"
	"html"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"example.com/fpm/client"
	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/internal/server/web/pages"
	"example.com/fpm/projections/catalog"
)

// site is the pages of a real archive with synthetic tables.
type site struct {
	t       *testing.T
	handler http.Handler

	old, successor, waiting *catalog.Submission // the first two are lab-a's, and the third lab-b's
	reviewedAt              string              // a size of the log at which old was current
	bare                    digest.Digest       // withdrawn without its bytes
}

const reason = "<b>measured again</b>"

func newSite(t *testing.T) *site {
	t.Helper()
	ctx := t.Context()
	archive := fpmtest.New(t.TempDir(), 1).Serve()
	t.Cleanup(archive.Stop)
	check := func(_ any, err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	connect := func(member string) *client.Client {
		c := archive.Connect(member)
		t.Cleanup(func() { _ = c.Close(context.WithoutCancel(ctx)) })
		return c
	}
	labA, labB, reviewer := connect("lab-a"), connect("lab-b"), connect("reviewer-1")
	target := func(id string) *catalog.Submission {
		t.Helper()
		check(reviewer.Refresh(ctx))
		v, err := reviewer.Lifecycle.Target(ctx, catalog.Ref(id), catalog.ToChange)
		check(v, err)
		return v
	}
	submit := func(lab *client.Client, seed uint64) *catalog.Submission {
		t.Helper()
		receipt, err := fpmtest.Submit(ctx, lab, synthetic.Table{Seed: seed}.Files())
		check(receipt, err)
		return target(receipt.Event.String())
	}
	approval := events.Review{Approve: true, Admission: events.Serving}

	s := &site{t: t, handler: pages.Handler(connect("reader")), bare: digest.Of([]byte("synthetic"))}
	s.old = submit(labA, 1)
	check(reviewer.Review(ctx, s.old, approval, nil))
	s.successor = submit(labA, 2)
	s.reviewedAt = fmt.Sprint(s.successor.Index)
	check(reviewer.Review(ctx, s.successor, approval, nil))
	check(reviewer.Lifecycle.Supersede(ctx, target(s.old.ID), target(s.successor.ID), events.Supersede{Reason: reason}))
	s.waiting = submit(labB, 3)
	check(reviewer.Lifecycle.Dispute(ctx, s.waiting, events.Dispute{Reason: "too fast", Rows: events.RowList{2}}))
	bare := []*catalog.Submission{{SHA256: s.bare}}
	check(reviewer.Lifecycle.Withdraw(ctx, bare, events.Withdraw{Ban: events.BanBytes, Reason: "never sound"}))
	return s
}

// get fails unless the page has the status and all the texts.
func (s *site) get(path string, status int, texts ...string) string {
	s.t.Helper()
	response := httptest.NewRecorder()
	s.handler.ServeHTTP(response, httptest.NewRequestWithContext(s.t.Context(), http.MethodGet, path, nil))
	body := response.Body.String()
	_, main, _ := strings.Cut(body, "<main")
	if response.Code != status {
		s.t.Errorf("%s gives %d, want %d: %.400s", path, response.Code, status, cmp.Or(main, body))
		return body
	}
	for _, text := range texts {
		if !strings.Contains(body, text) {
			s.t.Errorf("%s lacks %q", path, text)
		}
	}
	return body
}

func (s *site) decode(path string, into any) {
	s.t.Helper()
	if err := json.Unmarshal([]byte(s.get(path, http.StatusOK)), into); err != nil {
		s.t.Errorf("%s: %v", path, err)
	}
}

func TestPages(t *testing.T) {
	s := newSite(t)
	for name, test := range map[string]func(*site){
		"catalog": testCatalog, "submission": testSubmission, "compare": testCompare, "records": testRecords,
		"wrong addresses": testWrongAddresses,
	} {
		t.Run(name, func(t *testing.T) {
			own := *s
			own.t = t
			test(&own)
		})
	}
}

func testCatalog(s *site) {
	s.get("/", http.StatusOK, "synthetic/model", "<b>1</b> of 3", `<option value="lab-b" >`)
	for address, want := range map[string]string{
		"/?":                                  "[{3} {2} {1}]",
		"/?status=Current":                    "[{2}]",
		"/?status=current&at=" + s.reviewedAt: "[{1}]",
		"/?status=superseded":                 "[{1}]",
		"/?member=lab-a":                      "[{2} {1}]",
		"/?before=3&from=2001-01-01":          "[{2} {1}]",
		"/?to=2001-01-01":                     "[]",
		"/queue?":                             "[{3}]",
	} {
		var page struct {
			Submissions []struct {
				Number int `json:"number"`
			} `json:"submissions"`
		}
		s.decode(address+"&format=json", &page)
		if got := fmt.Sprint(page.Submissions); got != want {
			s.t.Errorf("%s lists %s, want %s", address, got, want)
		}
	}
}

func testSubmission(s *site) {
	old := "/submissions/" + s.old.ID
	page := s.get(old, http.StatusOK, "Use its successor", "superseded by", "signed genesis", ">review, supersede<", "data-chart")
	if strings.Contains(page, reason) || !strings.Contains(page, html.EscapeString(reason)) {
		s.t.Error("the reason is not shown as text")
	}
	earlier := s.get(old+"?at="+s.reviewedAt, http.StatusOK, "reviewed for serving, current", "It replaces nothing")
	if strings.Contains(earlier, "measured again") {
		s.t.Error("the page of an earlier moment has a later event")
	}
	s.get("/submissions/"+s.successor.SHA256.Short(), http.StatusOK, `href="`+old+`"`, "by lab-b (submitted)")
	s.get("/submissions/"+s.waiting.ID+"?format=json", http.StatusOK, `"mark":"disputed: too fast"`)
	s.get("/submissions/"+s.bare.Short(), http.StatusOK, "The archive never had its bytes", "never sound")
	if s.get("/submissions/"+s.successor.ID+"/proof", http.StatusOK) == "" {
		s.t.Error("the proof is empty")
	}
}

func testCompare(s *site) {
	both := "/compare?ref=" + s.successor.ID + "," + s.waiting.ID
	s.get("/compare", http.StatusOK, "Tick two or more")
	s.get(both+"&hour.h100_sxm=2.5", http.StatusOK, "Latency at batch size 1<", `name="hour.h100_sxm" value="2.5"`)
	s.get(both+"&batch=4&on=h200_sxm", http.StatusOK, "Latency at batch size 4<", "estimates, not measurements")
	s.get(both+"&on=unknown", http.StatusOK, `class="banner capital"`)
	var page struct {
		Charts []struct {
			Unit   string `json:"unit"`
			Series []struct {
				Points []struct {
					Y float64 `json:"y"`
				} `json:"points"`
			} `json:"series"`
		} `json:"charts"`
	}
	s.decode(both+"&format=json", &page)
	if len(page.Charts) != 4 {
		s.t.Fatalf("there are %d charts, want a latency and a ratio for each phase", len(page.Charts))
	}
	ratio := page.Charts[3]
	if ratio.Unit != "×" || len(ratio.Series) != 2 || fmt.Sprint(ratio.Series[0].Points) != "[{1} {1} {1} {1} {1}]" {
		s.t.Errorf("the last chart is %+v, want the first table at 1 against itself", ratio)
	}
}

func testRecords(s *site) {
	s.get("/members", http.StatusOK, "reviewer-3", "Of a.")
	s.get("/members?member=LAB-A", http.StatusOK, "<h1>lab-a</h1>")
	s.get("/hardware", http.StatusOK, "No card has been attested")
	s.get("/queue", http.StatusOK, "fpm review "+s.waiting.ID[:12])
	s.get("/log", http.StatusOK, "No witness has cosigned it", "too fast")
	s.get("/feed.atom", http.StatusOK, "withdrawn: table "+s.bare.Short(), "Its successor is "+s.successor.ID)
	s.get("/feed.atom?format=json", http.StatusOK, `"count":1`)
	s.get("/static/pages.js", http.StatusOK)
	var log struct {
		Events []struct {
			Index int `json:"index"`
		} `json:"events"`
	}
	s.decode("/log?before=3&format=json", &log)
	if got := fmt.Sprint(log.Events); got != "[{2} {1} {0}]" {
		s.t.Errorf("the events before the third are %s", got)
	}
}

func testWrongAddresses(s *site) {
	for _, path := range []string{
		"/nowhere", "/submissions/00000000", "/submissions/00000000/proof", "/compare?ref=00000000", "/members?member=nobody",
	} {
		s.get(path, http.StatusNotFound, "This cannot be shown")
	}
	for _, path := range []string{
		"/?status=fine", "/?from=monday", "/?at=soon", "/?to=soon", "/submissions/xyz", "/submissions/xyz/proof",
		"/submissions/" + s.old.ID + "?at=soon", "/compare?ref=" + s.old.ID + "&kwh=cheap",
		"/compare?ref=" + strings.Repeat(s.old.ID+",", 9),
	} {
		s.get(path, http.StatusBadRequest, "This cannot be shown")
	}
	s.get("/nowhere?format=json", http.StatusNotFound, `"error":"there is no such page"`)
}
