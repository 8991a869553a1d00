package client

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"example.com/fpm/digest"
	"example.com/fpm/fault"
	"example.com/fpm/internal/durable"
	"example.com/fpm/internal/formats/document"
)

// Remote is a served archive that this client knows by name.
type Remote struct {
	Name string        `json:"name"`
	URL  string        `json:"url"`
	ID   digest.Digest `json:"archive_id"`
	CA   string        `json:"ca,omitzero"`
}

// Remotes is the saved ones. The first is used when no archive is given.
type Remotes []Remote

func remotesFile(home string) string { return filepath.Join(home, "remotes.json") }

// ReadRemotes returns none for a new home.
func ReadRemotes(home string) (remotes Remotes, _ error) {
	saved, err := os.ReadFile(remotesFile(home))
	if err != nil {
		return nil, nil //nolint:nilerr // a home that cannot be used is named by whatever needs it
	}
	saved, _ = document.Text(saved) // an editor may have changed the encoding
	if json.Unmarshal(saved, &remotes) != nil {
		return nil, fault.Refused.Errorf("%s is damaged", remotesFile(home)).
			Hintf(`delete it, and run "fpm remote add" again`)
	}
	return remotes, nil
}

// Save replaces the saved ones.
func (r Remotes) Save(home string) error {
	saved, _ := json.Marshal(r, jsontext.WithIndent("  "))
	if err := os.MkdirAll(home, 0o700); err != nil {
		return homeError(err)
	}
	return homeError(durable.Replace(remotesFile(home), saved, 0o600))
}

// Find takes what --archive says: nothing, a name that is no folder, or an address of a remote.
func (r Remotes) Find(archive string) Remote {
	for _, remote := range r {
		if archive == remote.URL || slices.Contains(strings.Split(remote.URL, ","), archive) {
			remote.URL = archive
			return remote
		}
		if archive == "" || (archive == remote.Name && !exists(archive)) {
			return remote
		}
	}
	return Remote{URL: archive}
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}
