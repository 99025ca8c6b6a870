package main

import (
	"context"
	"errors"
	"slices"
	"time"

	"aipibridge/bench/internal/army"
	"aipibridge/bench/internal/client"
	"aipibridge/bench/internal/load"
)

// A row is one way of loading a server, and the figures that come of it.
type row struct {
	name      string
	transport string
	job       *army.Job
	figures   []figure
	begin     func(ctx context.Context, r *rig, s setup) (*runner, error)

	// maxRounds is set for the rows that start a new process for each round.
	// They are slow, vary little, and need no warming up.
	maxRounds int
}

type figure struct {
	label        string
	goal         float64 // the most that the ratio to the better peer may be; 0 for none
	moreIsBetter bool
}

// A runner is one server's part in a row. A round gives a value for each figure.
type runner struct {
	round func(span time.Duration) ([]float64, error)
	end   func()
}

var transportNames = map[string]string{client.SSE: "SSE", client.MCP: "`/mcp`", client.Stdio: "stdio"}

type call struct {
	name, label string
	job         *army.Job
	cpuGoal     float64
	offered     int
}

func (c *compareCmd) calls() (small, list call) {
	return call{"small", "dice roll", army.Roll(2), 1.0 / 2, c.SmallRate},
		call{"list", "50 tasks", army.List(50, army.ASCII), 1.0 / 3, c.ListRate}
}

func (c *compareCmd) rows() []row {
	small, list := c.calls()
	var cpu, latency []row
	for _, call := range []call{small, list} {
		cpu = append(cpu, c.cpuRow(call, client.SSE), c.cpuRow(call, client.MCP), c.cpuRow(call, client.Stdio))
		latency = append(latency, c.latencyRow(call, client.SSE), c.latencyRow(call, client.MCP))
	}
	return slices.Concat(cpu, latency, []row{
		c.connectRow(small, client.SSE), c.connectRow(small, client.MCP), c.idleRow(small), c.holdRow(small),
	})
}

func (c *compareCmd) cpuRow(call call, transport string) row {
	what, goal := call.label+", "+transportNames[transport], call.cpuGoal
	if transport == client.Stdio {
		goal = 0
	}
	return row{
		name: "cpu-" + call.name + "-" + transport, transport: transport, job: call.job,
		figures: []figure{{label: "CPU µs a call: " + what, goal: goal}, {label: "Calls a second: " + what, moreIsBetter: true}},
		begin:   c.steadily(call.job, load.Closed, func(s sample) []float64 { return []float64{s.cpu, s.perSecond} }),
	}
}

func (c *compareCmd) latencyRow(call call, transport string) row {
	what := " µs at " + number(float64(call.offered)) + " a second: " + call.label + ", " + transportNames[transport]
	open := func(ctx context.Context, workers []load.Worker, span time.Duration) (load.Result, error) {
		return load.Open(ctx, workers, call.offered, span)
	}
	return row{
		name: "latency-" + call.name + "-" + transport, transport: transport, job: call.job,
		figures: []figure{{label: "p50" + what, goal: 1}, {label: "p99" + what, goal: 1}},
		begin:   c.steadily(call.job, open, func(s sample) []float64 { return []float64{s.p50, s.p99} }),
	}
}

type loop func(context.Context, []load.Worker, time.Duration) (load.Result, error)

// steadily calls job on sessions that stay open from round to round.
func (c *compareCmd) steadily(job *army.Job, loop loop, pick func(sample) []float64) func(context.Context, *rig, setup) (*runner, error) {
	return func(ctx context.Context, r *rig, s setup) (*runner, error) {
		d, err := r.deploy(ctx, s)
		if err != nil {
			return nil, err
		}
		crowd, err := gather(ctx, c.Sessions, d.target)
		if err != nil {
			d.stop()
			return nil, err
		}
		return &runner{
			round: func(span time.Duration) ([]float64, error) {
				got, err := r.measure(d, func() (load.Result, error) { return loop(ctx, crowd.calling(job), span) })
				return pick(got), err
			},
			end: func() { crowd.close(); d.stop() },
		}, nil
	}
}

func (c *compareCmd) connectRow(call call, transport string) row {
	what := ": connect, initialize, list and call, " + transportNames[transport]
	return row{
		name: "connect-" + transport, transport: transport, job: call.job,
		figures: []figure{{label: "CPU µs" + what, goal: 1.0 / 2}, {label: "p50 µs, one client" + what, goal: 1.0 / 2}},
		begin: func(ctx context.Context, r *rig, s setup) (*runner, error) {
			d, err := r.deploy(ctx, s)
			if err != nil {
				return nil, err
			}
			visitors := slices.Repeat([]load.Worker{func() error {
				return visit(ctx, d.target, func(s *client.Session) error { return s.Call(call.job) })
			}}, c.Sessions)
			return &runner{end: d.stop, round: func(span time.Duration) ([]float64, error) {
				busy, err := r.measure(d, func() (load.Result, error) { return load.Closed(ctx, visitors, span) })
				if err != nil {
					return nil, err
				}
				alone, err := r.measure(d, func() (load.Result, error) { return load.Closed(ctx, visitors[:1], span/4) })
				return []float64{busy.cpu, alone.p50}, err
			}}, nil
		},
	}
}

func (c *compareCmd) idleRow(call call) row {
	return row{
		name: "idle", transport: client.SSE, job: call.job, maxRounds: 3,
		figures: []figure{{label: "KiB an idle stream, of " + number(float64(c.Idle)), goal: 1.0 / 5}},
		begin: holding(call.job, c.Idle, func(before, after int) float64 {
			return float64(after-before) / float64(c.Idle) / (1 << 10)
		}),
	}
}

func (c *compareCmd) holdRow(call call) row {
	return row{
		name: "hold", transport: client.SSE, job: call.job, maxRounds: 1,
		figures: []figure{{label: "MiB in all, with " + number(float64(c.Hold)) + " streams held"}},
		begin:   holding(call.job, c.Hold, func(_, after int) float64 { return float64(after) / (1 << 20) }),
	}
}

// holding reads a new process's resident memory before and after it takes on count streams.
func holding(job *army.Job, count int, value func(before, after int) float64) func(context.Context, *rig, setup) (*runner, error) {
	return func(ctx context.Context, r *rig, s setup) (*runner, error) {
		return &runner{end: func() {}, round: func(span time.Duration) ([]float64, error) {
			d, err := r.deploy(ctx, s)
			if err != nil {
				return nil, err
			}
			defer d.stop()
			// One visit first, so that code paged in by the first call is not counted as streams.
			if err := visit(ctx, d.target, func(s *client.Session) error { return s.Call(job) }); err != nil {
				return nil, err
			}
			before, beforeErr := d.processes[0].Held()
			crowd, err := gather(ctx, count, d.target)
			if err != nil {
				return nil, err
			}
			defer crowd.close()
			time.Sleep(span / 2)
			after, afterErr := d.processes[0].Held()
			// A server that dropped streams must not look small.
			aliveErr := crowd.each(func(i int) error { return crowd.sessions[i].Ping() })
			return []float64{value(before.ResidentBytes, after.ResidentBytes)}, errors.Join(beforeErr, afterErr, aliveErr)
		}}, nil
	}
}

// relayRows compare the bridge with itself.
func (c *compareCmd) relayRows() []row {
	small, list := c.calls()
	var rows []row
	for _, call := range []call{small, list} {
		cpu, latency := c.cpuRow(call, client.SSE), c.latencyRow(call, client.SSE)
		cpu.name, latency.name = "relay-cpu-"+call.name, "relay-latency-"+call.name
		rows = append(rows, cpu, latency)
	}
	return rows
}
