// Package pins is a consumer's side: lock files, the standing of what they name, and the simulator's folders.
package pins

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/dataset"
	"example.com/fpm/internal/durable"
	"example.com/fpm/internal/formats/document"
	"example.com/fpm/policy/admission"
	"example.com/fpm/projections/catalog"
)

const (
	format = "fpm pins 1"
	// simulatorVersion is the format_version of the simulator's hf_dataset.json.
	simulatorVersion = 1
	// systemRole is that of the evidence that describes a system to the simulator.
	systemRole = "consumer_system_configuration"
)

// Lock is a lock file. The simulator's hf_dataset.json has the same profiles, with no archive and no submissions.
type Lock struct {
	Format        string              `json:"format"`
	FormatVersion int                 `json:"format_version,omitzero"` // the simulator's
	Archive       digest.Digest       `json:"archive_id"`
	Profiles      map[string]*Profile `json:"profiles"`
}

// Profile is one pinned table.
type Profile struct {
	Submission digest.Digest  `json:"submission"`
	Admission  string         `json:"admission"`
	Identity   jsontext.Value `json:"identity"`
	Files      []File         `json:"files"`
}

// File is a file, and where the simulator wants it under its profile's root.
type File struct {
	Target string        `json:"target"`
	SHA256 digest.Digest `json:"sha256"`
}

// New starts a lock file.
func New(archive digest.Digest) *Lock {
	return &Lock{Format: format, Archive: archive, Profiles: map[string]*Profile{}}
}

// Parse reads a lock file, or an hf_dataset.json.
func Parse(saved []byte) (*Lock, error) {
	l, err := parse(saved)
	if err != nil {
		return nil, fault.Refused.Errorf("%v", err).
			Hintf(`give a file that "fpm pin add" wrote, or the simulator's hf_dataset.json`)
	}
	return l, nil
}

func parse(saved []byte) (*Lock, error) {
	// Going through a document applies its limits, and accepts any encoding that an editor may have saved.
	object, err := document.ParseObject(saved)
	if err != nil {
		return nil, err
	}
	l := &Lock{}
	if err := json.Unmarshal(document.Format(object), l); err != nil {
		return nil, err
	}
	return l, l.validate()
}

func (l *Lock) validate() error {
	isOurs := l.Format == format && !l.Archive.IsZero()
	isSimulators := l.Format == "" && l.FormatVersion == simulatorVersion
	if !isOurs && !isSimulators {
		return fmt.Errorf(`it has neither the format %q with an archive_id, nor format_version %d`, format, simulatorVersion)
	}
	if len(l.Profiles) == 0 {
		return errors.New("it has no profiles")
	}
	roots := map[string]bool{} // in lower case, since some file systems do not tell the cases apart
	for _, name := range l.Names() {
		root := strings.ToLower(name)
		if !admission.IsSegment(name) || roots[root] {
			return fmt.Errorf("the profile %.200q cannot have a folder of its own by that name", name)
		}
		roots[root] = true
		if err := l.Profiles[name].validate(name); err != nil {
			return err
		}
	}
	return nil
}

// validate also refuses a nil profile, which is what null in a file gives.
func (p *Profile) validate(name string) error {
	if p == nil {
		p = &Profile{}
	}
	targets := map[string]bool{}
	for _, file := range p.Files {
		if !events.IsFileName(file.Target) || targets[file.Target] || file.SHA256.IsZero() {
			return fmt.Errorf("profile %s: the target %.200q must be a relative path of its own, with a sha256",
				name, file.Target)
		}
		targets[file.Target] = true
	}
	if len(p.tables()) == 0 {
		return fmt.Errorf("profile %s pins no Parquet table", name)
	}
	return nil
}

// Names lists the profiles in order.
func (l *Lock) Names() []string { return slices.Sorted(maps.Keys(l.Profiles)) }

func (p *Profile) tables() []File {
	return slices.DeleteFunc(slices.Clone(p.Files), func(f File) bool {
		return !dataset.IsTableName(path.Base(f.Target))
	})
}

// Save writes the file.
func (l *Lock) Save(path string) error {
	if l.Format != format {
		return fault.Refused.Errorf("%s is the simulator's own file, whose revision fpm cannot know", path).
			Hintf(`start a lock file with "fpm pin add REF -o FILE"`)
	}
	text, err := json.Marshal(l, json.Deterministic(true), jsontext.WithIndent("  "))
	if err != nil {
		return fault.Refused.Errorf("%v", err)
	}
	if err := durable.Replace(path, append(text, '\n'), 0o644); err != nil {
		return fault.Refused.Errorf("%v", err).Hintf("choose a folder that exists and that you can write to")
	}
	return nil
}

// profileOf lays a table's files out as the simulator expects them.
func profileOf(v *catalog.Submission) *Profile {
	identity, _ := document.ParseObject(v.Identity)
	part := func(field string) string { return admission.Segment(document.As[string](identity, field)) }
	table := path.Join("data", part("system"), part("backend"), part("backend_version"), dataset.TableName)
	sidecar, _ := v.File(events.RoleSidecar)
	p := &Profile{
		Submission: v.Subject().Digest.SHA256,
		Admission:  string(v.Admission),
		Identity:   v.Identity,
		Files: []File{
			{Target: table, SHA256: v.MainFile().SHA256},
			{Target: dataset.SidecarOf(table), SHA256: sidecar.SHA256},
		},
	}
	if system, found := v.File(systemRole); found {
		p.Files = append(p.Files, File{Target: part("system") + ".yaml", SHA256: system.SHA256})
	}
	return p
}

// nameFor follows the simulator's names, and adds to one that is taken.
func (l *Lock) nameFor(v *catalog.Submission) string {
	for _, name := range l.Names() {
		if l.Profiles[name].Submission.String() == v.ID {
			return name
		}
	}
	id, _ := document.ParseObject(v.Identity)
	name := fmt.Sprintf("%.30v-%.30v-%.30v-tp%v", id["system"], id["backend"], id["weight_quantization"], id["tp"])
	name = strings.ToLower(admission.Segment(name))
	if l.Profiles[name] != nil {
		name += fmt.Sprintf("-%.8s", v.ID)
	}
	return name
}
