package natsclient

import (
	"context"
	"errors"
	"time"
)

const (
	firstRedial = 50 * time.Millisecond
	lastRedial  = time.Second
)

func (c *Client) keepConnected(ctx context.Context, attempted func()) {
	dialer := newDialer(c)
	for pause := firstRedial; ctx.Err() == nil; pause = min(2*pause, lastRedial) {
		l := c.connect(ctx, dialer)
		attempted()
		if l != nil {
			select {
			case <-l.lost.Done():
			case <-l.lameDuck:
			}
			pause = firstRedial
		}
		select {
		case <-ctx.Done():
		case <-time.After(pause):
		}
	}
}

// connect makes a new link the one that carries requests, or returns nil. A link to a
// server in lame duck mode stays in use until then, and afterwards still hears replies.
func (c *Client) connect(ctx context.Context, dialer *dialer) *link {
	defer c.recoverPanic(nil)
	l, err := dialer.dial(ctx)
	c.switching.Lock()
	defer c.switching.Unlock()
	if err != nil {
		if ctx.Err() == nil && !c.Connected() {
			c.recorder.NATSState(false, err.Error())
		}
		return nil
	}
	if old := c.link.Swap(l); old != nil {
		c.goFor(old, old.stopServing)
	}
	c.goFor(l, l.ping)
	c.goFor(l, func() { c.listen(ctx, l) })
	c.recorder.NATSState(true, l.conn.ConnectedAddr())
	return l
}

// listen handles a link's replies to the last, and only then fails what has none.
func (c *Client) listen(ctx context.Context, l *link) {
	var inUse bool
	c.goFor(l, func() {
		defer close(l.replies)
		defer l.close(ctx)
		<-l.lost.Done()
		inUse = c.withdraw(ctx, l)
	})
	for reply := range l.replies {
		c.receive(l, reply)
	}
	// The successor of a retired link has been listening for the same replies.
	if inUse || ctx.Err() != nil {
		c.pending.linkLost(l)
	}
}

// withdraw reports whether the lost link was the one in use.
func (c *Client) withdraw(ctx context.Context, l *link) bool {
	c.switching.Lock()
	defer c.switching.Unlock()
	inUse := c.link.CompareAndSwap(l, nil)
	if inUse && ctx.Err() == nil {
		c.recorder.NATSState(false, context.Cause(l.lost).Error())
	}
	return inUse
}

// goFor starts one of a link's goroutines.
func (c *Client) goFor(l *link, task func()) {
	c.running.Go(func() {
		defer c.recoverPanic(l)
		task()
	})
}

var errPanicked = errors.New("the bridge gave the connection up after a panic")

// recoverPanic must be deferred. It cuts the link, if any, that the panic has left untended.
func (c *Client) recoverPanic(l *link) {
	if cause := recover(); cause != nil {
		c.recorder.Panicked("nats", cause)
		if l != nil {
			l.cut(errPanicked)
		}
	}
}
