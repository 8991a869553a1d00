package admission

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/zeebo/blake3"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/internal/formats/hardware"
	"example.com/fpm/internal/formats/runs"
	"example.com/fpm/policy/privacy"
	"example.com/fpm/policy/rules"
	"example.com/fpm/store/blob"
)

// ManifestName is the file of a bakeoff bundle that has the digests of the others.
const ManifestName = "manifest.json"

// runKind is a benchmark's result file, with the rest of its bundle if it has one.
type runKind struct{}

func (runKind) Name() string    { return events.RoleRun }
func (runKind) Roles() []string { return []string{events.RoleRun} }
func (runKind) HasRows() bool   { return false }

func (k runKind) check(r *Report, _ func(Evidence) *blob.Blob) {
	var err error
	r.Run, err = readRun(r.Main())
	if err != nil {
		r.add(r.inMain("run-format", "", "%v", err), "give the file as the benchmark wrote it; docs/runs.md lists the tools")
	}
	k.checkPrivacy(r)
	if manifest, ok := withName(r.EvidenceFiles(), ManifestName); ok {
		k.checkManifest(r, manifest)
	}
	if r.Run == nil {
		return
	}
	r.Identity = document.Object{
		"tool":       r.Run.Runs[0].Tool,
		"model_path": clip(r.Run.Models()),
		"runs":       int64(len(r.Run.Runs)),
		"stripped":   r.Run.Stripped,
	}
}

func (runKind) readNumbers(r *Report) { r.Run, _ = readRun(r.Main()) }

func readRun(file blob.File) (*runs.File, error) {
	saved, err := file.Bytes(document.MaxSize)
	if err != nil {
		return nil, err
	}
	return runs.Parse(saved)
}

// clip shortens text to what an identity may hold.
func clip(text string) string { return strings.ToValidUTF8(text[:min(len(text), maxIdentityText)], "") }

func (runKind) checkManifest(r *Report, file blob.File) {
	const hint = "use the bundle as the benchmark wrote it"
	manifest, err := ReadObject(file.Blob)
	listed := document.As[document.Object](manifest, "files")
	if err != nil {
		r.add(Problem("bundle-manifest", file.Name, "%v", err), hint)
	} else if listed[r.Main().Name] == nil {
		r.add(Problem("bundle-manifest", file.Name, `its "files" does not list %s`, r.Main().Name), hint)
	}
	for _, name := range slices.Sorted(maps.Keys(listed)) {
		found, ok := withName(r.Files, name)
		if !ok {
			r.add(Problem("bundle-manifest", file.Name, "it lists %q, which is missing", name), hint)
			continue
		}
		got := found.SHA256.String()
		want := cmp.Or(document.As[string](listed[name]), document.As[string](listed[name], "sha256"))
		if !strings.EqualFold(got, strings.TrimPrefix(want, "sha256:")) {
			r.add(Problem("bundle-digest", name, "its SHA-256 is %s, and %s says %.80s", got, file.Name, want), hint)
		}
	}
}

func (runKind) checkPrivacy(r *Report) {
	inRun := privacy.Scanner{InRun: true}
	if r.Run != nil { // or else it is refused already
		inRun.Leaks = r.Run.Leaks()
	}
	r.addLeaks(r.Main(), &inRun, nil)
	for _, file := range r.EvidenceFiles() {
		r.searchFile(file, &privacy.Scanner{InRun: true})
	}
}

// addLeak refuses all private data, since a run can be stripped of it.
func (runKind) addLeak(r *Report, finding events.Finding, _ privacy.Kind) {
	hint := "add --strip to submit a cleaned copy"
	if len(r.EvidenceFiles()) > 0 {
		hint += "; take a binary, packed or very large file out of the bundle and its manifest"
	}
	r.add(finding, hint)
}

func (runKind) governing(*Report, Policies) []*rules.Policy { return nil }

func (runKind) gpuLabels(r *Report, registry hardware.Registry) []string {
	if r.Run == nil {
		return nil
	}
	var labels []string
	for _, card := range r.Run.Cards {
		labels = append(labels, registry.Model(card))
	}
	return Texts(document.List(labels))
}

// fitsUnlabelled holds only a run on the CPU to anything: its machine has no GPU.
func (runKind) fitsUnlabelled(r *Report, machine events.Machine) bool {
	return r.Run != nil && (!r.Run.OnCPU || len(machine.GPUs) == 0)
}

// checkOnHardware works out the facts, which name the GPU: the one in the file, or else the cited one.
func (k runKind) checkOnHardware(r *Report, registry hardware.Registry, cited []events.Card) []events.Finding {
	cards := r.Run.CardsOr(cited)
	system := k.system(r, registry, cards)
	backend, version, _ := strings.Cut(hardware.Value(r.Run.Runs[0].Engine), " ")
	r.Identity["system"] = clip(system)
	r.Identity["backend"] = clip(backend)
	r.Identity["backend_version"] = clip(version)

	work, measurements, times := r.Run.Summary()
	configuration := digest.Of(canonical([]any{r.Identity["tool"], r.Identity["system"], r.Identity["backend"], work}))
	r.Facts = events.Facts{
		Configuration: configuration,
		Work:          configuration,
		Identity:      canonical(r.Identity),
		Origin:        canonical(r.origin()),
		Sketch:        []byte{},
		Fingerprint:   r.Main().SHA256,
	}
	if measurements != nil {
		r.Facts.Fingerprint = blake3.Sum256(measurements)
	}
	if system != "" {
		r.Facts.Pace = pace(len(times), func(i int) float64 { return times[i] })
	}
	ofRun := r.Run.Findings(r.Main().Name, runs.Model(registry, cards), max(len(cards), len(cited)))
	return append(registry.Findings(r.Run.Cards), ofRun...)
}

// system names the GPU of the first card. A card that the built-in registry has learnt since the run was signed keeps
// the name under which it was admitted.
func (runKind) system(r *Report, registry hardware.Registry, cards []events.Card) string {
	if len(cards) == 0 {
		return ""
	}
	signed, _ := document.ParseObject(r.signedIdentity)
	stated := document.As[string](signed, "system")
	if stated != "" && stated == cmp.Or(hardware.Value(cards[0].Name), hardware.Value(cards[0].PCIID)) {
		return stated
	}
	return registry.Model(cards[0])
}

func (runKind) draftRecord(r *Report) document.Object {
	return document.Pick(r.Identity, "tool", "model_path", "system", "runs")
}
