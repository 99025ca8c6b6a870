package ledger

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

const (
	bucketName = "aipi-bridge-ledger"
	streamName = "KV_" + bucketName

	requestTimeout = 1500 * time.Millisecond
	openTimeout    = 10 * time.Second
	electionTime   = 10 * time.Second // a cluster replaces a leader that has died in 4 to 9
	maxValueBytes  = 8 << 10
	clusterCopies  = 3

	// bucketCapacity bounds the entries. The broker keeps each until the horizon,
	// since only recent servers can expire one alone.
	bucketCapacity = 1 << 20
)

// BucketSubjects lists what a replica publishes to, for a broker's permissions.
func BucketSubjects() []string {
	return []string{
		"$KV." + bucketName + ".*",
		"$JS.API.STREAM.INFO." + streamName,
		"$JS.API.STREAM.CREATE." + streamName,
		"$JS.API.STREAM.UPDATE." + streamName,
		"$JS.API.STREAM.MSG.GET." + streamName,
	}
}

// bucket is the store that replicas share: a JetStream key-value bucket.
type bucket struct {
	sealer
	conn        func() *nats.Conn
	maxAge      time.Duration
	capacity    int64
	bound       atomic.Pointer[binding]
	silentSince atomic.Pointer[time.Time] // nil while the bucket answers
	split       atomic.Bool               // another replica has a bucket of its own
}

// binding is the bucket as reached through one connection.
type binding struct {
	conn *nats.Conn
	kv   jetstream.KeyValue
}

// OpenBucket finds or makes the replicas' bucket. conn returns the present
// connection, or nil while there is none.
func OpenBucket(ctx context.Context, conn func() *nats.Conn, secret string, window time.Duration) (Store, error) {
	return openBucket(ctx, conn, secret, horizon(window), bucketCapacity)
}

func openBucket(ctx context.Context, conn func() *nats.Conn, secret string, maxAge time.Duration, capacity int64) (Store, error) {
	sealer, err := newSealer(secret)
	if err != nil {
		return nil, err
	}
	b := &bucket{sealer: sealer, conn: conn, maxAge: maxAge, capacity: capacity}
	// A broker that starts together with the bridge needs a moment to elect its leaders.
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	for {
		err := b.with(ctx, func(context.Context, jetstream.KeyValue) error { return nil })
		switch {
		case err == nil:
			return b, nil
		case b.lacksJetStream(err):
			return nil, errors.New("replicas keep their ledger in JetStream, which this broker or account does not have: " +
				"enable it (nats-server -js), or unset CLUSTER_SECRET to run one bridge alone")
		case !pause(ctx, retryInterval):
			return nil, fmt.Errorf("the JetStream bucket %s cannot be opened (%w): check that NATS is up, that a cluster has three JetStream nodes, "+
				"and that the bridge may publish to %s", bucketName, err, strings.Join(BucketSubjects(), ", "))
		}
	}
}

func (b *bucket) lacksJetStream(err error) bool {
	if errors.Is(err, jetstream.ErrJetStreamNotEnabled) || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) {
		return true
	}
	conn := b.conn()
	if conn == nil || !conn.IsConnected() {
		return false
	}
	// A server without JetStream may still reach one that has it; then somebody answers.
	enabled, _ := conn.ConnectedServerJetStream()
	return !enabled && (errors.Is(err, nats.ErrNoResponders) || errors.Is(err, context.DeadlineExceeded))
}

// with runs one request against the bucket.
func (b *bucket) with(ctx context.Context, request func(context.Context, jetstream.KeyValue) error) (err error) {
	defer func() {
		if err == nil || errors.Is(err, jetstream.ErrKeyNotFound) {
			b.silentSince.Store(nil)
		} else {
			b.silentSince.CompareAndSwap(nil, new(time.Now()))
		}
	}()
	conn := b.conn()
	if conn == nil || !conn.IsConnected() {
		return nats.ErrDisconnected
	}
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	bound := b.bound.Load()
	if bound == nil || bound.conn != conn {
		kv, err := b.bind(ctx, conn)
		if err != nil {
			return err
		}
		bound = &binding{conn, kv}
		b.bound.Store(bound)
	}
	err = request(ctx, bound.kv)
	if hasCode(err, jetstream.JSErrCodeStreamNotFound) {
		// The broker has lost its storage. The next request makes the bucket again.
		b.bound.CompareAndSwap(bound, nil)
	}
	return err
}

func (b *bucket) bind(ctx context.Context, conn *nats.Conn) (jetstream.KeyValue, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	stream, err := js.Stream(ctx, streamName)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		if stream, err = js.CreateStream(ctx, b.config(clusterCopies)); hasCode(err, codeNotClustered) {
			stream, err = js.CreateStream(ctx, b.config(1))
		}
	}
	if err != nil {
		return nil, err
	}
	// Replicas may differ in their limits while these are being changed; the largest hold.
	config := stream.CachedInfo().Config
	if maxAge, maxMsgs := atLeast(config.MaxAge, b.maxAge), atLeast(config.MaxMsgs, b.capacity); maxAge != config.MaxAge || maxMsgs != config.MaxMsgs {
		config.MaxAge, config.MaxMsgs = maxAge, maxMsgs
		if _, err := js.UpdateStream(ctx, config); err != nil {
			return nil, err
		}
	}
	return js.KeyValue(ctx, bucketName)
}

// atLeast raises one of a stream's limits, of which zero or less means none.
func atLeast[T ~int64](limit, least T) T {
	if limit <= 0 {
		return limit
	}
	return max(limit, least)
}

// config is a key-value bucket's stream, written out for two things that
// CreateKeyValue cannot say: a bound on the entries, and no direct gets, which a
// follower may answer from a stale copy.
func (b *bucket) config(copies int) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:              streamName,
		Description:       "Recent writes of the AIPI bridge, encrypted",
		Subjects:          []string{"$KV." + bucketName + ".>"},
		Storage:           jetstream.FileStorage,
		Replicas:          copies,
		MaxAge:            b.maxAge,
		MaxMsgsPerSubject: 1,
		MaxMsgs:           b.capacity,
		MaxMsgSize:        maxValueBytes,
		Discard:           jetstream.DiscardNew,
		DenyDelete:        true,
		DenyPurge:         true,
	}
}

// load refuses while the ledger is split, since what is absent here may be in the other
// bucket. For a call, which has a deadline, it waits out what may be an election.
func (b *bucket) load(ctx context.Context, k key) (entry, revision, error) {
	for !b.split.Load() {
		e, at, err := b.get(ctx, k)
		since := b.silentSince.Load()
		if _, isCall := ctx.Deadline(); err == nil || !isCall || since == nil || time.Since(*since) > electionTime || !pause(ctx, retryInterval) {
			return e, at, err
		}
	}
	return entry{}, 0, ErrSplit
}

func (b *bucket) get(ctx context.Context, k key) (entry, revision, error) {
	var stored jetstream.KeyValueEntry
	err := b.with(ctx, func(ctx context.Context, kv jetstream.KeyValue) (err error) {
		stored, err = kv.Get(ctx, string(k))
		return err
	})
	var e entry
	if err == nil {
		e, err = b.open(k, stored.Value())
	}
	switch {
	case errors.Is(err, jetstream.ErrKeyNotFound):
		return entry{}, 0, nil
	case err != nil:
		return entry{}, 0, fmt.Errorf("%w: %w", ErrStore, err)
	}
	return e, revision(stored.Revision()), nil
}

func (b *bucket) swap(ctx context.Context, k key, e entry, at revision) (revision, error) {
	value, err := b.seal(k, e)
	if err != nil {
		return 0, fmt.Errorf("%w: %w", ErrStore, err)
	}
	var stored uint64
	err = b.with(ctx, func(ctx context.Context, kv jetstream.KeyValue) (err error) {
		stored, err = kv.Update(ctx, string(k), value, uint64(at))
		return err
	})
	switch {
	case err == nil:
		return revision(stored), nil
	case errors.Is(err, jetstream.ErrKeyRevisionMismatch):
		return 0, errConflict
	case hasCode(err, codeStoreFailed) && strings.Contains(err.Error(), "maximum messages"):
		return 0, ErrFull
	}
	return 0, fmt.Errorf("%w: %w", ErrStore, err)
}

// Server errors that the client library has no name for.
const (
	codeNotClustered jetstream.ErrorCode = 10074
	codeStoreFailed  jetstream.ErrorCode = 10077
)

func hasCode(err error, code jetstream.ErrorCode) bool {
	refusal, ok := errors.AsType[*jetstream.APIError](err)
	return ok && refusal.ErrorCode == code
}
