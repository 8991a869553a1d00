package events

// Confirm makes events count again that a revocation has suspended.
type Confirm struct {
	Events Indexes `json:"events"`
	Reason string  `json:"reason"`
}

func (*Confirm) kind() Kind { return KindConfirm }

func (c *Confirm) validate(subjects []Subject) error {
	if !namesArchive(subjects) || len(c.Events) == 0 {
		return malformed("a confirmation names the archive, and one event or more")
	}
	if err := c.Events.validate(); err != nil {
		return err
	}
	return checkReason(c.Reason, true)
}

// Indexes are places in the log after genesis, ascending.
type Indexes []int64

func (list Indexes) validate() error {
	var last int64
	for _, index := range list {
		if index <= last || !isCount(index) {
			return malformed("the indexes of events are above 0, and ascend")
		}
		last = index
	}
	return nil
}
