// Package faultrun sends creates and completes from retrying clients while things
// break, then compares what the clients were told with what Bot Army holds.
// The seed fixes the faults' order and each write's script and reply; how they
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

	"github.com/google/uuid"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

var (
	creates = flag.Int("creates", quickCreates, "distinct creates in the fault run, beside a tenth as many completes")
	seed    = flag.Uint64("seed", 1, "seed of the fault run")
)

const (
	quickCreates    = 500 // enough for every fault to have a turn
	clients         = 24
	createsPerFault = 100
	mostUnknown     = 10 // writes that happened, of which no client was told so

	// DefaultTimeout is the bridge's own, which outlasts most of a broker's restarts and elections.
	DefaultTimeout = Timeout(8 * time.Second)
)

// A Timeout is the bridge's TIMEOUT. A run's other times follow from it.
type Timeout time.Duration

// QuickTimeout shortens a run of the default size, which mostly waits for the window to pass.
func QuickTimeout() Timeout {
	if *creates > quickCreates {
		return DefaultTimeout
	}
	return Timeout(1500 * time.Millisecond)
}

// patience is how long a client waits for an answer.
func (t Timeout) patience() time.Duration { return time.Duration(t) * 3 / 2 }

func (t Timeout) window() time.Duration { return 4 * t.patience() }

// waitsForSweeps is false for calls that are shorter than the pause which lets sweeps pass.
func (t Timeout) waitsForSweeps() bool { return t >= DefaultTimeout }

// Env is the bridge's settings for a run: a short window, and limits out of the way.
func (t Timeout) Env() testbed.Env {
	return testbed.Env{
		"TIMEOUT": time.Duration(t).String(), "WRITE_WINDOW": t.window().String(),
		"RATE_LIMIT": "100000", "WRITE_LIMIT": "100000", "MAX_CALLS": "256",
	}
}

// A Fault breaks something, and returns once it has been mended.
type Fault struct {
	Name string
	Do   func(*rand.Rand)
}

// A Target is a deployment to run against.
type Target struct {
	Timeout
	Addr   string // where clients connect
	Army   *standin.Army
	Faults []Fault
}

// A write is one thing that a person asked for: to add a task of this title, or to complete it.
type write struct {
	title string
	// A complete's task has exactly that title. The decoy's has its words and more,
	// so it is the closest fit once the task is done.
	taskID, decoyID string

	attempts []attempt
	cameBack bool // its client retried after the window

	// The judge fills these in for a complete.
	reopened  int  // how often a sweep undid it
	staysOpen bool // its task is not completed at the end
}

func (w *write) kind() string {
	if w.taskID != "" {
		return "complete"
	}
	return "create"
}

type run struct {
	Target
	url     string
	working sync.WaitGroup
	writes  []*write

	mu     sync.Mutex
	done   map[string][]work    // by the title created or the id completed
	hidden map[string]time.Time // until when, by correlation id
	tally  map[string]int
}

// Run fails the test on a duplicate, a success without its task or that a sweep undid,
// a "nothing happened" after something did, the wrong task completed, or too many left unknown.
func Run(t *testing.T, target Target) {
	link := testbed.StartProxy(t, target.Addr)
	r := &run{Target: target, url: "http://" + link.Addr, done: map[string][]work{}, hidden: map[string]time.Time{}, tally: map[string]int{}}
	r.Army.Intercept(standin.SubjectCreate, r.spoilReply)
	r.Army.Intercept(standin.SubjectComplete, r.spoilReply)
	r.Army.Intercept(standin.SubjectSearch, r.hideTasks)
	nextFault := r.inTurn("faults", append([]Fault{{"connections cut", func(*rand.Rand) { link.Cut(); link.Restore() }}}, target.Faults...))
	nextArmyFault := r.inTurn("Bot Army's faults", r.armyFaults())

	started := time.Now()
	queue := make(chan *write, createsPerFault)
	for range clients {
		r.working.Go(func() { r.client(t.Context(), queue) })
	}
	finish := sync.OnceFunc(func() { close(queue); r.working.Wait() })
	t.Cleanup(finish)

	enqueue := func(w *write) {
		r.writes = append(r.writes, w)
		queue <- w
	}
	// The queue is full when each fault begins, so that writes go on through it.
	for i := 1; i <= *creates; i++ {
		enqueue(&write{title: fmt.Sprintf("Task %d of run %d", i, *seed)})
		if i%10 == 0 {
			enqueue(&write{title: fmt.Sprintf("Errand %d", i), taskID: idOf("task", i), decoyID: idOf("decoy", i)})
		}
		switch {
		case i <= createsPerFault:
		case i%createsPerFault == 0:
			r.Army.Set(healthy)
			nextFault()
		case i%createsPerFault == createsPerFault/2:
			nextArmyFault()
		}
	}
	r.Army.Set(healthy)
	finish()
	t.Logf("seed %d: %d writes in %v", *seed, len(r.writes), time.Since(started).Round(time.Second))
	r.judge(t)
}

// inTurn returns a function that causes the next fault. All have had a turn before one has another.
func (r *run) inTurn(purpose string, faults []Fault) func() {
	random := randomFor(purpose)
	var due []int
	return func() {
		if len(due) == 0 {
			due = random.Perm(len(faults))
		}
		fault := faults[due[0]]
		due = due[1:]
		r.count("fault: " + fault.Name)
		fault.Do(random)
	}
}

func idOf(role string, i int) string {
	return uuid.NewSHA1(uuid.Nil, fmt.Append(nil, role, i, *seed)).String()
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
