// Package standin is a small Bot Army for the demo and the tests: tasks in
// memory, dice, a few documents and a chat. It has the real one's reply shapes
// and faults, since a test against a kinder one would prove nothing.
// The binary that faces the internet does not link it.
package standin

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// Bot Army's subjects. They are spelled here apart from the bridge's own list,
// so that a mistake in either fails a test.
const (
	SubjectChat      = "bridge.chat"
	SubjectJobStatus = "bridge.job.status"
	SubjectList      = "bridge.task.list"
	SubjectSearch    = "bridge.task.search"
	SubjectCreate    = "bridge.task.create"
	SubjectComplete  = "bridge.task.complete"
	SubjectDocs      = "bridge.internal_docs.query"
	SubjectRoll      = "bridge.random.roll"
)

// queueLength is how many requests can wait before more are lost.
const queueLength = 1 << 16

// Options shape an Army. The zero value has no tasks and answers at once.
type Options struct {
	// Tasks exist from the start, oldest first. A title is enough. All are in the
	// task bot's memory, whatever their status, until RestartTaskBot.
	Tasks []Task
	// Queue is the queue group to answer in, or "" for none.
	Queue string
	// Absent lists subjects on which nobody listens.
	Absent []string
	// Documents are found beside the built-in ones.
	Documents []Document
	// ChatTime is how long a job takes.
	ChatTime time.Duration
	// Conditions hold until Set replaces them.
	Conditions Conditions
}

// An Army answers on Bot Army's subjects. It handles one request at a time, in
// order of arrival across all subjects, whether or not the sender still waits.
type Army struct {
	conn          *nats.Conn
	subscriptions []*nats.Subscription
	responders    map[string]responder
	documents     []Document
	sweepStarted  chan struct{}
	stop          context.CancelFunc

	mu           sync.Mutex
	conditions   Conditions
	tasks        *taskStore
	sweeps       []sweep
	sweepsHeld   bool
	chat         *chatBot
	breakers     map[string]breaker
	handled      map[string]int
	traffic      map[string]Traffic
	interceptors map[string]Interceptor
}

// Start returns once the broker routes requests to the army.
func Start(conn *nats.Conn, options Options) (*Army, error) {
	ctx, stop := context.WithCancel(context.Background())
	a := &Army{
		conn:         conn,
		stop:         stop,
		documents:    slices.Concat(library, options.Documents),
		sweepStarted: make(chan struct{}, 1),
		conditions:   options.Conditions,
		tasks:        newTaskStore(options.Tasks),
		breakers:     map[string]breaker{},
		handled:      map[string]int{},
		traffic:      map[string]Traffic{},
		interceptors: map[string]Interceptor{},
	}
	a.chat = newChatBot(a.tasks, options.ChatTime, &a.conditions)
	a.responders = map[string]responder{
		SubjectChat:      decoded(a.chat.ask),
		SubjectJobStatus: decoded(a.chat.status),
		SubjectList:      decoded(a.list),
		SubjectSearch:    decoded(a.search),
		SubjectCreate:    decoded(a.create),
		SubjectComplete:  decoded(a.complete),
		SubjectDocs:      decoded(a.queryDocs),
		SubjectRoll:      decoded(roll),
	}
	requests := make(chan *nats.Msg, queueLength)
	if err := a.listen(options, requests); err != nil {
		a.Stop()
		return nil, err
	}
	closed := conn.StatusChanged(nats.CLOSED)
	go func() {
		select {
		case <-closed:
			stop()
		case <-ctx.Done():
		}
	}()
	go a.run(ctx, requests)
	go a.runSweeps(ctx)
	return a, nil
}

func (a *Army) listen(options Options, requests chan *nats.Msg) error {
	for subject := range a.responders {
		if slices.Contains(options.Absent, subject) {
			continue
		}
		subscription, err := a.conn.ChanQueueSubscribe(subject, options.Queue, requests)
		if err != nil {
			return fmt.Errorf("listen on %s: %w", subject, err)
		}
		a.subscriptions = append(a.subscriptions, subscription)
	}
	if err := a.conn.Flush(); err != nil {
		return fmt.Errorf("listen: %w", err)
	}
	return nil
}

// Stop leaves Bot Army's subjects without a responder. The connection stays open.
func (a *Army) Stop() {
	a.stop()
	for _, subscription := range a.subscriptions {
		_ = subscription.Unsubscribe() // fails only when it has already ended
	}
	if a.conn.IsConnected() {
		_ = a.conn.Flush()
	}
}

func (a *Army) run(ctx context.Context, requests <-chan *nats.Msg) {
	for ctx.Err() == nil {
		select {
		case request := <-requests:
			a.serve(ctx, request)
		case <-ctx.Done():
		}
	}
}

func (a *Army) serve(ctx context.Context, request *nats.Msg) {
	a.mu.Lock()
	latency := a.conditions.latency(request.Subject, len(a.tasks.listed))
	a.mu.Unlock()
	if !sleep(ctx, latency) {
		return
	}

	a.mu.Lock()
	answer := a.responders[request.Subject](request.Data)
	a.handled[request.Subject]++
	a.traffic[request.Subject] = a.traffic[request.Subject].plus(answer.traffic())
	send := a.interceptors[request.Subject]
	a.mu.Unlock()

	if send == nil {
		send = Deliver
	}
	if !sleep(ctx, answer.wait) {
		return
	}
	send(request, answer.body)
	if answer.second != nil {
		send(request, answer.second)
	}
}

// sleep reports whether the army still runs afterwards.
func sleep(ctx context.Context, d time.Duration) bool {
	if d > 0 {
		select {
		case <-time.After(d):
		case <-ctx.Done():
		}
	}
	return ctx.Err() == nil
}
