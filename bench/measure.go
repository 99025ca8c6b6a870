package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"aipibridge/bench/internal/backend"
	"aipibridge/bench/internal/load"
	"aipibridge/bench/internal/server"
)

// A sample is what one or more rounds cost.
type sample struct {
	cpu, elapsed time.Duration
	times        []time.Duration // one for each call
	requests     int64           // at the responder
}

func total(rounds []sample) (sum sample) {
	for _, s := range rounds {
		sum = sample{sum.cpu + s.cpu, sum.elapsed + s.elapsed, append(sum.times, s.times...), sum.requests + s.requests}
	}
	return sum
}

func micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

func (s sample) cpuMicros() float64       { return micros(s.cpu) / float64(len(s.times)) }
func (s sample) perSecond() float64       { return float64(len(s.times)) / s.elapsed.Seconds() }
func (s sample) requestsPerCall() float64 { return float64(s.requests) / float64(len(s.times)) }
func (s sample) p50() float64             { return micros(load.Percentile(s.times, 50)) }
func (s sample) p99() float64             { return micros(load.Percentile(s.times, 99)) }

// A workload is one way of loading a server.
type workload struct {
	job      *backend.Job
	sessions int
	// rate is the calls offered a second. With zero, every session is kept busy.
	rate int
	// reconnect makes each call on a new session.
	reconnect bool

	rounds int
	span   time.Duration // of one round
}

// A runner is one running setup under a workload.
type runner struct {
	*deployment
	workload
	group   *sessionGroup
	workers []load.Worker
}

func (r *rig) newRunner(ctx context.Context, s setup, w workload) (*runner, error) {
	d, err := r.deploy(ctx, s)
	if err != nil {
		return nil, err
	}
	run := &runner{deployment: d, workload: w}
	if w.reconnect {
		run.workers = slices.Repeat([]load.Worker{func() error { return callOnce(ctx, d.targets[0], w.job) }}, w.sessions)
		return run, nil
	}
	if run.group, err = openSessions(ctx, w.sessions, d.targets); err != nil {
		d.stop()
		return nil, err
	}
	run.workers = run.group.workers(w.job)
	return run, nil
}

func (run *runner) close() {
	if run.group != nil {
		run.group.close()
	}
	run.stop()
}

// round counts all CPU time since the last one, so that work which a server puts
// off, such as collecting garbage, is charged too.
func (r *rig) round(ctx context.Context, run *runner, span time.Duration) (sample, error) {
	before := r.responder.Requests()
	var result load.Result
	var err error
	if run.rate > 0 {
		result, err = load.Open(ctx, run.workers, run.rate, span)
	} else {
		result, err = load.Closed(ctx, run.workers, span)
	}
	cpu, cpuErr := run.cpu()
	if err := errors.Join(err, cpuErr); err != nil {
		return sample{}, err
	}
	s := sample{cpu - run.counted, result.Elapsed, result.Times, r.responder.Requests() - before}
	run.counted = cpu
	if !run.job.Shared && s.requests < int64(len(s.times)) {
		return sample{}, fmt.Errorf("%d calls made only %d requests of the responder", len(s.times), s.requests)
	}
	return s, nil
}

// interleave starts every setup and has them take short turns, so that what else
// happens on the machine slows all alike. It returns each one's rounds.
func (r *rig) interleave(ctx context.Context, w workload, setups []setup) ([][]sample, error) {
	ctx, cancel := bounded(ctx, w.span*time.Duration(w.rounds*len(setups)))
	defer cancel()
	r.responder.Expect(w.job)
	if err := r.responder.DeleteStreams(ctx); err != nil {
		return nil, err
	}
	runners, order := make([]*runner, len(setups)), make([]int, len(setups))
	for i, s := range setups {
		run, err := r.newRunner(ctx, s, w)
		if err == nil {
			defer run.close()
			_, err = r.round(ctx, run, warmUp(s.server, w.span))
		}
		if err != nil {
			return nil, fmt.Errorf("%v: %w", s, err)
		}
		runners[i], order[i] = run, i
	}
	rounds := make([][]sample, len(setups))
	for range w.rounds {
		for _, i := range order {
			s, err := r.round(ctx, runners[i], w.span)
			if err != nil {
				return nil, fmt.Errorf("%v: %w", setups[i], err)
			}
			rounds[i] = append(rounds[i], s)
		}
		slices.Reverse(order) // so that a drift in the machine favours nobody
	}
	return rounds, nil
}

func warmUp(name string, span time.Duration) time.Duration {
	if name == server.Node {
		return 30 * span // it compiles as it runs
	}
	return 3 * span
}

// memory returns a new process's resident bytes before and after it takes on count streams.
func (r *rig) memory(ctx context.Context, s setup, count int) (before, after int, err error) {
	ctx, cancel := bounded(ctx, 0)
	defer cancel()
	d, err := r.deploy(ctx, s)
	if err != nil {
		return 0, 0, err
	}
	defer d.stop()
	// One call first, so that the code which it pages in is not counted as streams.
	job := backend.Roll(2)
	r.responder.Expect(job)
	if err := callOnce(ctx, d.targets[0], job); err != nil {
		return 0, 0, err
	}
	before, beforeErr := d.processes[0].ResidentBytes()
	group, err := openSessions(ctx, count, d.targets)
	if err != nil {
		return 0, 0, err
	}
	defer group.close()
	time.Sleep(300 * time.Millisecond)
	after, afterErr := d.processes[0].ResidentBytes()
	// A server that dropped streams must not look small.
	aliveErr := group.each(func(i int) error { return group.sessions[i].Ping() })
	return before, after, errors.Join(beforeErr, afterErr, aliveErr)
}
