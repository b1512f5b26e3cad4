package delivery

import (
	"cmp"
	"math"
	"time"

	"github.com/hookwell/hookwell/db"
	"github.com/hookwell/hookwell/internal/config"
	"github.com/hookwell/hookwell/internal/destination"
	"github.com/hookwell/hookwell/internal/event"
)

const (
	// defaultInFlight is how many of a destination's deliveries are admitted at once when it sets no concurrency.
	defaultInFlight = 256
	// maxUnclaimed keeps a backlog in PostgreSQL, where tenants take turns, and out of Temporal's queue, where they do not.
	maxUnclaimed = 32
	// fullRamp is where a recovering destination is trusted again.
	fullRamp = 64
	// slotGrace is how late a reserved place in the rate may be taken up. Later, it could add to a burst.
	slotGrace = 500 * time.Millisecond

	// BatchSize is the most deliveries that share one workflow.
	BatchSize = batchTurns * batchWidth
	// batchWidth is how many of them are sent at once.
	batchWidth = 128
	// batchTurns is how many deliveries a batch has for each of those places, and so how many replies another account may wait for.
	batchTurns = 6
	// maxBatches run at once for a destination, so that one sends while the others claim and record.
	maxBatches = 3
)

// passGate applies the destination's flow control. A hold spends neither attempts nor max_age.
func (t *turn) passGate(d entry, to *target) bool {
	gate, limit := d.Gate, to.policy.Concurrency
	hold := func(code string, until time.Time) bool {
		d.set(event.Pending, code)
		d.park(until, event.Hash{})
		return false
	}
	switch {
	case gate.Paused:
		return hold(codePaused, d.now())
	case gate.ProbeAt.After(d.now()):
		return hold(codeBreakerOpen, d.now())
	case limit > 0 && d.ledger.InFlight[d.Plan.Destination] >= limit:
		if !t.patient() {
			return hold(codeAtConcurrency, d.now())
		}
		t.lookAgain()
		return false
	case to.policy.Rate == 0:
		return true
	}

	if late := time.Since(t.slot); late < 0 {
		t.again = -late
		return false
	} else if late < slotGrace {
		return true
	}
	// The wait for a place comes before the claim, so that a crash during it leaves nothing in doubt.
	wait := slotWait(gate.SlotAt, d.now(), to.policy.Rate)
	if wait > Patience {
		return hold(codeRateLimited, d.now())
	}
	gate.SlotAt = d.now().Add(wait + to.policy.Rate.Interval())
	t.slot, t.again = time.Now().Add(wait), wait
	return wait == 0
}

// slotWait is the time until a rate next allows a send. A slot further off than this rate could have put it
// is left over from a slower one, and does not count.
func slotWait(slot, now time.Time, rate config.Rate) time.Duration {
	if wait := slot.Sub(now); wait > 0 && wait <= rate.Interval()+2*Patience {
		return wait
	}
	return 0
}

// observe moves the breaker. Only first attempts count towards opening it, so that a few events
// that can never succeed do not hold up the rest as they retry.
func (d entry) observe(c *claim) {
	gate, o, breaker := d.Gate, c.outcome, c.target.policy.Breaker
	switch {
	case o.Blameless:
		if c.probe && gate.Open() {
			gate.ProbeAt = d.now()
		}
	case !unhealthy(o):
		d.observeHealth()
	case c.probe, !gate.Open() && (d.SpentAttempts == 0 || gate.Ramp > 0):
		gate.Failures++
		if probes := gate.Failures - breaker.Failures; probes >= 0 {
			wait := max(doubled(time.Second, probes), o.RetryAfter)
			gate.ProbeAt, gate.Ramp = d.now().Add(min(wait, breaker.MaxInterval.Std())), 0
		}
	}
}

// observeHealth closes the breaker, and moves its ramp up.
func (d entry) observeHealth() {
	gate := d.Gate
	if gate.Open() || gate.Ramp > 0 {
		gate.Ramp = max(gate.Ramp+1, 2) % fullRamp
	}
	gate.Failures, gate.ProbeAt = 0, time.Time{}
}

func unhealthy(o destination.Outcome) bool {
	return !o.Blameless && (o.Result == db.ResultNotDone || o.Result == db.ResultInDoubt)
}

// Room is how many of a lane's waiting deliveries are worth a workflow now. The claim has the last word;
// this keeps what it would only hold from leaving the inbox.
func Room(b db.Backlog, policy config.Destination) int {
	active, gate := b.Unclaimed+b.InFlight, b.Gate
	switch {
	case gate.Paused, gate.ProbeAt.After(b.Now), policy.Rate > 0 && slotWait(gate.SlotAt, b.Now, policy.Rate) > Patience/2:
		return 0
	case gate.Open():
		return 1 - active
	}
	if b.Batch {
		return batchRoom(b, policy.Concurrency)
	}
	unclaimed, total := maxUnclaimed, cmp.Or(policy.Concurrency, defaultInFlight)
	if policy.Rate > 0 {
		unclaimed = min(unclaimed, int(math.Ceil(float64(policy.Rate)/2)))
	}
	if gate.Ramp > 0 {
		total = min(total, gate.Ramp)
	}
	return min(unclaimed-b.Unclaimed, total-active)
}

// batchRoom is a whole batch or nothing, since one costs the same however small. A few slow replies do not keep the next waiting.
func batchRoom(b db.Backlog, concurrency int) int {
	size, places := batchTurns*BatchWidth(concurrency), cmp.Or(concurrency, maxBatches*batchWidth)
	batches := min(max(places/batchWidth, 1), maxBatches)
	switch {
	case b.Gate.Ramp > 0:
		return b.Gate.Ramp - b.Unclaimed - b.InFlight
	case b.InFlight >= places, b.Unclaimed > (batches-1)*(size-batchWidth):
		return 0
	}
	return size
}

// BatchWidth is how many of a batch's deliveries are sent at once, to a destination that may have a concurrency.
func BatchWidth(concurrency int) int { return min(cmp.Or(concurrency, batchWidth), batchWidth) }
