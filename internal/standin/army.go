// Package standin is a small Bot Army that works, for the demo and the tests:
// tasks in memory, dice, a few documents and a chat, in the real reply shapes.
// The binary that faces the internet does not link it.
package standin

import (
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/go-json-experiment/json"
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

// Options shape an Army. The zero value has no tasks and answers at once.
type Options struct {
	// Tasks exist from the start, oldest first. A title is enough.
	Tasks []Task
	// Queue is the queue group to answer in, or "" for none.
	Queue string
	// Absent lists subjects on which nobody listens.
	Absent []string
	// ChatTime is how long a chat job takes.
	ChatTime time.Duration
}

// An Army answers on Bot Army's subjects, one request at a time.
type Army struct {
	conn          *nats.Conn
	subscriptions []*nats.Subscription

	mu           sync.Mutex
	tasks        *taskStore
	chat         *chatBot
	handled      map[string]int
	interceptors map[string]Interceptor
}

// Start returns once the broker routes requests to the army.
func Start(conn *nats.Conn, options Options) (*Army, error) {
	tasks := newTaskStore(options.Tasks)
	a := &Army{
		conn:         conn,
		tasks:        tasks,
		chat:         newChatBot(tasks, options.ChatTime),
		handled:      map[string]int{},
		interceptors: map[string]Interceptor{},
	}
	for subject, work := range map[string]responder{
		SubjectChat:      decoded(a.chat.ask),
		SubjectJobStatus: decoded(a.chat.status),
		SubjectList:      decoded(tasks.list),
		SubjectSearch:    decoded(tasks.search),
		SubjectCreate:    decoded(tasks.create),
		SubjectComplete:  decoded(tasks.complete),
		SubjectDocs:      decoded(queryDocs),
		SubjectRoll:      decoded(roll),
	} {
		if slices.Contains(options.Absent, subject) {
			continue
		}
		subscription, err := conn.QueueSubscribe(subject, options.Queue, func(request *nats.Msg) { a.serve(request, work) })
		if err != nil {
			a.Stop()
			return nil, fmt.Errorf("listen on %s: %w", subject, err)
		}
		a.subscriptions = append(a.subscriptions, subscription)
	}
	if err := conn.Flush(); err != nil {
		a.Stop()
		return nil, fmt.Errorf("listen: %w", err)
	}
	return a, nil
}

// Stop leaves Bot Army's subjects without a responder. The connection stays open.
func (a *Army) Stop() {
	for _, subscription := range a.subscriptions {
		_ = subscription.Unsubscribe() // fails only when it has already ended
	}
	if a.conn.IsConnected() {
		_ = a.conn.Flush()
	}
}

// Tasks returns every task, completed ones included, oldest first.
func (a *Army) Tasks() []Task {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.tasks.snapshot()
}

// Handled counts the requests on a subject whose work is done, answered or not.
func (a *Army) Handled(subject string) int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return a.handled[subject]
}

// Intercept hands a subject's replies to fn from now on; nil ends that.
func (a *Army) Intercept(subject string, fn Interceptor) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.interceptors[subject] = fn
}

func (a *Army) serve(request *nats.Msg, work responder) {
	a.mu.Lock()
	reply, err := json.Marshal(work(request.Data))
	a.handled[request.Subject]++
	send := a.interceptors[request.Subject]
	a.mu.Unlock()

	if err != nil {
		reply = []byte(`{"ok":false,"error":":encode_error","code":"upstream_error"}`)
	}
	if send == nil {
		send = Deliver
	}
	send(request, reply)
}
