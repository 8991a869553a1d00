package main

import (
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync"
	"testing"

	"example.com/fpm/client/pins"
	"example.com/fpm/internal/fpmtest/synthetic"
)

// expectIn is expect for a client with another home.
func (w *world) expectIn(home string, code int, args ...string) {
	w.t.Helper()
	command := w.command(args...)
	command.Env = append(command.Env, "FPM_HOME="+filepath.Join(w.Root, home))
	output, err := command.CombinedOutput()
	if exitCode(err) != code {
		w.t.Errorf("in %s, fpm %v: exit code %d, want %d\n%s", home, args, exitCode(err), code, output)
	}
}

// reviewedTable submits and approves a synthetic table.
func (w *world) reviewedTable(seed int) (dir, digest string) {
	dir, digest = w.table(seed)
	w.expect(0, "submit", dir)
	w.expect(0, "review", digest, "--approve", "--key", "reviewer-1")
	return dir, digest
}

func TestPinsThatChangeAtOnceAreAllKept(t *testing.T) {
	w := newWorld(t)
	var tables []string
	for seed := range 8 {
		_, table := w.reviewedTable(seed)
		tables = append(tables, table)
	}
	w.expect(0, "pin", "add", tables[0], "-o", "fpm.lock", "--profile", "moving")
	w.expect(0, "supersede", tables[0], tables[1], "--reason", "better", "--key", "reviewer-1")

	var commands sync.WaitGroup
	commands.Go(func() { w.expect(0, "pin", "update", "fpm.lock") })
	for _, table := range tables[2:] {
		commands.Go(func() { w.expectIn("home-"+table, 0, "pin", "add", table, "-o", "fpm.lock") })
	}
	commands.Wait()

	saved := synthetic.Must(os.ReadFile(filepath.Join(w.Root, "fpm.lock")))
	if names := synthetic.Must(pins.Parse(saved)).Names(); len(names) != len(tables)-1 {
		t.Errorf("the profiles are %v", names)
	}
	for _, table := range tables[1:] {
		if !strings.Contains(string(saved), table) {
			t.Errorf("the pin of %s is lost", table)
		}
	}
}

func TestEveryCommandWithATreeReadsOne(t *testing.T) {
	w := newWorld(t)
	dir, table := w.reviewedTable(1)
	w.expect(0, "mirror", "mirror")
	site := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(w.Root, "mirror"))))
	defer site.Close()
	for home, tree := range map[string]string{"local": "mirror", "remote": site.URL} {
		lock := home + ".lock"
		for _, args := range [][]string{
			{"pin", "add", table, "-o", lock}, {"pin", "check", lock}, {"pin", "update", lock},
			{"pin", "fetch", lock, "-o", home + "-systems"},
			{"verify", dir}, {"audit"}, {"watch", "--once", "--from", "0"}, {"mirror", home + "-copy"},
		} {
			w.expectIn(home, 0, append(args, "--tree", tree, "--archive-id", w.id(), "--archive", "nowhere")...)
		}
		if files := filesUnder(filepath.Join(w.Root, home+"-systems")); len(files) != 3 {
			t.Errorf("from %s, the fetch wrote %v, and not a table, a sidecar and a receipt", tree, files)
		}
	}
}

// The sh blocks of the docs are run. This covers the commands in their text and in their other blocks.
func TestEveryFlagInTheDocsExists(t *testing.T) {
	root := newApp().rootCommand()
	mention := regexp.MustCompile("(?m)(?:`(?:fpm )?|^ *fpm )([a-z]+ [^`#|\n]*)")
	for _, page := range synthetic.Must(filepath.Glob("../../docs/*.md")) {
		for _, match := range mention.FindAllStringSubmatch(string(synthetic.Must(os.ReadFile(page))), -1) {
			line, _, _ := strings.Cut(match[1], " -- ")
			command, _, err := root.Find(strings.Fields(line))
			if err != nil || command == root {
				continue
			}
			for _, flag := range regexp.MustCompile(` --([a-z0-9-]+)`).FindAllStringSubmatch(line, -1) {
				if flag[1] != "help" && command.Flag(flag[1]) == nil {
					t.Errorf("%s promises %q, which has no flag --%s", filepath.Base(page), line, flag[1])
				}
			}
		}
	}
}
