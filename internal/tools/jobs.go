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

// join returns a question's job. Whoever gets a new one must start it, so a call that has ended gets nil instead.
func (js *jobs) join(ctx context.Context, caller, question string) (j *job, isNew bool) {
	key := jobKey{caller, sha256.Sum256([]byte(words.Normalize(question)))}
	js.mu.Lock()
	defer js.mu.Unlock()
	j, found := js.all.Get(key)
	if found && time.Since(j.asked) < botarmy.JobLifetime {
		return j, false
	}
	if ctx.Err() != nil {
		return nil, false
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
