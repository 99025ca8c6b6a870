// Package backend is the far side of a benchmark: a broker, and a responder that
// does no work, so that what is measured is the server in between.
package backend

import (
	"context"
	"errors"
	"sync/atomic"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"

	"aipibridge/internal/standin"
)

// A Responder has its own broker on loopback, with JetStream.
type Responder struct {
	broker   *server.Server
	conn     *nats.Conn
	replies  atomic.Pointer[map[string]reply]
	requests atomic.Int64
}

// Start keeps JetStream's files in dir.
func Start(dir string) (*Responder, error) {
	broker, err := standin.StartBroker(func(o *server.Options) { o.JetStream, o.StoreDir = true, dir })
	if err != nil {
		return nil, err
	}
	r := &Responder{broker: broker}
	r.Expect(&Job{})
	if err := r.subscribe(); err != nil {
		r.Stop()
		return nil, err
	}
	return r, nil
}

func (r *Responder) subscribe() (err error) {
	if r.conn, err = nats.Connect(r.URL()); err != nil {
		return err
	}
	if _, err = r.conn.Subscribe("bridge.>", r.respond); err != nil {
		return err
	}
	return r.conn.Flush()
}

func (r *Responder) respond(request *nats.Msg) {
	r.requests.Add(1)
	answer := []byte(`{"ok":false,"error":"the benchmark did not expect this subject"}`)
	if reply := (*r.replies.Load())[request.Subject]; reply != nil {
		answer = reply(request.Data)
	}
	_ = request.Respond(answer) // a lost reply fails the call that waits for it
}

// Expect makes the responder answer this job's requests, and no others.
func (r *Responder) Expect(job *Job) { r.replies.Store(&job.replies) }

// DeleteStreams deletes what replicas have stored, so that the next ones start with an empty ledger.
func (r *Responder) DeleteStreams(ctx context.Context) error {
	js, err := jetstream.New(r.conn)
	if err != nil {
		return err
	}
	streams := js.StreamNames(ctx)
	for name := range streams.Name() {
		err = errors.Join(err, js.DeleteStream(ctx, name))
	}
	return errors.Join(err, streams.Err())
}

// Requests counts what has reached the responder.
func (r *Responder) Requests() int64 { return r.requests.Load() }

// URL is the broker's address.
func (r *Responder) URL() string { return r.broker.ClientURL() }

// Stop ends the responder and the broker.
func (r *Responder) Stop() {
	r.conn.Close()
	r.broker.Shutdown()
	r.broker.WaitForShutdown()
}
