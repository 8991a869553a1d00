package client

import (
	"fmt"
	"maps"

	"example.com/fpm/digest"
	"example.com/fpm/events"
	"example.com/fpm/store/merkle"
)

// maxEndings keeps the journal quick to read. Past it, one ending of everything stands for them all.
const maxEndings = 2048

// Ending is something that may have ended a submission, and that the home learnt of without a replay.
// Whatever speaks of a smaller log is out of date for that submission.
type Ending struct {
	Size int64  `json:"size"` // of a log that has it
	What string `json:"what"` // a clause, such as "this client sent a withdraw event at index 12"
}

// addEndings returns the known endings with the fresh ones, and the latest for each digest.
func addEndings(known, fresh map[string]Ending, archive digest.Digest) map[string]Ending {
	all := map[string]Ending{}
	maps.Copy(all, known)
	for about, ending := range fresh {
		if ending.Size > all[about].Size {
			all[about] = ending
		}
	}
	if len(all) <= maxEndings {
		return all
	}
	var latest Ending
	for _, ending := range all {
		if ending.Size > latest.Size {
			latest = ending
		}
	}
	return map[string]Ending{archive.String(): latest}
}

// mayEnd says of each kind of event whether it is noted as an ending. An upgrade or a confirmation is followed by
// a replay, which knows what it ended.
var mayEnd = map[events.Kind]bool{
	events.KindKey: true, events.KindRedact: true, events.KindSupersede: true, events.KindWithdraw: true,

	events.KindAttest: false, events.KindConfirm: false, events.KindDispute: false, events.KindGenesis: false,
	events.KindLogin: false, events.KindMember: false, events.KindPolicy: false, events.KindReinstate: false,
	events.KindReview: false, events.KindSettings: false, events.KindSpec: false, events.KindSubmit: false,
	events.KindUpgrade: false,
}

// endedBy lists the submissions, tables, files or keys that an event may end.
func endedBy(event *events.Event, archive digest.Digest) []digest.Digest {
	onlyRetires := event.Key != nil && event.Key.From == 0
	if !mayEnd[event.Kind()] || onlyRetires {
		return nil
	}
	var ended []digest.Digest
	for _, subject := range event.Subjects {
		switch subject.Name {
		case events.AboutSelection: // only a replay can tell which submissions its numbers stand for
			return []digest.Digest{archive}
		case events.AboutSubmission, events.AboutTable, events.AboutFile, events.AboutKey:
			ended = append(ended, subject.Digest.SHA256)
		}
	}
	return ended
}

// noteReceipt keeps what this client's own event may have ended, for Close to save.
func (c *Client) noteReceipt(event *events.Event, receipt Receipt) {
	ended := endedBy(event, c.ID)
	if ended == nil || receipt.Lacks > 0 {
		return
	}
	ending := Ending{
		Size: receipt.Index + 1,
		What: fmt.Sprintf("this client sent a %s event, at index %d", event.Kind(), receipt.Index),
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.endings == nil {
		c.endings = map[string]Ending{}
	}
	for _, about := range ended {
		if ending.Size > c.endings[about.String()].Size {
			c.endings[about.String()] = ending
		}
	}
	if len(c.endings) > maxEndings {
		c.endings = addEndings(nil, c.endings, c.ID)
	}
}

func (c *Client) saveEndings() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.endings == nil {
		return nil
	}
	return c.Memory().editJournal(func(j *journal) bool {
		j.Endings = addEndings(j.Endings, c.endings, c.ID)
		return true
	})
}

// NoteProof records a checked proof that has bad news of a submission, so that no older proof or tree hides it.
func (m Memory) NoteProof(checkpoint merkle.Checkpoint, submission digest.Digest, news string) error {
	ending := Ending{Size: checkpoint.Size, What: "this client has checked a proof that it is " + news}
	return m.editJournal(func(j *journal) bool {
		if j.Endings[submission.String()].Size >= ending.Size {
			return false
		}
		j.Endings = addEndings(j.Endings, map[string]Ending{submission.String(): ending}, m.archive)
		if checkpoint.Size > claimed(j.Proved).Size {
			j.Proved = string(checkpoint.Note)
		}
		return true
	})
}

// LastEnding returns the latest ending that concerns any of these digests. Its size is 0 if there is none.
func (m Memory) LastEnding(concerns []digest.Digest) (Ending, error) {
	j, err := m.readJournal()
	last := j.Endings[m.archive.String()]
	for _, about := range concerns {
		if ending := j.Endings[about.String()]; ending.Size > last.Size {
			last = ending
		}
	}
	return last, err
}
