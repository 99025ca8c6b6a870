// Package army is the far side of a benchmark: a broker, and a responder that
// does no work, so that what is measured is the server in between.
package army

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"
	"github.com/nats-io/nats.go/jetstream"
)

// An Army is a broker on loopback, with JetStream, and its responder.
type Army struct {
	broker   *server.Server
	conn     *nats.Conn
	replies  atomic.Pointer[map[string]reply]
	requests atomic.Int64
}

// Start keeps JetStream's files in dir.
func Start(dir string) (*Army, error) {
	broker, err := server.NewServer(&server.Options{
		Host: "127.0.0.1", Port: server.RANDOM_PORT, NoLog: true, NoSigs: true, JetStream: true, StoreDir: dir,
	})
	if err != nil {
		return nil, err
	}
	a := &Army{broker: broker}
	a.Expect()
	broker.Start()
	if err := a.subscribe(); err != nil {
		a.Stop()
		return nil, err
	}
	return a, nil
}

func (a *Army) subscribe() (err error) {
	if !a.broker.ReadyForConnections(30 * time.Second) {
		return errors.New("the broker did not start")
	}
	if a.conn, err = nats.Connect(a.URL()); err != nil {
		return err
	}
	if _, err = a.conn.Subscribe("bridge.>", a.respond); err != nil {
		return err
	}
	return a.conn.Flush()
}

func (a *Army) respond(request *nats.Msg) {
	a.requests.Add(1)
	answer := []byte(`{"ok":false,"error":"the benchmark did not expect this subject"}`)
	if reply := (*a.replies.Load())[request.Subject]; reply != nil {
		answer = reply(request.Data)
	}
	_ = request.Respond(answer) // a lost reply fails the call that waits for it
}

// Expect makes the responder answer these jobs, and no others.
func (a *Army) Expect(jobs ...*Job) {
	replies := map[string]reply{}
	for _, job := range jobs {
		replies[job.subject] = job.reply
	}
	a.replies.Store(&replies)
}

// Forget deletes what replicas have stored, so that the next ones start with an empty ledger.
func (a *Army) Forget(ctx context.Context) error {
	js, err := jetstream.New(a.conn)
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
func (a *Army) Requests() int64 { return a.requests.Load() }

// URL is the broker's address.
func (a *Army) URL() string { return a.broker.ClientURL() }

// Stop ends the responder and the broker.
func (a *Army) Stop() {
	a.conn.Close()
	a.broker.Shutdown()
	a.broker.WaitForShutdown()
}
