package admission

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/zeebo/blake3"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/internal/formats/runs"
	"example.com/fpm/store/blob"
)

// ManifestName is the file of a bakeoff bundle that has the digests of the others.
const ManifestName = "manifest.json"

// IsRun reports whether the files are a benchmark run.
func (r *Report) IsRun() bool { return len(r.Files) > 0 && r.Files[0].Role == events.RoleRun }

func (r *Report) checkRun() *Report {
	saved, err := r.Files[0].Bytes(document.MaxSize)
	if err == nil {
		r.Run, err = runs.Parse(saved)
	}
	if err != nil {
		r.add(Problem("run-format", r.Files[0].Name, "%v", err), "give the file as the benchmark wrote it; docs/runs.md lists the tools")
	}
	r.checkPrivacy()
	for _, file := range r.Files[1:] {
		if file.Name == ManifestName {
			r.checkManifest(file)
		}
	}
	if r.Run != nil {
		r.Identity = document.Object{"tool": r.Run.Runs[0].Tool, "model_path": clip(r.Run.Models()), "runs": int64(len(r.Run.Runs)), "stripped": r.Run.Stripped}
	}
	return r
}

func clip(text string) string { return strings.ToValidUTF8(text[:min(len(text), maxIdentityText)], "") }

func (r *Report) checkManifest(file blob.File) {
	const hint = "use the bundle as the benchmark wrote it"
	manifest, err := ReadObject(file.Blob)
	listed := document.As[document.Object](manifest, "files")
	if err == nil && listed[r.Files[0].Name] == nil {
		err = fmt.Errorf(`its "files" does not list %s`, r.Files[0].Name)
	}
	if err != nil {
		r.add(Problem("bundle-manifest", file.Name, "%v", err), hint)
	}
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		want := cmp.Or(document.As[string](listed[name]), document.As[string](listed[name], "sha256"))
		if i := slices.IndexFunc(r.Files, func(f blob.File) bool { return f.Name == name }); i < 0 {
			r.add(Problem("bundle-manifest", file.Name, "it lists %q, which is missing", name), hint)
		} else if got := r.Files[i].SHA256.String(); !strings.EqualFold(got, strings.TrimPrefix(want, "sha256:")) {
			r.add(Problem("bundle-digest", name, "its SHA-256 is %s, and %s says %.80s", got, file.Name, want), hint)
		}
	}
}

// judgeRun finishes a run's facts, which name its GPU: by the file's word, or else by the cited cards.
func (r *Report) judgeRun(registry hardware.Registry, cited []events.Card) []events.Finding {
	cards := r.Run.CardsOr(cited)
	spec := runs.Model(registry, cards)
	system, engine := "", hardware.Value(r.Run.Runs[0].Engine)
	if len(cards) > 0 {
		// A card that the built-in registry learns later keeps the name under which it was admitted.
		if system = registry.Model(cards[0]); r.Stated != "" && r.Stated == cmp.Or(hardware.Value(cards[0].Name), hardware.Value(cards[0].PCIID)) {
			system = r.Stated
		}
	}
	backend, version, _ := strings.Cut(engine, " ")
	r.Identity["system"], r.Identity["backend"], r.Identity["backend_version"] = clip(system), clip(backend), clip(version)

	work, measurements, times := r.Run.Summary()
	r.Facts = events.Facts{Identity: canonical(r.Identity), Origin: canonical(r.origin()), Sketch: []byte{}, Fingerprint: r.Files[0].SHA256}
	r.Facts.Configuration = digest.Of(canonical([]any{r.Identity["tool"], r.Identity["system"], r.Identity["backend"], work}))
	if r.Facts.Work = r.Facts.Configuration; measurements != nil {
		r.Facts.Fingerprint = blake3.Sum256(measurements)
	}
	if system != "" {
		r.Facts.Pace = pace(len(times), func(i int) float64 { return times[i] })
	}
	return append(registry.Findings(r.Run.Cards), r.Run.Findings(r.Files[0].Name, spec, max(len(cards), len(cited)))...)
}
