package ledger

import (
	"context"
	"crypto/rand"
	"errors"
	"time"

	"aipibridge/internal/natsclient"

	"github.com/nats-io/nats.go"
)

// Brokers that are joined by a leaf link pass messages on, but each has its own
// JetStream. So every replica keeps storing a new key, and announces it to the others:
// one that cannot find the key has another bucket.
const (
	// The subject is under the relay's, which a replica's permissions allow.
	peerSubject  = "aipi-bridge.relay.ledger"
	peerInterval = 2 * time.Second
	// splitFor is how long writes are refused after the last sign of another bucket.
	splitFor = 5 * peerInterval
	// greetingTime is how long a starting replica waits to hear from the others.
	greetingTime = 250 * time.Millisecond

	announcementKey = "announcement"
)

var errTwoBuckets = errors.New(errSplit.Detail + " (another replica has a bucket of its own, as happens across a leaf link " +
	"with JetStream on both sides: connect every replica to the same broker or cluster)")

// peers is one replica's side of that exchange.
type peers struct {
	*Bucket
	name       string
	heard      chan *nats.Msg
	subscribed *nats.Conn
	failures   int // announcements in a row that the bucket did not take
}

// checkPeers keeps finding out, until ctx ends, whether the bucket takes writes and all
// replicas share it. It returns once those that are running have had time to answer.
func (b *Bucket) checkPeers(ctx context.Context) {
	p := &peers{Bucket: b, name: rand.Text(), heard: make(chan *nats.Msg, 64)}
	p.announce(ctx)
	go func() {
		ticks := time.Tick(peerInterval)
		for {
			select {
			case <-ctx.Done():
				return
			case <-ticks:
				p.announce(ctx)
			case message := <-p.heard:
				p.hear(ctx, message.Data)
			}
		}
	}()
	natsclient.Sleep(ctx, greetingTime)
}

func (p *peers) announce(ctx context.Context) {
	conn := p.conn()
	if conn != p.subscribed {
		if _, err := conn.ChanSubscribe(peerSubject, p.heard); err == nil {
			p.subscribed = conn
		}
	}
	announcement := value{record: record{CorrelationID: p.name, Until: time.Now().Add(splitFor)}, Nonce: rand.Text()}
	err := p.put(ctx, p.key("announced "+announcement.Nonce), record{}, 0)
	if err == nil {
		p.failures = 0
		err = conn.Publish(peerSubject, p.seal(announcementKey, announcement))
	} else {
		p.failures++
	}
	switch {
	case p.split():
		p.report(errTwoBuckets)
	case p.failures != 1 && ctx.Err() == nil: // a single failure may be an election
		p.report(err)
	}
}

func (p *peers) hear(ctx context.Context, sealed []byte) {
	announcement, err := p.open(announcementKey, sealed)
	if err != nil || announcement.CorrelationID == p.name || !announcement.live() {
		return
	}
	_, revision, err := p.get(ctx, p.key("announced "+announcement.Nonce))
	if err != nil || revision != 0 {
		return
	}
	known := p.split()
	p.splitUntil.Store(new(time.Now().Add(splitFor)))
	if !known {
		p.announce(ctx) // the other may be a newcomer that is waiting to hear
	}
}

func (b *Bucket) split() bool { return ahead(*b.splitUntil.Load()) }
