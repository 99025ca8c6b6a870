// Package faultrun sends distinct creates from retrying clients while things
// break, then compares what the clients were told with what Bot Army holds.
// The seed fixes the faults' order and each create's script and reply; how they
// interleave is up to the machine.
package faultrun

import (
	"flag"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

var (
	creates = flag.Int("creates", 600, "distinct creates in the fault run")
	seed    = flag.Uint64("seed", 1, "seed of the fault run")
)

const (
	clients         = 24
	createsPerFault = 100
	callTimeout     = 500 * time.Millisecond
)

// Env is the bridge's settings for a run: a short timeout, and limits out of the way.
func Env() testbed.Env {
	return testbed.Env{"TIMEOUT": callTimeout.String(), "RATE_LIMIT": "100000", "WRITE_LIMIT": "100000", "MAX_CALLS": "256"}
}

// A Fault breaks something, and returns once it has been mended.
type Fault struct {
	Name string
	Do   func(*rand.Rand)
}

// A Target is a deployment to run against.
type Target struct {
	Addr   string // where clients connect
	Army   *standin.Army
	Faults []Fault
	// Replicas that cannot reach their bucket do not know of an earlier call's
	// task, so their `unavailable` speaks only for the call that gets it.
	Replicas bool
}

type run struct {
	Target
	url string

	mu       sync.Mutex
	created  map[string]time.Time // by title: when Bot Army first made it
	attempts map[string][]attempt
	tally    map[string]int
}

// Run fails the test on a duplicate task, a success without its task, or an
// `unavailable` with one.
func Run(t *testing.T, target Target) {
	link := testbed.StartProxy(t, target.Addr)
	r := &run{
		Target: target, url: "http://" + link.Addr,
		created: map[string]time.Time{}, attempts: map[string][]attempt{}, tally: map[string]int{},
	}
	r.Army.Intercept(standin.SubjectCreate, r.spoilReply)
	faults := append([]Fault{{"connections cut", func(*rand.Rand) { link.Cut(); link.Restore() }}}, target.Faults...)

	started := time.Now()
	titles := make(chan string, createsPerFault)
	var working sync.WaitGroup
	for range clients {
		working.Go(func() { r.client(t.Context(), titles) })
	}
	finish := sync.OnceFunc(func() { close(titles); working.Wait() })
	t.Cleanup(finish)

	// The queue is full when each fault begins, so that creates go on through it.
	random := randomFor("faults")
	var due []int
	for i := range *creates {
		titles <- fmt.Sprintf("Task %d of run %d", i, *seed)
		if (i+1)%createsPerFault != 0 || i < createsPerFault {
			continue
		}
		if len(due) == 0 {
			due = random.Perm(len(faults))
		}
		fault := faults[due[0]]
		due = due[1:]
		r.count("fault: " + fault.Name)
		fault.Do(random)
	}
	finish()
	t.Logf("seed %d: %d creates in %v", *seed, *creates, time.Since(started).Round(time.Second))
	r.judge(t)
}

func randomFor(purpose string) *rand.Rand {
	hash := fnv.New64()
	hash.Write([]byte(purpose))
	return rand.New(rand.NewPCG(*seed, hash.Sum64()))
}

func (r *run) count(what string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.tally[what]++
}

// spoilReply runs once the task exists, which is when a lost reply does harm.
func (r *run) spoilReply(request *nats.Msg, reply []byte) {
	var task struct {
		Title string `json:"title"`
	}
	_ = json.Unmarshal(request.Data, &task) // the army has read the same bytes
	r.mu.Lock()
	if r.created[task.Title].IsZero() {
		r.created[task.Title] = time.Now()
	}
	r.mu.Unlock()

	random := randomFor("reply to " + task.Title)
	switch chance := random.IntN(100); {
	case chance < 2:
		r.count("reply: dropped")
	case chance < 7:
		r.count("reply: delayed")
		standin.Delay(time.Duration(random.Int64N(int64(2*callTimeout))))(request, reply)
	case chance < 10:
		r.count("reply: garbled")
		garbled := []string{
			"", string(reply[:random.IntN(len(reply))]), `{"ok":true,"data":{}}`, `{"ok":true,"data":{"task_id":"unknown"}}`,
			`{"ok":false,"error":":timeout","code":"upstream_error"}`,
		}
		standin.Replace(garbled[random.IntN(len(garbled))])(request, reply)
	default:
		standin.Deliver(request, reply)
	}
}
