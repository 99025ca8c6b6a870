package ledger

import (
	"context"
	"crypto/rand"
	"fmt"
	"time"

	"github.com/nats-io/nats.go"

	"aipibridge/internal/telemetry"
)

// Brokers that are joined by a leaf link pass messages on, but each has its own
// JetStream. So every replica keeps storing a new entry, and announces its key to
// the others: one that cannot find the entry has another bucket.
const (
	// The subject is under the relay's, which a replica's permissions allow.
	peerSubject  = "aipi-bridge.relay.ledger"
	peerInterval = 2 * time.Second
	// splitFor is how long writes are refused after the last sign of another bucket.
	splitFor = 5 * peerInterval
	// greetingTime is how long a starting replica waits to hear from the others.
	greetingTime = 250 * time.Millisecond

	announcementKey key = "announcement"
)

var errTwoBuckets = fmt.Errorf("%w (another replica has a bucket of its own, as happens across a leaf link with JetStream on both sides: "+
	"connect every replica to the same broker or cluster)", ErrSplit)

// peers is one replica's side of that exchange.
type peers struct {
	bucket   *bucket
	recorder *telemetry.Recorder
	name     string
	heard    chan *nats.Msg

	subscription *nats.Subscription
	conn         *nats.Conn
	known        map[string]peer
	failures     int // announcements in a row that the bucket did not take
}

type peer struct {
	until time.Time
	split bool
}

// checkPeers keeps finding out, until ctx ends, whether the bucket takes writes and all
// replicas share it. It returns once those that are running have had time to answer.
func (b *bucket) checkPeers(ctx context.Context, recorder *telemetry.Recorder) {
	p := &peers{bucket: b, recorder: recorder, name: rand.Text(), heard: make(chan *nats.Msg, 64), known: map[string]peer{}}
	p.announce(ctx)
	go p.run(ctx)
	pause(ctx, greetingTime)
}

func (p *peers) run(ctx context.Context) {
	ticker := time.NewTicker(peerInterval)
	defer ticker.Stop()
	for {
		select {
		case <-ctx.Done():
			_ = p.subscription.Unsubscribe() // its connection may be closed already
			return
		case <-ticker.C:
			p.announce(ctx)
		case message := <-p.heard:
			p.hear(ctx, message.Data)
		}
	}
}

func (p *peers) announce(ctx context.Context) {
	if conn := p.bucket.conn(); conn != nil && conn != p.conn {
		if subscription, err := conn.ChanSubscribe(peerSubject, p.heard); err == nil {
			p.conn, p.subscription = conn, subscription
		}
	}
	announcement := entry{CorrelationID: p.name, Attempt: rand.Text(), Until: time.Now().Add(splitFor)}
	_, err := p.bucket.swap(ctx, p.keyOf(announcement), entry{}, 0)
	if err == nil && p.conn != nil {
		var sealed []byte
		if sealed, err = p.bucket.seal(announcementKey, announcement); err == nil {
			err = p.conn.Publish(peerSubject, sealed)
		}
	}
	if p.failures++; err == nil {
		p.failures = 0
	}
	switch {
	case p.judge():
		p.recorder.PartState(telemetry.Bucket, errTwoBuckets)
	case p.failures != 1 && ctx.Err() == nil: // a single failure may be an election
		p.recorder.PartState(telemetry.Bucket, err)
	}
}

func (p *peers) keyOf(announcement entry) key {
	return p.bucket.key([]byte("announced " + announcement.Attempt))
}

func (p *peers) hear(ctx context.Context, sealed []byte) {
	announcement, err := p.bucket.open(announcementKey, sealed)
	name := announcement.CorrelationID
	if err != nil || name == p.name || !announcement.live() {
		return
	}
	_, at, err := p.bucket.get(ctx, p.keyOf(announcement))
	if err != nil {
		return
	}
	last, known := p.known[name]
	p.known[name] = peer{until: time.Now().Add(splitFor), split: at == 0}
	if !known || last.split != (at == 0) {
		p.announce(ctx) // it judges too, and a newcomer is waiting for it
	}
}

// judge reports whether the ledger is split, and has the bucket refuse writes while it is.
func (p *peers) judge() (split bool) {
	for name, other := range p.known {
		if time.Now().After(other.until) {
			delete(p.known, name)
		} else if other.split {
			split = true
		}
	}
	p.bucket.split.Store(split)
	return split
}
