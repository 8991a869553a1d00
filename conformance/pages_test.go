package conformance

import (
	"bufio"
	"cmp"
	"context"
	"encoding/xml"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
)

// tab is a page of Chromium. Anything on its console, such as a refusal by the security policy, fails the test.
type tab struct {
	*testing.T
	ctx  context.Context
	site string
}

func newTab(t *testing.T, site string) tab {
	options := append(slices.Clone(chromedp.DefaultExecAllocatorOptions[:]), chromedp.ExecPath(cmp.Or(os.Getenv("FPM_BROWSER"), "chromium")),
		chromedp.Flag("disable-quic", true), chromedp.Flag("disable-component-update", true), chromedp.Flag("no-sandbox", os.Geteuid() == 0),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"), chromedp.Flag("ignore-certificate-errors", true))
	ctx, stop := context.WithTimeout(context.Background(), 3*time.Minute)
	ctx, stopBrowser := chromedp.NewExecAllocator(ctx, options...)
	ctx, stopTab := chromedp.NewContext(ctx)
	b := tab{t, ctx, site}
	b.do(chromedp.EmulateViewport(1280, 900))
	messages, heard := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(heard)
		for message, err := range messages {
			if err == nil {
				t.Errorf("the console says: %+v", message)
			}
		}
	}()
	t.Cleanup(func() { stopTab(); stopBrowser(); stop(); <-heard })
	return b
}

func (b tab) do(steps ...chromedp.Action[chromedp.Void]) {
	b.Helper()
	if err := chromedp.Do(b.ctx, steps...); err != nil {
		b.Fatal(err)
	}
}

func (b tab) open(path string) { b.Helper(); b.do(chromedp.Navigate(b.site + path)) }

func (b tab) eval(expression string) string {
	b.Helper()
	text, err := chromedp.Run(b.ctx, chromedp.Evaluate[string]("String("+expression+")"))
	if err != nil {
		b.Fatal(expression, err)
	}
	return text
}

// expect waits for an expression to give a text.
func (b tab) expect(expression, want string) {
	b.Helper()
	for start := time.Now(); !strings.Contains(b.eval(expression), want); time.Sleep(20 * time.Millisecond) {
		if time.Since(start) > 5*time.Second {
			b.Fatalf("%s: %s gives %.600q, want %q", b.eval("location"), expression, b.eval(expression), want)
		}
	}
}

// follow takes a step that loads another page.
func (b tab) follow(step chromedp.Action[chromedp.Void]) {
	b.Helper()
	synthetic.Must(chromedp.RunResponse(b.ctx, step))
	b.expect("document.readyState", "complete")
}

const text = "document.body.innerText"

func examplePages(t *testing.T) (b tab, ids map[string]string) {
	address := fpmtest.FreeAddress()
	script := exec.Command("../examples/pages.sh", address)
	script.Env, script.Stderr = append(os.Environ(), "PATH="+filepath.Dir(binary)+":"+os.Getenv("PATH")), t.Output()
	output := synthetic.Must(script.StdoutPipe())
	synthetic.Must(0, script.Start())
	t.Cleanup(func() { _ = script.Process.Signal(syscall.SIGTERM); _ = script.Wait() })
	synthetic.Must(bufio.NewReader(output).ReadString('\n'))
	catalog := synthetic.Must(document.ParseObject(fetch(t, "http://"+address+"/?format=json")))
	ids = map[string]string{}
	for i, name := range []string{"sparse", "h200", "h100", "rerun", "sound", "flawed"} {
		ids[name] = document.As[string](document.As[[]any](catalog, "submissions")[i], "id")
	}
	return newTab(t, "http://"+address), ids
}

func fetch(t *testing.T, address string) []byte {
	response := synthetic.Must(http.Get(address))
	defer response.Body.Close()
	body := synthetic.Must(io.ReadAll(response.Body))
	if response.StatusCode != http.StatusOK {
		t.Errorf("%s: %s: %s", address, response.Status, body)
	}
	return body
}

// FPM_SCREENSHOTS names a folder for a picture of each page.
func TestEveryPageFitsAPhoneAndBothSchemes(t *testing.T) {
	b, ids := examplePages(t)
	for name, path := range map[string]string{
		"catalog": "/?", "superseded": "/submissions/" + ids["flawed"] + "?", "reviewed": "/submissions/" + ids["sound"] + "?", "sparse": "/submissions/" + ids["sparse"] + "?",
		"run": "/submissions/" + ids["h100"] + "?", "tables": "/compare?on=h200_sxm&batch=8&hour.h100_sxm=2.5&ref=" + ids["sound"] + "&ref=" + ids["flawed"],
		"runs": "/compare?kwh=0.15&on=b200_sxm&ref=" + ids["h100"] + "&ref=" + ids["h200"], "compare": "/compare?",
		"members": "/members?", "member": "/members?member=lab-b", "hardware": "/hardware?", "queue": "/queue?", "log": "/log?",
	} {
		if !jsontext.Value(fetch(t, b.site+path+"&format=json")).IsValid() {
			t.Errorf("%s gives no JSON", path)
		}
		for scheme, look := range map[string]struct {
			width      int64
			background string
		}{"light": {1280, "rgb(246, 247, 249)"}, "dark": {390, "rgb(17, 20, 26)"}} {
			synthetic.Must(chromedp.Call(b.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: scheme}}}))
			b.do(chromedp.EmulateViewport(look.width, 800))
			b.open(path)
			b.expect("getComputedStyle(document.body).backgroundColor", look.background)
			b.expect("document.documentElement.scrollWidth <= innerWidth", "true")
			b.expect(`document.querySelectorAll("[data-chart]").length == document.querySelectorAll("canvas").length`, "true")
			b.expect(`performance.getEntriesByType("resource").every(r => r.name.startsWith(location.origin))`, "true")
			if dir := os.Getenv("FPM_SCREENSHOTS"); dir != "" {
				synthetic.Must(0, os.WriteFile(filepath.Join(dir, name+"-"+scheme+".png"), synthetic.Must(chromedp.Run(b.ctx, chromedp.FullScreenshot(100))), 0o600))
			}
		}
	}
}

func TestAReaderFindsTheirWay(t *testing.T) {
	b, ids := examplePages(t)
	b.open("/")
	b.do(chromedp.SendKeys("select[name=status]", "sup"))
	b.follow(chromedp.SendKeys("input[name=at]", kb.Enter))
	b.expect("location.search", "status=superseded")
	b.expect(`document.querySelectorAll("input[name=ref]").length`, "1")
	b.follow(chromedp.SendKeys(`main a[href^="/submissions/"]`, kb.Enter))
	b.expect(`document.querySelector("main").firstElementChild.innerText`, "The host clock included")
	b.expect(`document.querySelector("#standing a").href`, ids["sound"])

	// The seventh step along the decode curves has a disputed point.
	const decode = `document.querySelectorAll(".chart")[1]`
	b.eval(decode + ".focus()")
	b.do(chromedp.KeyEvent(strings.Repeat(kb.ArrowRight, 7)))
	b.expect(decode+".innerText", "ms ⚠ disputed: three times the device time")
	var x, y float64
	synthetic.Must(fmt.Sscan(b.eval(`(r => r.left + 12 + " " + (r.top + 50))(document.querySelector(".u-over").getBoundingClientRect())`), &x, &y))
	b.do(chromedp.MouseEvent(input.DispatchMouseEventTypeMouseMoved, x, y))
	b.expect(`document.querySelector(".u-legend").innerText`, "7.3")

	b.open("/submissions/" + ids["flawed"] + "?at=12")
	b.expect(`document.querySelector("#standing").innerText`, "eviewed for serving, current")
	for query, count := range map[string]string{"at=7": "1", "member=lab-b&system=h200_sxm": "2", "to=2001-01-01": "0", "from=2001-01-01": "6", "backend=pytorch&precision=bfloat16": "3"} {
		b.open("/?" + query)
		b.expect(`document.querySelectorAll("input[name=ref]").length`, count)
	}
	b.open("/?model=example/llama-8b")
	b.eval(`document.querySelectorAll("input[name=ref]").forEach(box => box.click())`)
	b.follow(chromedp.Click(`form[action="/compare"] button`))
	b.follow(chromedp.SendKeys("input[name=kwh]", "0.36"+kb.Enter))
	b.expect(text, "cheapest in energy (by 1.25 times)")
	b.open("/compare?on=h200_sxm&ref=" + ids["sound"])
	b.expect(text, "are estimates, not measurements")

	w := workplace{T: t, dir: t.TempDir()}
	w.write("proof", string(fetch(t, b.site+"/submissions/"+ids["sound"]+"/proof")))
	origin, _, _ := strings.Cut(string(fetch(t, b.site+"/checkpoint")), "\n")
	w.fpm("verify", ids["sound"], "--proof", "proof", "--archive-id", strings.TrimPrefix(origin, "fpm/"))
}

func TestMarkupStaysText(t *testing.T) {
	const markup = `"'></script></title><img src=x onerror="document.title='run'"><b id=planted>`
	w := newWorkplace(t)
	w.fpm("keygen", "other")
	w.fpm("member", "add", markup, "--role", "reviewer", "--pubkey", "other.pub", "--key", "admin")
	var ids []string
	for seed := range uint64(3) {
		files := synthetic.Table{Seed: seed, Columns: document.Object{"model_path": markup, "system": markup}}.WithEvidence([]byte("<html>" + markup))
		ids = append(ids, w.field("id", "submit", synthetic.Write(t.TempDir(), files...), "--key", "lab"))
	}
	w.fpm("dispute", ids[0], "--rows", "1", "--reason", markup, "--key", "other")
	w.fpm("withdraw", ids[0], "--reason", markup, "--key", "other")
	w.fpm("admin", "set", "--access", "public", "--key", "admin")
	tree, _ := w.serve()
	address := synthetic.Must(url.Parse(tree))
	site := "http://" + address.Host
	b := newTab(t, site)
	for _, path := range []string{"/", "/?model=" + url.QueryEscape(markup), "/compare?ref=" + ids[0] + "+" + ids[1], "/queue", "/members", "/log", "/submissions/" + ids[0]} {
		b.open(path)
		b.expect(text, markup)
		b.expect(`document.querySelector("#planted, img")`, "null")
	}
	b.do(chromedp.SendKeys(".chart", kb.ArrowRight))
	b.expect(`document.querySelector(".u-legend").innerText`, markup[:40])
	response := synthetic.Must(http.Get(b.eval(`document.querySelector("a[download$=bin]").href`)))
	defer response.Body.Close()
	if response.Header.Get("Content-Disposition") != "attachment" || response.Header.Get("Content-Type") != "application/octet-stream" {
		t.Errorf("a submitted file is served with %v", response.Header)
	}
	var atom struct {
		Summaries []string `xml:"entry>summary"`
	}
	if err := xml.Unmarshal(fetch(t, site+"/feed.atom"), &atom); err != nil || !slices.Equal(atom.Summaries, []string{markup}) {
		t.Errorf("the feed has %q: %v", atom.Summaries, err)
	}
}

func TestALinkLetsABrowserIn(t *testing.T) {
	certificate, key := fpmtest.Certificate(t.TempDir())
	for name, flags := range map[string][]string{"plain": nil, "TLS": {"--tls-cert", certificate, "--tls-key", key}} {
		t.Run(name, func(t *testing.T) {
			w := newWorkplace(t).with("FPM_KEY=reviewer")
			w.serve(flags...)
			b := newTab(t, "")
			b.open(w.field("url", "link"))
			b.expect(text, "Catalog")
			b.expect(`location.search + document.cookie == ""`, "true")
		})
	}
}
