package tools

import (
	"crypto/sha256"
	"sync"
	"time"

	"github.com/hashicorp/golang-lru/v2/simplelru"

	"aipibridge/internal/outcome"
	"aipibridge/internal/words"
)

const (
	jobLifetime = 15 * time.Minute // Bot Army abandons a job after this
	retryTime   = 2 * time.Minute  // a caller that hung up and asks again sooner is retrying

	mostJobs      = 4096
	jobsPerCaller = 256
)

// jobs remembers each caller's questions until their answers are delivered. A
// caller can poll only a job that its own question started.
type jobs struct {
	mu      sync.Mutex
	all     *simplelru.LRU[jobKey, *job]
	counts  map[string]int       // by caller
	written map[string]time.Time // each caller's last write
}

type jobKey struct {
	caller   string
	question [sha256.Size]byte
}

// A job is one question on its way to an answer.
type job struct {
	key   jobKey
	asked time.Time

	// Guarded by jobs.mu.
	waiting  int       // calls
	left     time.Time // when the last of them ended
	expected bool      // its caller was told to ask again

	started chan struct{} // closed once one of the fields below is set
	id      string
	text    string // from a deployment that answers at once
	failed  *outcome.Failure
}

func (j *job) hasStarted() bool {
	select {
	case <-j.started:
		return true
	default:
		return false
	}
}

// A jobMatch says how a question relates to the job that it was given.
type jobMatch int

const (
	newJob       jobMatch = iota // whoever gets it must start it
	awaitedJob                   // its caller has been waiting for this answer
	abandonedJob                 // its caller left and has moved on, so a finished answer is stale
)

func newJobs() *jobs {
	js := &jobs{counts: map[string]int{}, written: map[string]time.Time{}}
	js.all, _ = simplelru.NewLRU(mostJobs, func(key jobKey, _ *job) { js.counts[key.caller]-- }) // fails only for a size below one
	return js
}

// wallClock goes on while the machine sleeps, unlike the monotonic clock.
func wallClock() time.Time { return time.Now().Round(0) }

// join returns the question's job. The call must leave it again.
func (js *jobs) join(caller, question string) (*job, jobMatch) {
	key, now := jobKey{caller, sha256.Sum256([]byte(words.Normalize(question)))}, wallClock()
	js.mu.Lock()
	defer js.mu.Unlock()
	j, found := js.all.Get(key)
	if !found || now.Sub(j.asked) >= jobLifetime || j.hasStarted() && j.failed != nil && now.Sub(j.asked) >= retryTime {
		j = &job{key: key, asked: now, waiting: 1, started: make(chan struct{})}
		js.add(j)
		return j, newJob
	}
	if j.waiting++; j.waiting == 1 && !j.expected && (now.Sub(j.left) >= retryTime || js.written[caller].After(j.left)) {
		return j, abandonedJob
	}
	return j, awaitedJob
}

// add displaces the caller's own oldest job before anybody else's.
func (js *jobs) add(j *job) {
	if js.all.Remove(j.key); js.counts[j.key.caller] >= jobsPerCaller {
		for _, key := range js.all.Keys() {
			if key.caller == j.key.caller {
				js.all.Remove(key)
				break
			}
		}
	}
	js.counts[j.key.caller]++
	js.all.Add(j.key, j)
}

func (js *jobs) leave(j *job) {
	js.mu.Lock()
	defer js.mu.Unlock()
	j.waiting, j.left = j.waiting-1, wallClock()
}

func (js *jobs) expectReturn(j *job) {
	js.mu.Lock()
	defer js.mu.Unlock()
	j.expected = true
}

func (js *jobs) forget(j *job) {
	js.mu.Lock()
	defer js.mu.Unlock()
	if current, _ := js.all.Peek(j.key); current == j {
		js.all.Remove(j.key)
	}
}

// noteWrite records that a caller has changed the tasks, which outdates the answers that it left behind.
func (js *jobs) noteWrite(caller string) {
	js.mu.Lock()
	defer js.mu.Unlock()
	js.written[caller] = wallClock()
}
