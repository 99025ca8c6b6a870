package tools

import (
	"context"
	"crypto/sha256"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"
)

const (
	jobLifetime   = 15 * time.Minute // Bot Army abandons a job after this
	jobsPerCaller = 256
	longestJobID  = 256
)

// jobs remembers each caller's questions until their answers are delivered. A
// caller can poll only a job that its own question started.
type jobs struct {
	mu       sync.Mutex
	byCaller map[string]*simplelru.LRU[questionHash, *job]
}

type questionHash [sha256.Size]byte

// A job is one question on its way to an answer.
type job struct {
	caller   string
	question questionHash
	asked    time.Time

	started chan struct{} // closed once one of the fields below is set
	id      string
	text    string // from a deployment that answers at once
	failed  *failure
}

func newJobs() *jobs { return &jobs{byCaller: map[string]*simplelru.LRU[questionHash, *job]{}} }

// find returns the question's job. Whoever is told that it is new must start it.
func (js *jobs) find(caller, question string) (j *job, isNew bool) {
	hash := sha256.Sum256([]byte(question))
	js.mu.Lock()
	defer js.mu.Unlock()
	known := js.byCaller[caller]
	if known == nil {
		known, _ = simplelru.NewLRU[questionHash, *job](jobsPerCaller, nil) // fails only for a size below one
		js.byCaller[caller] = known
	}
	if j, found := known.Get(hash); found && time.Since(j.asked) < jobLifetime {
		return j, false
	}
	j = &job{caller: caller, question: hash, asked: time.Now(), started: make(chan struct{})}
	known.Add(hash, j)
	return j, true
}

func (js *jobs) forget(j *job) {
	js.mu.Lock()
	defer js.mu.Unlock()
	if current, _ := js.byCaller[j.caller].Peek(j.question); current == j {
		js.byCaller[j.caller].Remove(j.question)
	}
}

// awaitStart reports false when ctx ends before the job has started.
func (j *job) awaitStart(ctx context.Context) bool {
	select {
	case <-j.started:
	case <-ctx.Done():
	}
	select {
	case <-j.started:
		return true
	default:
		return false
	}
}
