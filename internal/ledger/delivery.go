package ledger

import (
	"context"
	"time"

	"aipibridge/internal/receipts"
)

// A success is stored as heard before it is answered, so that the usual write needs no
// third receipt. If the answer is not delivered within deliveryTime, that is taken back.
const deliveryTime = 500 * time.Millisecond

// awaitDelivery follows a success on its way to a caller. It is news if this call is the
// one for which it was stored as heard.
func (l *Ledger) awaitDelivery(ref writeRef, w Write, e entry, news bool) {
	if w.OnDelivery == nil {
		return
	}
	if news {
		l.mu.Lock()
		l.undelivered[e.CorrelationID] = time.AfterFunc(deliveryTime, func() {
			if l.stopAwaiting(e) {
				l.spawn(func() { l.untell(ref, e) })
			}
		})
		l.mu.Unlock()
	}
	w.OnDelivery(func() {
		if !l.stopAwaiting(e) && (news || !e.Remembered.IsZero()) {
			l.spawn(func() { l.tell(l.life, ref, e) })
		}
	})
}

// stopAwaiting reports whether the delivery was still awaited.
func (l *Ledger) stopAwaiting(e entry) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	timer, awaited := l.undelivered[e.CorrelationID]
	if awaited {
		timer.Stop()
		delete(l.undelivered, e.CorrelationID)
	}
	return awaited
}

// tell stores that a caller hears of a success that none had heard of. If the store
// fails, the write is only remembered for longer.
func (l *Ledger) tell(ctx context.Context, ref writeRef, e entry) entry {
	e = l.told(e, time.Now())
	first, err := l.update(ctx, ref.key, func(held entry) (entry, bool) {
		return e, held.CorrelationID == e.CorrelationID && !held.Remembered.IsZero()
	})
	if first || err != nil {
		_ = l.record(ctx, ref, receipts.Told, e)
	}
	return e
}

func (l *Ledger) untell(ref writeRef, e entry) {
	e.Remembered = l.newEntry("", "", e.Sent).Remembered
	_, _ = l.update(l.life, ref.key, func(held entry) (entry, bool) { return e, held.CorrelationID == e.CorrelationID })
	_ = l.record(l.life, ref, receipts.Done, e)
}

// spawn runs work that Close waits for, unless Close has begun.
func (l *Ledger) spawn(work func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.open.Err() == nil {
		l.working.Go(work)
	}
}
