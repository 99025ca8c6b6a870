package tools

import (
	"context"
	"crypto/sha256"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"aipibridge/internal/botarmy"
	"aipibridge/internal/outcome"
	"aipibridge/internal/tools/words"
)

const (
	mostJobs      = 4096
	jobsPerCaller = 256

	// An answer to an earlier call says its age from here on.
	notableAge = 30 * time.Second
)

// jobs remembers each caller's questions until their answers are delivered, or Bot Army
// would have abandoned them. A caller can poll only a job that its own question started.
type jobs struct {
	mu  sync.Mutex
	all *simplelru.LRU[jobKey, *job]
}

type jobKey struct {
	caller   string
	question [sha256.Size]byte
}

// A job is one question on its way to an answer.
type job struct {
	key      jobKey
	asked    time.Time
	delivery atomic.Pointer[outcome.Delivery] // of the last call's response; nil while a call runs

	replied chan struct{} // closed once the fields below are set
	first   botarmy.Job
	failed  *outcome.Failure
}

func newJobs() *jobs {
	all, _ := simplelru.NewLRU[jobKey, *job](mostJobs, nil) // fails only for a size below one
	return &jobs{all: all}
}

// join returns a question's job. Whoever gets a new one must start it.
func (js *jobs) join(caller, question string) (j *job, isNew bool) {
	key := jobKey{caller, sha256.Sum256([]byte(words.Normalize(question)))}
	js.mu.Lock()
	defer js.mu.Unlock()
	j, found := js.all.Get(key)
	if found && time.Since(j.asked) < botarmy.JobLifetime {
		return j, false
	}
	// A caller displaces its own oldest job before anybody else's.
	if own := js.keysOf(caller); len(own) >= jobsPerCaller {
		js.all.Remove(own[0])
	}
	// Round leaves only the wall clock, which goes on while the machine sleeps.
	j = &job{key: key, asked: time.Now().Round(0), replied: make(chan struct{})}
	js.all.Add(key, j)
	return j, true
}

func (js *jobs) keysOf(caller string) []jobKey {
	return slices.DeleteFunc(js.all.Keys(), func(key jobKey) bool { return key.caller != caller })
}

func (js *jobs) forget(j *job) {
	js.mu.Lock()
	defer js.mu.Unlock()
	if current, _ := js.all.Peek(j.key); current == j {
		js.all.Remove(j.key)
	}
}

// noteWrite forgets the jobs that a caller abandoned, whose answers its write has outdated.
func (js *jobs) noteWrite(caller string) {
	js.mu.Lock()
	defer js.mu.Unlock()
	for _, key := range js.keysOf(caller) {
		if j, _ := js.all.Peek(key); j.delivery.Load().Missed() {
			js.all.Remove(key)
		}
	}
}

// followJob sends a question, unless the caller has a job for it already, and passes
// the job's result to read. The first reply is awaited however long this call lasts.
func (c *call) followJob(ctx context.Context, question string, send func(*botarmy.Requester) (botarmy.Job, *outcome.Failure), read func(result []byte) *outcome.Failure) *outcome.Failure {
	if ctx.Err() != nil {
		return &outcome.Failure{Outcome: outcome.Unavailable, Detail: "the call ended before the question was sent", Certain: true}
	}
	jobs := c.box.jobs
	j, isNew := jobs.join(c.Grant.Name, c.Tool.Name+" "+question)
	if isNew {
		sender := call{Call: Call{Tool: c.Tool}, box: c.box, army: c.army} // it must not keep the request in memory
		go sender.startJob(j, send)
	}
	if last := j.delivery.Swap(nil); last != nil {
		last.Wait() // which may end the job
		return c.followJob(ctx, question, send, read)
	}
	delivery := c.newDelivery()
	defer j.delivery.Store(delivery)

	began := time.Now()
	select {
	case <-j.replied:
		c.army.Waited += time.Since(began)
	case <-ctx.Done():
		c.army.Waited += time.Since(began)
		return botarmy.StillWorking()
	}
	if j.failed != nil {
		return j.failed
	}
	result, failed := c.army.Await(ctx, j.first, c.Progress)
	if failed != nil {
		if failed.Outcome == outcome.NotFound || failed.Outcome == outcome.Rejected {
			jobs.forget(j)
		}
		if failed.Outcome == outcome.NotFound && !isNew { // Bot Army has lost the job of an earlier call
			return c.followJob(ctx, question, send, read)
		}
		return failed
	}
	if failed := read(result); failed != nil {
		c.failJob(j, failed)
		return failed
	}
	delivery.OnWritten = func() { jobs.forget(j) }
	if age := time.Since(j.asked); !isNew && age >= notableAge {
		c.warn("This answers the question as it was asked %v ago.", age.Round(time.Second))
	}
	return nil
}

func (c *call) startJob(j *job, send func(*botarmy.Requester) (botarmy.Job, *outcome.Failure)) {
	defer close(j.replied)
	defer func() {
		if cause := recover(); cause != nil {
			j.failed = c.panicked(cause)
		}
		if j.failed != nil {
			c.failJob(j, j.failed)
		}
	}()
	j.first, j.failed = send(&c.army)
}

// failJob forgets a job, unless it timed out and sending it again could repeat what it did.
func (c *call) failJob(j *job, failed *outcome.Failure) {
	if c.Tool.Hints.Idempotent || failed.Outcome != outcome.Timeout {
		c.box.jobs.forget(j)
	}
}
