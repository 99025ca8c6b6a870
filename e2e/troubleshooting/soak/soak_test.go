//go:build linux

// Package soak keeps callers at the built bridge while ordinary mishaps happen to it,
// in a seeded random order. Nobody helps it, except to start it again after a kill.
// Everything is on loopback, at a fixed pace, for a fixed time.
package soak

import (
	"context"
	"flag"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

var (
	duration = flag.Duration("duration", 0, "how long to go on; zero has each mishap happen once")
	seed     = flag.Uint64("seed", 1, "fixes the mishaps and the calls, but not their timing")
	only     = flag.String("only", "", "leave out the mishaps whose names do not match this regular expression")
)

// A soak is one run.
type soak struct {
	t       *testing.T
	random  *rand.Rand
	brokers [2]*testbed.Broker
	army    *standin.Army
	issuer  *testbed.Issuer
	log     *logPipe

	stateDir, callersFile string
	publicKey             string // a copy of the first one
	bridge                atomic.Pointer[bridge]
	head                  string // of the journal, when it was last verified
	// losses counts the times that records were deleted or moved out of the state folder.
	losses atomic.Int64
	// lostChats counts the questions of the present process whose replies were dropped.
	lostChats atomic.Int64

	mu      sync.Mutex
	tally   map[string]int
	creates map[string][]attempt // by title
}

func TestTheBridgeOutlastsMishaps(t *testing.T) {
	s := &soak{
		t: t, random: rand.New(rand.NewPCG(*seed, 0)), brokers: startBrokers(t), log: newLogPipe(t),
		stateDir: filepath.Join(t.TempDir(), "state"), issuer: testbed.StartIssuer(t),
		tally: map[string]int{}, creates: map[string][]attempt{},
	}
	s.callersFile = testbed.TempFile(t, s.callersText(true))
	s.army = s.brokers[0].StartArmy(standin.Options{Tasks: standin.SampleTasks(time.Now())})
	s.startBridge()
	s.awaitServing()
	s.publicKey = testbed.TempFile(t, string(testbed.Must(os.ReadFile(filepath.Join(s.stateDir, "receipts.pub")))))
	idle := s.usage()

	ctx, cancel := context.WithCancel(t.Context())
	var clients sync.WaitGroup
	stopClients := func() { cancel(); clients.Wait() }
	defer stopClients()
	for n := range clientCount {
		clients.Go(func() { s.runClient(ctx, n) })
	}

	// A restart would hide a leak, so one process serves the last 70% of the time.
	began := time.Now()
	s.runMishaps(slices.Concat(restarts, mishaps), began.Add(*duration*3/10))
	var readings []usage
	if *duration > 0 {
		readings = s.runMishaps(mishaps, began.Add(*duration))
	}
	stopClients()

	s.awaitServing()
	s.verifyJournal(s.stateDir)
	s.checkCreates()
	s.checkUsage(idle, readings)
	if out := s.bridge.Load().Stop(); out.Code != 0 {
		t.Errorf("the bridge exits with %d", out.Code)
	}
	for _, what := range slices.Sorted(maps.Keys(s.tally)) {
		t.Logf("%7d %s", s.tally[what], what)
	}
}

// runMishaps goes through the mishaps in a random order, at least once and then until
// the end. It returns the bridge's usage after each.
func (s *soak) runMishaps(kinds []mishap, end time.Time) (readings []usage) {
	kinds = slices.DeleteFunc(slices.Clone(kinds), func(m mishap) bool { return !regexp.MustCompile(*only).MatchString(m.name) })
	for pass := 0; len(kinds) > 0; pass++ {
		for _, i := range s.random.Perm(len(kinds)) {
			if pass > 0 && time.Now().After(end) {
				return readings
			}
			s.runMishap(kinds[i])
			readings = append(readings, s.usage())
		}
	}
	return nil
}

func (s *soak) runMishap(m mishap) {
	defer func() {
		if s.t.Failed() {
			s.t.Fatalf("the last mishap, with -seed %d, was: %s", *seed, m.name)
		}
	}()
	s.count("mishap: " + m.name)
	m.happen(s)
	s.awaitServing()
	s.pause(300 * time.Millisecond)
}

// pause sleeps for up to this long, or five times as long in a timed run.
func (s *soak) pause(most time.Duration) {
	if *duration > 0 {
		most *= 5
	}
	time.Sleep(time.Duration(s.random.Int64N(int64(most))))
}

func (s *soak) count(what string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.tally[what]++
	return s.tally[what]
}

func pick[T any](random *rand.Rand, from ...T) T { return from[random.IntN(len(from))] }
