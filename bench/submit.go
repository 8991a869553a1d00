package main

import (
	"context"
	"fmt"
	"math/rand/v2"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	"example.com/fpm/internal/dataset"
	"example.com/fpm/internal/durable"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/table"
	"example.com/fpm/internal/fpmtest"
	"example.com/fpm/internal/fpmtest/synthetic"
	"example.com/fpm/policy/admission"
	"example.com/fpm/store/blob"
)

// gitRepository signs each commit with an Ed25519 SSH key, and syncs as fpm does.
type gitRepository struct {
	dir  string
	wrap func(*exec.Cmd) *exec.Cmd // for both sides of a race
}

func newGitRepository(dir string) gitRepository {
	check(os.MkdirAll(dir, 0o755))
	key := dir + ".key"
	timed(exec.Command("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key))
	g := gitRepository{dir, func(command *exec.Cmd) *exec.Cmd { return command }}
	g.run("init", "-q")
	for name, value := range map[string]string{
		"user.name": "bench", "user.email": "bench@example.com", "gpg.format": "ssh", "user.signingkey": key, "commit.gpgsign": "true", "core.fsync": "all",
	} {
		g.run("config", name, value)
	}
	return g
}

func (g gitRepository) run(args ...string) time.Duration {
	command := exec.Command("git", args...)
	command.Dir, command.Env = g.dir, append(os.Environ(), "GIT_CONFIG_GLOBAL=/dev/null")
	return timed(g.wrap(command))
}

// race submits each folder that write makes, and adds and commits it, in turns.
func (b *bench) race(work string, a *fpmtest.Archive, g gitRepository, rounds int, write func(dir string, i int) string) (fpmTime, gitTime time.Duration) {
	var ours, theirs []time.Duration
	for i := range rounds {
		dir := write(must(os.MkdirTemp(g.dir, "table")), i)
		ours = append(ours, timed(g.wrap(fpm(a, "lab-a", "submit", dir))))
		theirs = append(theirs, g.run("add", dir)+g.run("commit", "-q", "-m", "Add a table"))
	}
	b.timeRow(work, median(ours), "signed git add and commit", median(theirs))
	return median(ours), median(theirs)
}

func (b *bench) submits(dir string) {
	a, g := fpmtest.New(dir, 1), newGitRepository(filepath.Join(dir, "git"))
	b.race("`fpm submit`, folder, 360 rows", a, g, 41, tables(360))
	b.race("`fpm submit`, folder, 1,000,000 rows", a, g, 3, tables(1_000_000))
	defer serve(a).stop()
	b.race("`fpm submit`, server, 360 rows", a, g, 41, tables(360))
}

var lastSeed uint64

// tables writes a new synthetic one each time.
func tables(rows int) func(dir string, _ int) string {
	return func(dir string, _ int) string {
		lastSeed++
		return synthetic.Write(dir, synthetic.Table{Seed: lastSeed, Rows: rows}.Files()...)
	}
}

// prepared writes the example's GLM table with other latencies, and its five evidence files.
func prepared(dir string, seed int, policies admission.Policies) *admission.Report {
	original := dataset.Check(filepath.Join(*examples, "glm53flash/collector", dataset.TableName))
	var fields []table.Field
	for _, c := range original.Table.Columns {
		fields = append(fields, table.Field{Name: c.Name, Kind: c.Kind})
	}
	random, files := rand.New(rand.NewPCG(uint64(seed), 2)), original.Files
	files[0].Blob = blob.FromBytes(must(table.Write(fields, original.Table.Rows, func(row, i int) any {
		if fields[i].Name == "latency_ms" {
			return original.Table.Columns[i].Float(row) * (1 + random.Float64()/50)
		}
		return original.Table.Columns[i].Value(row)
	})))
	files[1].Blob = blob.FromBytes(document.Format(document.Merge(original.Sidecar, document.Object{"parquet_sha256": files[0].SHA256.String()})))
	p := dataset.Preparation{Policies: policies, Claims: document.Object{
		"admission": "serving", "serving_configuration": true, "prefix_caching": true, "independent_evaluation_truth": false, "heldout_observations_used_for_calibration": false,
	}}
	for role, name := range map[string]string{"provenance": "provenance.json", "source_license": "LICENSE", "evaluation_support": "evaluation.json", "consumer_system_configuration": "system.yaml"} {
		p.Evidence = append(p.Evidence, blob.File{Blob: must(blob.FromFile(filepath.Join(*examples, "glm53flash/evidence", name))), Name: name, Role: role})
	}
	path := filepath.Join(synthetic.Write(dir, files...), dataset.TableName)
	check(must(dataset.Prepare(path, p)).Findings.Err())
	return dataset.Check(path).Under(policies)
}

func (b *bench) wholeSubmissions(dir string) {
	const count = 1500
	ctx, a, g := context.Background(), fpmtest.New(dir, 1), newGitRepository(filepath.Join(dir, "git"))
	timed(fpm(a, "admin", "policy", "set", "glm53flash"))
	s := serve(a)
	c := a.Connect("lab-a")
	policies, all := must(c.Catalog.InForce(ctx)), make([]signed, count)
	inParallel(count, runtime.NumCPU(), func(i int) {
		report := prepared(filepath.Join(g.dir, fmt.Sprint(i)), i, policies)
		all[i] = signed{event: report.Event(), files: report.Files}
		all[i].bundle = must(c.Sign(ctx, all[i].event))
	})
	check(durable.SyncAll(dir))
	rate := inParallel(count, 64, func(i int) { send(c, all[i]) })
	s.stop()
	commit := repeat(41, func(i int) time.Duration {
		return g.run("add", fmt.Sprint(i)) + g.run("commit", "-q", "-m", "Add a table")
	})
	b.rateRow("Whole submissions of 7 files under `glm53flash`", rate, "signed git commits", 1/commit.Seconds())
	mirror := filepath.Join(dir, "mirror")
	for _, args := range [][]string{
		{"audit", "--deep"}, {"policy", "set", "glm53flash", "--dry-run"}, {"repair"}, {"mirror", mirror}, {"restore", mirror, "--archive", filepath.Join(dir, "restored")},
	} {
		b.row(fmt.Sprintf("`fpm %s` of those 1,500", strings.TrimSuffix(args[0]+" "+map[string]string{"audit": "--deep", "policy": "set --dry-run"}[args[0]], " ")), short(timed(fpm(a, "admin", args...))), "", 0)
	}
}
