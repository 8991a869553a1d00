package copies

import (
	"context"
	"fmt"
	"slices"

	"example.com/fpm/events"
	"example.com/fpm/fault"
	"example.com/fpm/internal/wire"
	"example.com/fpm/policy/admission"
	"example.com/fpm/policy/inspect"
	"example.com/fpm/policy/ledger"
)

// readTarget gives a target the standing that the ban would.
func (c *search) readTarget(
	ctx context.Context, n ledger.Number,
) (target wire.Sharer, m inspect.Measurements, err error) {
	if err := c.unwanted(); err != nil {
		return target, m, err
	}
	if c.outsider != nil {
		target, m = *c.outsider, inspect.Measurements{Trace: c.outsider.Whole}
	} else {
		target, err = c.index.sharer(ctx, n)
	}
	if err == nil && hasTable(target.Submission) {
		m, err = c.index.measure(ctx, target)
	}
	if fault.Is(err, fault.Integrity) {
		err = fault.Integrity.Errorf("its copies cannot be found: %v", err).
			Hintf(`withdraw it now with --ban bytes, and ban its measurements once "fpm repair" has mended the table`)
	}
	target.Submission.Standing = ledger.Standing{Status: ledger.Withdrawn, Ban: c.ban, BadRows: c.badRows}
	return target, m, err
}

// confirm judges a live table as admission would after the ban. One that cannot be read is reported too.
func (c *search) confirm(ctx context.Context, n ledger.Number, isDescendant bool) error {
	suspect, err := c.index.sharer(ctx, n)
	if err != nil || !hasTable(suspect.Submission) {
		return err
	}
	var own inspect.Measurements
	var overlaps []admission.Overlap
	for _, paired := range c.pairs[n] {
		target, theirs, err := c.readTarget(ctx, paired)
		if err != nil {
			return err
		}
		if theirs.Trace == nil && theirs.Sketch == nil {
			continue
		}
		needsPoints := theirs.Trace == nil && own.Points == nil // a sketch has hashes of whole rows
		if needsPoints {
			suspect.Whole = nil
		}
		if own.Trace == nil || needsPoints {
			own, err = c.index.measure(ctx, suspect)
		}
		if err != nil && !fault.Is(err, fault.Integrity) {
			return err
		}
		if own.Trace == nil {
			c.report(suspect.Submission, target.Submission, "it may be a copy, and its table cannot be read")
			return nil
		}
		target.IsSource = isDescendant
		overlaps = append(overlaps, own.TakenFrom(theirs, target))
	}
	return c.judge(ctx, suspect.Submission, own, overlaps)
}

// judge reports a table that the ban makes a copy of banned measurements, by itself or with earlier bans.
func (c *search) judge(
	ctx context.Context, suspect ledger.Submission, own inspect.Measurements, overlaps []admission.Overlap,
) error {
	first := slices.IndexFunc(overlaps, admission.Overlap.IsBanned)
	if first < 0 {
		return nil
	}
	rows := len(own.Trace)
	if copied := admission.FindBannedCopy(rows, overlaps); copied != nil {
		why := fmt.Sprintf("%d of its %d rows are banned with it%s", copied.Rows, rows, copied.Largest.Disguise())
		if len(c.badRows) > 0 {
			why += ", and one of them is bad"
		}
		c.report(suspect, copied.Largest.Other, why)
		return nil
	}
	wasBanned := func(other ledger.Submission) bool {
		return other.Standing.Ban == events.BanMeasurements && !has(c.targets, other.Number)
	}
	earlier, err := inspect.Overlaps(ctx, c.index, own, wire.Probe{Self: suspect.ID}, wasBanned)
	if err != nil {
		return err
	}
	if copied := admission.FindBannedCopy(rows, append(earlier, overlaps...)); copied != nil {
		why := fmt.Sprintf("%d of its %d rows are banned with it or before it", copied.Rows, rows)
		c.report(suspect, overlaps[first].Other, why)
	}
	return nil
}
