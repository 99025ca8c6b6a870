package standin

import (
	"sync"
	"time"

	"github.com/nats-io/nats.go"
)

// An Interceptor is given a request whose work is done and the true reply, and
// decides what the requester hears. While it blocks, every other request waits.
type Interceptor func(request *nats.Msg, reply []byte)

// Intercept hands a subject's replies to fn from now on; nil ends that.
func (a *Army) Intercept(subject string, fn Interceptor) {
	a.mu.Lock()
	defer a.mu.Unlock()
	a.interceptors[subject] = fn
}

// Deliver sends the reply as it is.
func Deliver(request *nats.Msg, reply []byte) {
	_ = request.Respond(reply) // as in Bot Army, a reply that cannot be sent is lost
}

// Drop loses the reply.
func Drop(*nats.Msg, []byte) {}

// Delay sends the reply late, without holding up the next request.
func Delay(d time.Duration) Interceptor {
	return func(request *nats.Msg, reply []byte) {
		time.AfterFunc(d, func() { Deliver(request, reply) })
	}
}

// Replace sends this body in place of the reply.
func Replace(body string) Interceptor {
	return func(request *nats.Msg, _ []byte) { Deliver(request, []byte(body)) }
}

// Hold keeps back a subject's replies, whose work is done, until release is
// called. That sends them in order and ends the hold; a second call does nothing.
func (a *Army) Hold(subject string) (release func()) {
	var (
		mu       sync.Mutex
		held     []func()
		released bool
	)
	a.Intercept(subject, func(request *nats.Msg, reply []byte) {
		mu.Lock()
		defer mu.Unlock()
		if released {
			Deliver(request, reply)
			return
		}
		held = append(held, func() { Deliver(request, reply) })
	})
	return sync.OnceFunc(func() {
		mu.Lock()
		defer mu.Unlock()
		released = true
		for _, send := range held {
			send()
		}
	})
}
