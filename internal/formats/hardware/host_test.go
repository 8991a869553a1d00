package hardware

import (
	"crypto/hmac"
	"crypto/sha256"
	"testing"

	"example.com/fpm/digest"
	"example.com/fpm/events"
)

var archive = digest.Of([]byte("synthetic archive"))

func attested(r *Report, home, key string) events.Machine {
	machine := r.Machine(nil, archive)
	machine.Host.ID = r.HostID(archive, HostSecrets{[]byte(home), []byte(key)})
	return machine
}

// underArchiveID is the hash that anyone can make, as the first release did for hosts and cards alike.
func underArchiveID(text string) *digest.Digest {
	mac := hmac.New(sha256.New, archive[:])
	mac.Write([]byte(text))
	return new(digest.Digest(mac.Sum(nil)))
}

func TestOnlyItsMemberKnowsAHostAgain(t *testing.T) {
	node, other := &Report{hostName: "node-7"}, &Report{hostName: "node-8"}
	now := attested(node, "home", "key")
	for name, c := range map[string]struct {
		earlier events.Machine
		same    bool
	}{
		"the same secrets":            {attested(node, "home", "key"), true},
		"another home":                {attested(node, "old home", "key"), true},
		"another key":                 {attested(node, "home", "old key"), true},
		"someone else's guess":        {attested(node, "their home", "their key"), false},
		"another host":                {attested(other, "home", "key"), false},
		"a saved report":              {attested(&Report{}, "home", "key"), false},
		"the first release's":         {events.Machine{Host: events.Host{ID: underArchiveID("host\nnode-7")}}, true},
		"another host's, of that one": {events.Machine{Host: events.Host{ID: underArchiveID("host\nnode-8")}}, false},
	} {
		if got := node.WasAttestedAs(c.earlier, now, archive); got != c.same {
			t.Errorf("%s: the same machine is %v", name, got)
		}
	}
	if node.Machine(nil, archive).Host.ID != nil {
		t.Error("a host is named with no secret")
	}
}

func TestACardHasOneHashForAllMembers(t *testing.T) {
	mine, theirs := &Report{hostName: "node-7"}, &Report{hostName: "rented"}
	mine.add(events.Card{}, "GPU-synthetic-1")
	theirs.add(events.Card{}, "GPU-synthetic-1")
	now := attested(mine, "home", "key")
	if *now.GPUs[0].Device != *underArchiveID("device\ngpu-synthetic-1") {
		t.Error("the card's hash is not the one that earlier attestations have")
	}
	if !mine.WasAttestedAs(attested(theirs, "their home", "their key"), now, archive) {
		t.Error("the card is not known again")
	}
}
