package main

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"sync/atomic"
	"time"

	"golang.org/x/sync/errgroup"

	"aipibridge/bench/internal/army"
	"aipibridge/bench/internal/client"
	"aipibridge/bench/internal/load"
	"aipibridge/bench/internal/server"
)

const (
	soakReadings = 30
	longestStay  = 2 * time.Second
)

type soakCmd struct {
	Duration time.Duration `default:"10m" help:"Time under load. What the bridge keeps for minutes needs the first third to fill."`
	Rate     int           `default:"100" help:"New sessions a second."`
	Slack    int           `default:"4" placeholder:"MIB" help:"Growth in memory, from the middle third to the last, that still counts as flat (default: 4)."`
}

func (c *soakCmd) Validate() error {
	if c.Rate < 1 || c.Duration < time.Second {
		return errors.New("--rate must be above zero, and --duration at least 1s")
	}
	return nil
}

// A reading is what the bridge holds at one moment.
type reading struct {
	residentMiB, heapMiB, goroutines, descriptors float64
}

// A soak is one run.
type soak struct {
	bridge          *deployment
	credentials     []credential
	jobs            []*army.Job
	sessions, calls atomic.Int64
	start           time.Time
}

func (c *soakCmd) Run(ctx context.Context, r *rig) error {
	printConditions(fmt.Sprintf("%d new sessions a second for %v.", c.Rate, c.Duration))
	ctx, cancel := bounded(ctx, c.Duration)
	defer cancel()
	credentials, stop, err := r.enrol()
	if err != nil {
		return err
	}
	defer stop()
	s := &soak{credentials: credentials, jobs: army.Usual(), start: time.Now()}
	r.army.Expect(s.jobs...)
	if s.bridge, err = r.deploy(ctx, setup{server: server.Bridge}); err != nil {
		return err
	}
	defer s.bridge.stop()

	printHead("Soak", "Time", "Sessions so far", "Calls checked", "Resident MiB", "Heap in use MiB", "Goroutines", "Descriptors")
	before, err := s.read(ctx)
	if err != nil {
		return err
	}
	s.print(before)
	during, err := s.underLoad(ctx, c.Rate, c.Duration)
	if err != nil {
		return err
	}
	after, err := s.settle(ctx, before)
	if err != nil {
		return err
	}
	s.print(after)
	middle, last := thirds(during)
	fmt.Printf("\nMedian resident memory was %.1f MiB in the middle third and %.1f MiB in the last.\n", middle, last)
	if err := errors.Join(grown(during, float64(c.Slack)), leftOver(before, after)); err != nil {
		fmt.Println("Verdict: **failed**.")
		return err
	}
	fmt.Printf("Verdict: passed. Memory grew by at most %d MiB, and goroutines and descriptors were given back.\n", c.Slack)
	return nil
}

func (s *soak) underLoad(ctx context.Context, rate int, span time.Duration) (readings []reading, err error) {
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		visitors := slices.Repeat([]load.Worker{func() error { return s.visit(ctx) }}, rate*int(longestStay/time.Second))
		_, err := load.Open(ctx, visitors, rate, span)
		return err
	})
	group.Go(func() error {
		for tick := time.Tick(span / soakReadings); len(readings) < soakReadings; {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-tick:
			}
			now, err := s.read(ctx)
			if err != nil {
				return err
			}
			s.print(now)
			readings = append(readings, now)
		}
		return nil
	})
	err = group.Wait()
	return readings, err
}

// visit is one session. Its number decides what it does, so every run offers the same load.
func (s *soak) visit(ctx context.Context) error {
	random := rand.New(rand.NewPCG(1, uint64(s.sessions.Add(1))))
	credential := pick(random, s.credentials)
	credential.tokens = []string{pick(random, credential.tokens)}
	target := credential.targets(s.bridge.target)[0]
	target.Transport = pick(random, []string{client.SSE, client.SSE, client.MCP})
	return visit(ctx, target, func(session *client.Session) error {
		const mostCalls = 8
		for range random.IntN(mostCalls + 1) {
			if err := session.Call(pick(random, s.jobs)); err != nil {
				return err
			}
			s.calls.Add(1)
			time.Sleep(time.Duration(random.Int64N(int64(longestStay / mostCalls))))
		}
		if random.IntN(4) == 0 {
			return session.Abandon(pick(random, s.jobs))
		}
		return nil
	})
}

func pick[T any](random *rand.Rand, from []T) T { return from[random.IntN(len(from))] }

func (s *soak) read(ctx context.Context) (reading, error) {
	process := s.bridge.processes[0]
	held, heldErr := process.Held()
	gauges, err := process.Gauges(ctx, "go_memstats_heap_inuse_bytes", "go_goroutines")
	if err := errors.Join(heldErr, err); err != nil {
		return reading{}, err
	}
	return reading{float64(held.ResidentBytes) / (1 << 20), gauges[0] / (1 << 20), gauges[1], float64(held.Descriptors)}, nil
}

func (s *soak) print(r reading) {
	printRow(time.Since(s.start).Round(time.Second).String(), fmt.Sprint(s.sessions.Load()), fmt.Sprint(s.calls.Load()),
		number(r.residentMiB), number(r.heapMiB), fmt.Sprint(r.goroutines), fmt.Sprint(r.descriptors))
}

// settle gives the bridge two heartbeats to notice that its clients have gone.
func (s *soak) settle(ctx context.Context, before reading) (reading, error) {
	for deadline := time.Now().Add(35 * time.Second); ; time.Sleep(250 * time.Millisecond) {
		after, err := s.read(ctx)
		if err != nil || leftOver(before, after) == nil || time.Now().After(deadline) {
			return after, err
		}
	}
}

// thirds returns the median resident memory of the middle third and of the last.
func thirds(readings []reading) (middle, last float64) {
	var resident []float64
	for _, r := range readings {
		resident = append(resident, r.residentMiB)
	}
	third := len(resident) / 3
	return median(resident[third : 2*third]), median(resident[2*third:])
}

func grown(readings []reading, slackMiB float64) error {
	if middle, last := thirds(readings); last-middle > slackMiB {
		return fmt.Errorf("memory grew by %.1f MiB from the middle third to the last", last-middle)
	}
	return nil
}

func leftOver(before, after reading) error {
	const spare = 8 // for idle connections to the issuer, and the scrape's own
	if after.goroutines > before.goroutines+spare || after.descriptors > before.descriptors+spare {
		return fmt.Errorf("with every session gone, goroutines went from %v to %v and descriptors from %v to %v",
			before.goroutines, after.goroutines, before.descriptors, after.descriptors)
	}
	return nil
}
