package client

import (
	"context"
	"fmt"
	"slices"
	"time"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/ledger"
	"example.com/fpm/projections"
	"example.com/fpm/store/merkle"
)

// An inclusion proof shows that the log holds an event, and for most events that is all there is to know. It cannot
// show that an earlier event says the same and still stands, or that an admin's act has its votes. The ledger decides
// those on this client's own replay.

const falseReceiptHint = `do not count on the event; run "fpm audit", and tell the archive's operator`

var errNoRepeat = fault.Integrity.Errorf("the log does not say this already").WithCode("no-repeat").
	Hintf("%s", falseReceiptHint)

func falseReceipt(event *events.Event, why string) error {
	return fault.Integrity.Errorf("the archive's receipt for event %s is false: %s", event.ID, why).
		Hintf("%s", falseReceiptHint)
}

// checkReceipt returns a receipt only if what the archive claims is so.
func (c *Client) checkReceipt(
	ctx context.Context, event *events.Event, claimed *wire.Receipt, expected forecast,
) (Receipt, error) {
	receipt := Receipt{Event: event.ID, Index: claimed.Index, Repeat: claimed.Repeat, Lacks: claimed.Lacks, sent: event}
	if claimed.Repeat {
		return c.checkRepeat(ctx, receipt)
	}
	checkpoint, err := c.trust(ctx, claimed.Checkpoint, claimed.Link...)
	if err != nil {
		return Receipt{}, err
	}
	leaf := merkle.Leaf{Event: event.ID, Bundle: claimed.Bundle, Time: claimed.Time}
	if !checkpoint.Includes(claimed.Index, leaf, claimed.Proof) {
		return Receipt{}, falseReceipt(event, "it does not prove that the log holds the event")
	}
	if expected == (forecast{index: claimed.Index, lacks: claimed.Lacks}) {
		return receipt, nil
	}
	return c.checkVotes(ctx, receipt)
}

// checkRepeat makes the receipt that of the earlier event, if this one would add nothing to it.
func (c *Client) checkRepeat(ctx context.Context, receipt Receipt) (Receipt, error) {
	event := receipt.sent
	earlier, err := c.claimedEvent(ctx, receipt.Index)
	if err != nil {
		return Receipt{}, err
	}
	if earlier.ID == event.ID {
		return c.checkVotes(ctx, receipt)
	}
	receipt.Event = earlier.ID
	err = c.replayed(ctx, func(state *projections.State) error {
		change, refusal := state.Decide(event, time.Now().UnixMilli())
		if refusal != nil || change.Repeats == nil || *change.Repeats != receipt.Index {
			return fmt.Errorf("the archive calls event %s a repeat of event %d, but %w", event.ID, receipt.Index, errNoRepeat)
		}
		receipt.Lacks = state.Lacks(change.Motion)
		return nil
	})
	if err != nil {
		return Receipt{}, err
	}
	return receipt, nil
}

// forecast is what an admin's act would lack if it were logged at an index.
type forecast struct{ index, lacks int64 }

// noForecast fits no receipt.
var noForecast = forecast{index: -1}

// forecastVotes decides an admin's act before it is sent, since the act may end its signer's right to read the log.
func (c *Client) forecastVotes(ctx context.Context, event *events.Event) (forecast, error) {
	expected := noForecast
	if !ledger.MayNeedVotes(event) {
		return expected, nil
	}
	err := c.replayed(ctx, func(state *projections.State) error {
		// Votes lapse, so the last moment at which the event can be logged is the one to be sure of.
		change, refusal := state.Decide(event, event.Expires)
		if refusal == nil && change.Repeats == nil {
			expected = forecast{index: state.Tree.Size(), lacks: state.Lacks(change.Motion)}
		}
		return nil
	})
	return expected, err
}

// checkVotes sets how many admins a logged event lacks now. Others may have voted since the archive answered.
func (c *Client) checkVotes(ctx context.Context, receipt Receipt) (Receipt, error) {
	event := receipt.sent
	if !ledger.MayNeedVotes(event) {
		if receipt.Lacks != 0 {
			return Receipt{}, falseReceipt(event, "it waits for admins' votes, which such an event never needs")
		}
		return receipt, nil
	}
	var lacks int64
	var isNewest bool
	err := c.replayed(ctx, func(state *projections.State) error {
		lacks = lacksNow(state, event, receipt.Index)
		isNewest = state.Tree.Size() == receipt.Index+1
		return nil
	})
	if err != nil {
		return Receipt{}, fmt.Errorf("your act is event %d, but whether it is in force is not known: %w", receipt.Index, err)
	}
	// The archive does not count the votes of an event that it is sent twice.
	miscounted := !receipt.Repeat && lacks != receipt.Lacks
	if miscounted && (isNewest || receipt.Lacks == 0) {
		why := fmt.Sprintf("it says that the act lacks %d admins, and the log that it lacks %d", receipt.Lacks, lacks)
		return Receipt{}, falseReceipt(event, why)
	}
	receipt.Lacks = lacks
	return receipt, nil
}

// lacksNow is 0 once the act at an index is done. Votes from before it are left over from a higher threshold.
func lacksNow(state *projections.State, event *events.Event, index int64) int64 {
	motion := &ledger.Motion{Act: event.Act()}
	motion.Votes = state.Motion(motion.Act)
	waits := slices.ContainsFunc(motion.Votes, func(vote ledger.Signature) bool { return vote.Index == index })
	if !waits {
		return 0
	}
	return state.Lacks(motion)
}
