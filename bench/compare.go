package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"aipibridge/bench/internal/backend"
	"aipibridge/bench/internal/client"
	"aipibridge/bench/internal/server"
)

type compareCmd struct {
	Rows       *regexp.Regexp `default:"." help:"Run the rows whose names match: cpu-{roll,list}-{sse,mcp,stdio}, latency-{roll,list}-{sse,mcp}, {connect,wait}-{sse,mcp}, idle."`
	Servers    []string       `default:"bridge,go-sdk,mcp-go,node,floor" enum:"bridge,go-sdk,mcp-go,node,floor" help:"Servers to measure."`
	TunedPeers bool           `default:"true" negatable:"" help:"Also measure the Go peers with the bridge's JSON library and runtime settings."`
	Rounds     int            `default:"70" help:"Turns that each server takes in a row with a CPU goal. Other rows get fewer."`
	Duration   time.Duration  `default:"40ms" help:"Length of one turn."`
	Sessions   int            `default:"32" help:"Sessions that call at once."`
	Idle       int            `default:"5000" help:"Streams open in the row idle."`
}

func (c *compareCmd) Validate() error {
	if min(c.Rounds, c.Sessions, c.Idle) < 1 || c.Duration <= 0 {
		return errors.New("counts and --duration must be above zero")
	}
	if len(c.rows()) == 0 && !c.Rows.MatchString("idle") {
		return fmt.Errorf("no row matches %q: see compare --help", c.Rows)
	}
	return nil
}

// A row is one workload, and the figures that come of it.
type row struct {
	name, transport string
	workload
	figures   []figure
	tunedGoal float64 // for the first figure against the tuned peers; 0 leaves them out
}

var transportNames = map[string]string{client.SSE: "SSE", client.MCP: "`/mcp`", client.Stdio: "stdio"}

func (c *compareCmd) rows() []row {
	var cpu, latency, connect []row
	half, third := (c.Rounds+1)/2, (c.Rounds+2)/3
	for _, call := range []struct {
		name, label string
		job         *backend.Job
		goal, tuned float64
		rate        int
	}{
		{"roll", "dice roll", backend.Roll(2), 0.55, 1, 1000}, // half of a tuned peer would be below the floor,
		{"list", "50 tasks", backend.List(50, backend.ASCII), 1.0 / 3, 1.0 / 2, 300},
	} {
		for _, transport := range []string{client.SSE, client.MCP, client.Stdio} {
			name, what := "-"+call.name+"-"+transport, ": "+call.label+", "+transportNames[transport]
			w := workload{job: call.job, sessions: c.Sessions, rounds: c.Rounds, span: c.Duration}
			if transport == client.Stdio {
				w.rounds = third
				cpu = append(cpu, row{"cpu" + name, transport, w, []figure{{label: "CPU µs a call" + what, of: sample.cpuMicros}}, 0})
				continue
			}
			cpu = append(cpu, row{"cpu" + name, transport, w, []figure{
				{label: "CPU µs a call" + what, of: sample.cpuMicros, goal: call.goal},
				{label: "Calls a second" + what, of: sample.perSecond, moreIsBetter: true},
			}, call.tuned})
			w.rate, w.rounds, what = call.rate, half, fmt.Sprintf(" µs at %d a second%s", call.rate, what)
			latency = append(latency, row{"latency" + name, transport, w, []figure{
				{label: "p50" + what, of: sample.p50, goal: 1}, {label: "p99" + what, of: sample.p99, goal: 1},
			}, 0})
		}
	}
	for _, transport := range []string{client.SSE, client.MCP} {
		what := ": connect, initialize, list the tools and roll, " + transportNames[transport]
		busy := workload{job: backend.Roll(2), sessions: c.Sessions, reconnect: true, rounds: third/2 + 1, span: c.Duration}
		alone := busy
		alone.sessions = 1
		connect = append(connect,
			row{"connect-" + transport, transport, busy, []figure{{label: "CPU µs" + what, of: sample.cpuMicros}}, 0},
			row{"wait-" + transport, transport, alone, []figure{{label: "p50 µs, one client" + what, of: sample.p50}}, 0})
	}
	return slices.DeleteFunc(slices.Concat(cpu, latency, connect), func(r row) bool { return !c.Rows.MatchString(r.name) })
}

var goPeers = []string{server.GoSDK, server.MCPGo}

// tunedPeers names those of the chosen Go peers that are to be measured tuned as well.
func (c *compareCmd) tunedPeers() (names []string) {
	for _, name := range goPeers {
		if c.TunedPeers && slices.Contains(c.Servers, name) {
			names = append(names, name+server.Tuned)
		}
	}
	return names
}

func (c *compareCmd) Run(ctx context.Context, r *rig) error {
	printConditions(fmt.Sprintf("%d sessions (one on stdio); up to %d rounds of %v.", c.Sessions, c.Rounds, c.Duration))
	for _, name := range slices.Concat([]string{server.Bridge}, c.Servers, c.tunedPeers()) {
		if err := r.prepare(ctx, name); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	printComparisonHead("Against the peers as their libraries come", c.Servers)
	var tunedLines [][]string
	tunedColumns := append([]string{server.Bridge}, c.tunedPeers()...)
	for _, row := range c.rows() {
		rounds, err := c.measure(ctx, r, row)
		if err != nil {
			return fmt.Errorf("%s: %w", row.name, err)
		}
		for _, figure := range row.figures {
			printRow(figure.cells(figure.values(rounds), c.Servers, goPeers)...)
		}
		if figure := row.figures[0]; row.tunedGoal > 0 && len(c.tunedPeers()) > 0 {
			figure.goal = row.tunedGoal
			tunedLines = append(tunedLines, figure.cells(figure.values(rounds), tunedColumns, c.tunedPeers()))
		}
	}
	if c.Rows.MatchString("idle") {
		if err := c.idleStreams(ctx, r); err != nil {
			return err
		}
	}
	if tunedLines != nil {
		printComparisonHead("Against the Go peers with the bridge's JSON library and runtime settings", tunedColumns)
	}
	for _, line := range tunedLines {
		printRow(line...)
	}
	return nil
}

// measure returns the rounds by server.
func (c *compareCmd) measure(ctx context.Context, r *rig, row row) (map[string][]sample, error) {
	progress("measuring %s", row.name)
	var setups []setup
	for _, name := range slices.Concat(c.Servers, c.tunedPeers()) {
		if name == server.Floor && row.transport == client.Stdio || strings.HasSuffix(name, server.Tuned) && row.tunedGoal == 0 {
			continue
		}
		setups = append(setups, setup{server: name, transport: row.transport})
	}
	rounds, err := r.interleave(ctx, row.workload, setups)
	byServer := map[string][]sample{}
	for i, samples := range rounds {
		byServer[setups[i].server] = samples
	}
	return byServer, err
}

func (c *compareCmd) idleStreams(ctx context.Context, r *rig) error {
	progress("measuring idle")
	each, all := values{}, values{}
	for _, name := range c.Servers {
		before, after, err := r.memory(ctx, setup{server: name, transport: client.SSE}, c.Idle)
		if err != nil {
			return fmt.Errorf("idle: %s: %w", name, err)
		}
		each[name], all[name] = []float64{float64(after-before) / float64(c.Idle) / (1 << 10)}, []float64{float64(after) / (1 << 20)}
	}
	printRow(figure{label: fmt.Sprint("KiB an idle stream, of ", c.Idle), goal: 1.0 / 5}.cells(each, c.Servers, goPeers)...)
	printRow(figure{label: fmt.Sprintf("MiB in all, with %d streams", c.Idle)}.cells(all, c.Servers, goPeers)...)
	return nil
}

// prepare proves that a server does the job that it is about to be timed on.
// The bridge comes first, since the peers publish its catalogue.
func (r *rig) prepare(ctx context.Context, name string) error {
	progress("preparing %s", name)
	ctx, cancel := bounded(ctx, 0)
	defer cancel()
	d, err := r.deploy(ctx, setup{server: name, transport: client.SSE})
	if err != nil {
		return err
	}
	defer d.stop()
	if name == server.Floor {
		return nil
	}
	stranger := d.targets[0]
	stranger.Token += "x"
	if withSession(ctx, stranger, (*client.Session).Ping) == nil {
		return errors.New("it accepts a wrong token")
	}
	return withSession(ctx, d.targets[0], func(session *client.Session) error {
		for _, job := range backend.Usual() {
			r.responder.Expect(job)
			if err := session.Call(job); err != nil {
				return err
			}
		}
		// Only the schema says that a question is required.
		unasked := backend.Chat(10, backend.ASCII)
		unasked.Arguments = func(int64) []byte { return []byte("{}") }
		r.responder.Expect(unasked)
		if session.Call(unasked) == nil {
			return errors.New("it does not validate arguments")
		}
		catalogue, err := session.ListTools()
		if err != nil || name != server.Bridge {
			return err
		}
		return r.setFile("BENCH_CATALOGUE", catalogue)
	})
}
