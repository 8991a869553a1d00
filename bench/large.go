package main

import (
	"context"
	"fmt"
	"io"
	"math"
	"net/http"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"time"

	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/signing"
)

// grid is a table of times, a row for each piece of work.
type grid struct {
	rows  []string
	cells map[string][]time.Duration
}

func (g *grid) add(row string, took time.Duration) {
	if g.cells == nil {
		g.cells = map[string][]time.Duration{}
	}
	if g.cells[row] == nil {
		g.rows = append(g.rows, row)
	}
	g.cells[row] = append(g.cells[row], took)
}

func (b *bench) print(g *grid, headings ...string) {
	fmt.Fprintf(&b.grids, "\n| %s |\n|%s\n", strings.Join(headings, " | "), strings.Repeat("---|", len(headings)))
	for _, row := range g.rows {
		fmt.Fprint(&b.grids, "| ", row)
		for _, took := range g.cells[row] {
			fmt.Fprint(&b.grids, " |")
			if took > 0 {
				fmt.Fprintf(&b.grids, " %.0f", math.Ceil(took.Seconds()*1000))
			}
		}
		fmt.Fprintln(&b.grids, " |")
	}
}

// round is the words that stand for things in one round of commands.
type round struct {
	*fpmtest.Archive
	words map[string]string
}

// newRound has two tables that the archive has not seen.
func newRound(a *fpmtest.Archive, rows int) round {
	dir := must(os.MkdirTemp(a.Root, "round"))
	r := round{a, map[string]string{"DIR": dir, "EXAMPLES": *examples, "NAME": strings.ToLower(filepath.Base(dir))}}
	for _, name := range []string{"A", "B"} {
		lastSeed++
		files := synthetic.Table{Seed: lastSeed, Rows: rows, Columns: document.Object{"model_path": r.words["NAME"]}}.Files()
		r.words[name], r.words[name+"_DIR"] = files[0].SHA256.String(), synthetic.Write(filepath.Join(dir, name), files...)
	}
	check(os.WriteFile(filepath.Join(dir, "key.pub"), signing.PublicPEM(must(signing.Generate(signing.Ed25519)).Public()), 0o644))
	return r
}

// run takes a member, then a command whose words are apart by two spaces where one has a space in it.
func (r round) run(line string) time.Duration {
	member, command, _ := strings.Cut(os.Expand(line, func(word string) string { return r.words[word] }), " ")
	separator := " "
	if strings.Contains(command, "  ") {
		separator = "  "
	}
	return timed(fpm(r.Archive, member, strings.Split(command, separator)...))
}

// The life of two tables, with the name of each step that is reported.
var (
	arrival = [][2]string{
		{"check", "lab-a check $A_DIR"}, {"submit", "lab-a submit $A_DIR"}, {"", "lab-b submit $B_DIR"}, {"review", "reviewer-1 review $A --approve"}, {"", "reviewer-1 review $B --approve"},
		{"show", "reader show $A"}, {"get", "reader get $A -o $DIR/out"}, {"verify", "auditor verify $A"}, {"diff", "reader diff $A $B"}, {"compare", "reader compare $A $B"},
		{"estimate", "reader estimate $A --on h200_sxm"}, {"dispute", "reviewer-2 dispute $A --rows 1 --reason synthetic"},
	}
	lookups = [][2]string{
		{"list --where", `reader list  --where  identity.model_path == "$NAME"`}, {"log REF", "reader log $A"}, {"bundle", "reader bundle $A"}, {"prove", "auditor prove $A -o $DIR/proof"},
		{"pin add", "auditor pin add $A -o $DIR/lock"}, {"pin fetch", "auditor pin fetch $DIR/lock -o $DIR/systems"}, {"pin update", "auditor pin update $DIR/lock"},
		{"watch --once", "auditor watch --once"}, {"export --where", `reader export  $DIR/dataset  --where  identity.model_path == "$NAME"`},
		{"hardware attest", "lab-b hardware attest --from $EXAMPLES/h100/nvidia-smi-idle.xml --system $NAME"}, {"hardware list", "reader hardware list"}, {"hardware compare", "reader hardware compare"},
		{"hardware spec add", "admin hardware spec add $NAME --name $NAME --sources synthetic"}, {"member add", "admin member add $NAME --role lab --pubkey $DIR/key.pub"},
		{"member list", "reader member list"}, {"key retire", "admin key retire $NAME"}, {"admin show", "reader admin show"}, {"policy show", "reader policy show"},
	}
	departure = [][2]string{
		{"supersede", "reviewer-1 supersede $A $B --reason synthetic"}, {"reinstate", "admin reinstate $A --reason synthetic"},
		{"derive", "lab-b derive $B --drop 1"}, {"withdraw", "reviewer-1 withdraw $A --reason synthetic"},
	}
	scans = [][2]string{
		{"list --where, unindexed", `reader list  --where  "none" in origin.jobs`}, {"queue", "reviewer-3 queue"}, {"list", "reader list"}, {"sources", "reader sources"}, {"log", "reader log"},
		{"key revoke --dry-run", "admin key revoke lab-b --from 0 --reason synthetic --dry-run"},
	}
	pagePaths = [][2]string{
		{"catalog", "/"}, {"catalog, filtered", "/?system=gpu-1&status=submitted"}, {"catalog, earlier", "/?at=9"}, {"submission", "/submissions/$A"}, {"compare", "/compare?ref=$A+$B&on=h200_sxm"},
		{"queue", "/queue"}, {"members", "/members"}, {"hardware", "/hardware"}, {"log", "/log"}, {"feed", "/feed.atom"},
	}
)

// play adds the median of some rounds to the grid, and returns the last.
func play(g *grid, a *fpmtest.Archive, rounds, rows int, steps [][2]string) (last round) {
	times := make([][]time.Duration, len(steps))
	for range rounds {
		last = newRound(a, rows)
		for i, step := range steps {
			times[i] = append(times[i], last.run(step[1]))
		}
	}
	for i, step := range steps {
		if step[0] != "" {
			g.add("`"+step[0]+"`", median(times[i]))
		}
	}
	return last
}

func (r round) browse(g *grid, site string, paths [][2]string) {
	for _, page := range paths {
		g.add(page[0], repeat(5, func(int) time.Duration {
			start := time.Now()
			response := must(http.Get(site + os.Expand(page[1], func(word string) string { return r.words[word] })))
			defer response.Body.Close()
			if body := must(io.ReadAll(response.Body)); response.StatusCode != http.StatusOK {
				panic(string(body))
			}
			return time.Since(start)
		}))
	}
}

func (b *bench) largeArchives(dir string) {
	var commands, pages grid
	for _, size := range []int64{10, 100_000, *logEvents} {
		a := fpmtest.New(filepath.Join(dir, fmt.Sprint(size)), 1)
		sample := fill(a, size, size != 100_000)
		runtime.GC()
		timed(fpm(a, "reader", "member", "list")) // writes the public tree
		if size > 100_000 {
			b.replays(a, size, sample)
		}
		timed(fpm(a, "auditor", "watch", "--once"))
		shareReplay(a, "admin", "reviewer-1")
		steps := slices.Concat(arrival, lookups, departure)
		play(&grid{}, a, 1, 360, arrival[:2]) // the first submission reads the bans
		play(&commands, a, 5, 360, steps)
		play(&commands, a, 1, 2, scans)
		s := serve(a)
		a.URL = s.url
		last := play(&commands, a, 5, 360, steps)
		play(&commands, a, 1, 2, scans)
		last.browse(&pages, s.site, pagePaths)
		if size == 100_000 {
			b.consumer(a)
		}
		s.stop()
	}
	for _, work := range []string{"`show`", "`verify`", "`prove`", "`list --where`", "`submit`"} {
		times := commands.cells[work]
		b.timeRow(fmt.Sprintf("%s, folder, %s events", work, thousands(*logEvents)), times[4], "at 10 events", times[0])
	}
	b.print(&commands, "Command, in ms", "10 events, folder", "server", "100,000, folder", "server", thousands(*logEvents)+", folder", "server")
	b.print(&pages, "Page, in ms", "10 events", "100,000", thousands(*logEvents))
}

// shareReplay gives the auditor's replay to the members whose commands need one, so that no first use is timed.
func shareReplay(a *fpmtest.Archive, members ...string) {
	replay := filepath.Join("archives", a.ID.String())
	for _, member := range members {
		own := filepath.Join(a.Options(member).Home, replay)
		check(os.RemoveAll(own))
		check(os.CopyFS(own, os.DirFS(filepath.Join(a.Options("auditor").Home, replay))))
	}
}

func (b *bench) replays(a *fpmtest.Archive, size int64, sample []signed) {
	check(os.Remove(filepath.Join(a.Dir, "projections.db")))
	elapsed, memory := timedWithMemory(fpm(a, "reader", "member", "list"))
	b.row(fmt.Sprintf("Rebuild of %s events", thousands(size)), short(elapsed)+", "+memory, "", 0)
	elapsed, memory = timedWithMemory(fpm(a, "auditor", "audit"))
	b.rateRow(fmt.Sprintf("Full audit of them (%s)", memory), float64(size)/elapsed.Seconds(), "sigstore-go alone", sigstoreRate(sample))
}

func (b *bench) consumer(a *fpmtest.Archive) {
	ctx, lock := context.Background(), filepath.Join(a.Root, "lock")
	lab, reviewer, add := a.Connect("lab-a"), a.Connect("reviewer-1"), []string{"pin", "add", "-o", lock}
	for range 100 {
		lastSeed++
		view := must(lab.Catalog.Show(ctx, must(fpmtest.Submit(ctx, lab, synthetic.Table{Seed: lastSeed}.Files())).Event))
		must(reviewer.Refresh(ctx))
		must(reviewer.Review(ctx, view, events.Review{Approve: true}, nil))
		add = append(add, view.ID)
	}
	timed(fpm(a, "auditor", add...))
	b.row("`fpm pin check` of 100 tables among 100,000, server", short(repeat(11, func(int) time.Duration { return timed(fpm(a, "auditor", "pin", "check", lock)) })), "", 0)
	for _, recall := range [][2]string{{"one job", `"prefill-77" in origin.jobs`}, {"all of them", `identity.timing_boundary == "formula"`}} {
		b.row("`fpm withdraw --where` among 100,000 tables, server: "+recall[0], short(timed(fpm(a, "reviewer-1", "withdraw", "--where", recall[1], "--reason", "synthetic", "--yes"))), "", 0)
	}
}

func (b *bench) tableSizes(dir string) {
	var g grid
	for _, rows := range []int{60, 10_000, 1_000_000} {
		a := fpmtest.New(filepath.Join(dir, fmt.Sprint(rows)), 1)
		steps := slices.Concat(arrival, departure)
		rounds := 3
		if rows > 10_000 {
			rounds = 1
		}
		play(&g, a, rounds, rows, steps)
		s := serve(a)
		last := play(&g, a, rounds, rows, steps)
		g.add("its page", 0)
		last.browse(&g, s.site, [][2]string{{"its page", "/submissions/$A"}})
		s.stop()
	}
	b.print(&g, "Command, in ms", "60 rows, folder", "server", "10,000, folder", "server", "1,000,000, folder", "server")
}
