package pins

import (
	"fmt"
	"path/filepath"
	"slices"

	"example.com/fpm/client"
	"example.com/fpm/digest"
	"example.com/fpm/fault"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/store/merkle"
)

const fetchAgain = `run "fpm pin fetch" once without --offline`

// Offline hashes the files that an earlier fetch left in dir, and gives the standing of each table as it was last
// learnt: by that fetch, or by any replay in the home. It fails if the home has seen events that neither covers.
// Of the client's options it takes the home, the archive's id and the witnesses.
func (l *Lock) Offline(dir string, options client.Options, o Options) ([]Standing, error) {
	var all []Standing
	for _, name := range l.Names() {
		root := filepath.Join(dir, name)
		profile := l.Profiles[name]
		r := readReceipt(root)
		archive, err := r.vouchesFor(profile, options.Archive, root)
		if err != nil {
			return nil, err
		}
		if err := options.Witnesses.Check(merkle.Checkpoint{Size: r.Size, Note: []byte(r.Checkpoint)}); err != nil {
			return nil, fault.From(err, fault.Unavailable).Hintf("%s", fetchAgain)
		}
		own, err := l.lastKnown(name, r, client.MemoryOf(options.Home, archive), o)
		if err != nil {
			return nil, err
		}
		for _, file := range profile.Files {
			if Verdict(own) == nil && !has(root, file) {
				return nil, fault.Refused.Errorf("%s is missing or damaged", filepath.Join(root, file.Target)).
					Hintf("%s", fetchAgain)
			}
		}
		all = append(all, own...)
	}
	return all, nil
}

// vouchesFor refuses a receipt of other files, or of another archive than any that is wanted. It returns the archive.
func (r receipt) vouchesFor(p *Profile, wanted digest.Digest, root string) (digest.Digest, error) {
	otherSubmission := !r.Submission.IsZero() && !p.Submission.IsZero() && r.Submission != p.Submission
	otherArchive := !r.Archive.IsZero() && !wanted.IsZero() && r.Archive != wanted
	switch {
	case !slices.Equal(r.Files, p.Files) || otherSubmission || otherArchive:
		return wanted, fault.Refused.Errorf("no earlier fetch left the pinned files in %s", root).Hintf("%s", fetchAgain)
	case !wanted.IsZero():
		return wanted, nil
	case r.Archive.IsZero():
		return wanted, fault.Usage.Errorf("nothing says which archive %s is from", root).Hintf("add --archive-id ID")
	}
	return r.Archive, nil
}

// lastKnown gives a profile's standing from the home's replay or from the receipt, whichever is newer.
func (l *Lock) lastKnown(name string, r receipt, memory client.Memory, o Options) ([]Standing, error) {
	seen, err := memory.Seen()
	if err != nil {
		return nil, err
	}
	// A refusal with no size may be newer than any replay.
	undatedRefusal := !r.Stands && r.Size == 0
	var replayed []Standing
	found, err := memory.Recall(func(state *projections.State) error {
		if state.Tree.Size() >= r.Size && !undatedRefusal {
			replayed = l.standingsOf(name, state, o)
		}
		return nil
	})
	if err != nil {
		return nil, err
	}
	own := replayed
	if !found || replayed == nil {
		own = r.standings(name, l.Profiles[name], o)
	}
	if Verdict(own) == nil && own[0].Size < seen {
		return nil, fault.Unavailable.
			Errorf("the standing of %s is unknown: this client has seen the archive with %d events, and has no replay of them",
				name, seen).
			Hintf("%s", fetchAgain)
	}
	return own, nil
}

// standings gives what the receipt says of each of a profile's tables.
func (r receipt) standings(name string, p *Profile, o Options) []Standing {
	s := Standing{Profile: name, Status: string(ledger.Reviewed), Size: r.Size}
	if !r.Submission.IsZero() {
		s.ID = r.Submission.String()
	}
	switch {
	case !r.Stands && r.Problem != "":
		s.Status = unknownStatus
		s.Problem = fmt.Sprintf("the last fetch found that %s", r.Problem)
	case !r.Stands:
		s.Status = unknownStatus
		s.Problem = "the last fetch found that it does not stand"
	case o.Strict && r.Size == 0:
		s.Problem = "the last fetch did not record whether --strict accepts it"
	default:
		s.Problem = o.forProfile(p).unwanted(r.Development, r.Caveat)
	}
	s.OK = s.Problem == ""
	if s.OK && r.Caveat != "" {
		s.Warnings = []string{r.Caveat}
	}
	var all []Standing
	for _, table := range p.tables() {
		s.SHA256 = table.SHA256
		all = append(all, s)
	}
	return all
}
