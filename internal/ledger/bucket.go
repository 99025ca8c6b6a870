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

	"aipibridge/internal/natsclient"
	"aipibridge/internal/outcome"
)

const (
	bucketName = "aipi-bridge-ledger"
	streamName = "KV_" + bucketName

	requestTimeout = 1500 * time.Millisecond
	openTimeout    = 10 * time.Second
	retryInterval  = 250 * time.Millisecond
	electionTime   = 12 * time.Second // a cluster replaces a leader that has died in 4 to 9
	maxValueBytes  = 8 << 10
	clusterCopies  = 3

	// bucketCapacity bounds the entries. The broker keeps each for the longest life of a write,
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

// A Bucket is the JetStream key-value bucket in which replicas claim their writes.
type Bucket struct {
	sealer
	conn   func() *nats.Conn
	report func(error)
	maxAge time.Duration

	bound      atomic.Pointer[binding]
	answeredAt atomic.Pointer[time.Time]
	splitUntil atomic.Pointer[time.Time]
}

// A binding is the bucket as reached through one connection.
type binding struct {
	conn *nats.Conn
	kv   jetstream.KeyValue
}

// OpenBucket finds or makes the bucket. conn returns the present connection, or nil.
// report is told every few seconds why the bucket takes no writes, or nil if it does.
func OpenBucket(ctx context.Context, conn func() *nats.Conn, secret string, window time.Duration, report func(error)) (*Bucket, error) {
	aead, naming := natsclient.DeriveCipher(secret, "aipi-bridge ledger v1", 32)
	b := &Bucket{sealer: sealer{naming, aead}, conn: conn, report: report, maxAge: longestLife(window)}
	b.splitUntil.Store(new(time.Time))

	// A broker that starts together with the bridge needs a moment to elect its leaders.
	ctx, cancel := context.WithTimeout(ctx, openTimeout)
	defer cancel()
	for {
		err := b.request(ctx, func(context.Context, jetstream.KeyValue) error { return nil })
		if err == nil {
			return b, nil
		}
		if b.lacksJetStream(err) {
			return nil, errors.New("replicas keep their ledger in JetStream, which this broker or account does not have: " +
				"enable it (nats-server -js), or unset CLUSTER_SECRET to run one bridge alone")
		}
		if !natsclient.Sleep(ctx, retryInterval) {
			return nil, fmt.Errorf("the JetStream bucket %s cannot be opened (%w): check that NATS is up, that a cluster has three JetStream nodes, "+
				"and that the bridge may publish to %s", bucketName, err, strings.Join(BucketSubjects(), ", "))
		}
	}
}

func (b *Bucket) lacksJetStream(err error) bool {
	if errors.Is(err, jetstream.ErrJetStreamNotEnabled) || errors.Is(err, jetstream.ErrJetStreamNotEnabledForAccount) {
		return true
	}
	// A server without JetStream may still reach one that has it; then somebody answers.
	unanswered := errors.Is(err, nats.ErrNoResponders) || errors.Is(err, context.DeadlineExceeded)
	conn := b.conn()
	if !unanswered || conn == nil || !conn.IsConnected() {
		return false
	}
	enabled, _ := conn.ConnectedServerJetStream()
	return !enabled
}

func (b *Bucket) request(ctx context.Context, send func(context.Context, jetstream.KeyValue) error) error {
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
	err := send(ctx, bound.kv)
	if err == nil {
		b.answeredAt.Store(new(time.Now()))
	}
	// A put finds nobody, and a get no stream, when the broker has lost its storage.
	// The next request then makes the bucket again.
	if hasCode(err, jetstream.JSErrCodeStreamNotFound) || errors.Is(err, jetstream.ErrNoStreamResponse) {
		b.bound.Store(nil)
	}
	return err
}

func (b *Bucket) bind(ctx context.Context, conn *nats.Conn) (jetstream.KeyValue, error) {
	js, err := jetstream.New(conn)
	if err != nil {
		return nil, err
	}
	stream, err := js.Stream(ctx, streamName)
	if errors.Is(err, jetstream.ErrStreamNotFound) {
		stream, err = js.CreateStream(ctx, b.config(clusterCopies))
	}
	if hasCode(err, codeNotClustered) {
		stream, err = js.CreateStream(ctx, b.config(1))
	}
	if err != nil {
		return nil, err
	}
	// The bucket only grows, since replicas differ in their windows while that setting is being changed.
	config := stream.CachedInfo().Config
	if config.MaxAge < b.maxAge || config.MaxMsgs < bucketCapacity {
		config.MaxAge = max(config.MaxAge, b.maxAge)
		config.MaxMsgs = max(config.MaxMsgs, bucketCapacity)
		if _, err := js.UpdateStream(ctx, config); err != nil {
			return nil, err
		}
	}
	return js.KeyValue(ctx, bucketName)
}

// config is a key-value bucket's stream, written out for two things that
// CreateKeyValue cannot say: a bound on the entries, and no direct gets, which a
// follower may answer from a stale copy.
func (b *Bucket) config(copies int) jetstream.StreamConfig {
	return jetstream.StreamConfig{
		Name:              streamName,
		Description:       "Recent writes of the AIPI bridge, encrypted",
		Subjects:          []string{"$KV." + bucketName + ".>"},
		Storage:           jetstream.FileStorage,
		Replicas:          copies,
		MaxAge:            b.maxAge,
		MaxMsgsPerSubject: 1,
		MaxMsgs:           bucketCapacity,
		MaxMsgSize:        maxValueBytes,
		Discard:           jetstream.DiscardNew,
		DenyDelete:        true,
		DenyPurge:         true,
	}
}

// read is get for a call. It waits out what may be an election, and refuses while the
// ledger is split, since what is absent here may be in the other bucket.
func (b *Bucket) read(ctx context.Context, key string) (record, uint64, *outcome.Failure) {
	for !b.split() {
		r, revision, err := b.get(ctx, key)
		if err == nil {
			return r, revision, nil
		}
		hopeless := errors.Is(err, errForeignValue) || time.Since(*b.answeredAt.Load()) > electionTime
		if hopeless || !natsclient.Sleep(ctx, retryInterval) {
			return record{}, 0, errBucket
		}
	}
	return record{}, 0, errSplit
}

// get returns the zero record and revision for a key that has no value.
func (b *Bucket) get(ctx context.Context, key string) (r record, revision uint64, err error) {
	err = b.request(ctx, func(ctx context.Context, kv jetstream.KeyValue) error {
		stored, err := kv.Get(ctx, key)
		if errors.Is(err, jetstream.ErrKeyNotFound) {
			return nil
		}
		if err != nil {
			return err
		}
		v, err := b.open(key, stored.Value())
		r = v.record
		revision = stored.Revision()
		return err
	})
	return r, revision, err
}

// After any other error of put's, it is not known whether the record was stored.
var (
	errChanged = jetstream.ErrKeyRevisionMismatch
	errNoRoom  = errors.New(errFull.Detail)
)

// put stores a record if the key is still at that revision.
func (b *Bucket) put(ctx context.Context, key string, r record, revision uint64) error {
	err := b.request(ctx, func(ctx context.Context, kv jetstream.KeyValue) error {
		_, err := kv.Update(ctx, key, b.seal(key, value{record: r}), revision)
		return err
	})
	if hasCode(err, codeStoreFailed) && strings.Contains(err.Error(), "maximum messages") {
		return errNoRoom
	}
	return err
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
