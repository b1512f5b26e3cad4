package dispatch

import (
	"sync/atomic"
	"time"
)

const (
	// maxYield is how far dispatch may fall behind for the sake of a burst. A load that lasts longer is shared.
	maxYield = 30 * time.Second
	// yieldRest is the pause between passes during a burst. Tenants that are not flooding wait for one in each step.
	yieldRest = 400 * time.Millisecond
	// yieldEvents is what routing takes in each pass during a burst.
	yieldEvents = 256
	// yieldRoom is what a lane gets in each pass during a burst.
	yieldRoom = 8
)

// burst decides when the dispatcher makes way for the door. A provider waits seconds for its reply
// and may never retry, while a stored event can wait; and one workflow costs as much as a hundred replies.
type burst struct {
	pressed func() bool
	// behindAt is when routing or admission last met an event that had waited too long, in Unix nanoseconds.
	behindAt atomic.Int64
}

func (b *burst) handled(receivedAt time.Time) {
	if time.Since(receivedAt) > maxYield {
		b.behindAt.Store(time.Now().UnixNano())
	}
}

func (b *burst) yielding() bool {
	return b.pressed() && time.Since(time.Unix(0, b.behindAt.Load())) > time.Second
}
