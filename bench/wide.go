package main

import (
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"aipibridge/bench/internal/backend"
	"aipibridge/bench/internal/client"
	"aipibridge/bench/internal/server"
)

type wideCmd struct {
	Rows     *regexp.Regexp `default:"." help:"Run the rows whose labels match, such as Search or Credential."`
	Routes   []string       `default:"sse,mcp,stdio,relay" enum:"sse,mcp,stdio,relay" help:"Ways to reach the bridge. relay is SSE with the stream on one replica and the POSTs on another."`
	Rounds   int            `default:"16" help:"Turns that each route takes in a row. Rows with 3,000 tasks get a quarter."`
	Duration time.Duration  `default:"40ms" help:"Length of one turn."`
	Sessions int            `default:"8" help:"Sessions that call at once."`
}

func (c *wideCmd) Validate() error {
	if min(c.Rounds, c.Sessions) < 1 || c.Duration <= 0 {
		return errors.New("--rounds, --sessions and --duration must be above zero")
	}
	return nil
}

// An input is one kind of call at one size.
type input struct {
	label string
	job   *backend.Job
	slow  bool // one call outlasts a turn
}

func inputs() []input {
	var all []input
	// The largest size is repeated with text that is not ASCII.
	add := func(label string, job func(int, backend.Vocabulary) *backend.Job, sizes ...int) {
		for _, size := range sizes {
			all = append(all, input{fmt.Sprintf(label, size), job(size, backend.ASCII), size == 3000})
		}
		largest := all[len(all)-1]
		all = append(all, input{largest.label + ", not ASCII", job(slices.Max(sizes), backend.NonASCII), largest.slow})
	}
	all = append(all, input{label: "Roll 2 dice", job: backend.Roll(2)}, input{label: "Roll 100 dice", job: backend.Roll(100)})
	add("Chat, answer of %d bytes", backend.Chat, 500, 200_000)
	add("Docs, %d passages", backend.Docs, 5, 50)
	add("List %d tasks", backend.List, 20, 500)
	add("Filter %d open tasks", backend.Filter, 30, 300, 3000)
	add("Search %d open tasks", backend.Search, 30, 300, 3000)
	add("Complete by title, of %d", backend.CompleteByTitle, 30, 300, 3000)
	all = append(all, input{label: "Complete by id", job: backend.CompleteByID()},
		input{label: "Create, 200 bytes", job: backend.Create(200, backend.ASCII, "")})
	add("Create with a due date, %d bytes", func(size int, words backend.Vocabulary) *backend.Job {
		return backend.Create(size, words, "tomorrow 15:00")
	}, 200, 3900)
	return all
}

func (c *wideCmd) Run(ctx context.Context, r *rig) error {
	printConditions(fmt.Sprintf("%d sessions (one on stdio); up to %d rounds of %v.", c.Sessions, c.Rounds, c.Duration))
	if err := c.everyInput(ctx, r); err != nil || !c.Rows.MatchString("Credential") {
		return err
	}
	return c.everyCredential(ctx, r)
}

func (c *wideCmd) everyInput(ctx context.Context, r *rig) error {
	var setups []setup
	for _, route := range c.Routes {
		if route == "relay" {
			setups = append(setups, setup{server: server.Bridge, transport: client.SSE, replicas: 2})
		} else {
			setups = append(setups, setup{server: server.Bridge, transport: route})
		}
	}
	printHead("Every tool: CPU µs a call (p50 µs)", slices.Concat([]string{"Call", "Requests"}, c.Routes)...)
	for _, in := range inputs() {
		if !c.Rows.MatchString(in.label) {
			continue
		}
		w := workload{job: in.job, sessions: c.Sessions, rounds: c.Rounds, span: c.Duration}
		if in.slow {
			w.rounds = (c.Rounds + 3) / 4
		}
		rounds, err := r.interleave(ctx, w, setups)
		if err != nil {
			return fmt.Errorf("%s: %w", in.label, err)
		}
		printRow(slices.Concat([]string{in.label, fmt.Sprintf("%.0f", total(rounds[0]).requestsPerCall())}, costs(rounds))...)
	}
	return nil
}

func (c *wideCmd) everyCredential(ctx context.Context, r *rig) error {
	credentials, stop, err := r.addCredentials()
	if err != nil {
		return err
	}
	defer stop()
	head := []string{"Route"}
	for _, credential := range credentials {
		head = append(head, credential.name)
	}
	printHead("Every credential: CPU µs a dice roll (p50 µs)", head...)
	for _, transport := range []string{client.SSE, client.MCP} {
		var setups []setup
		for _, credential := range credentials {
			setups = append(setups, setup{server: server.Bridge, transport: transport, credential: &credential})
		}
		rounds, err := r.interleave(ctx, workload{job: backend.Roll(2), sessions: c.Sessions, rounds: c.Rounds, span: c.Duration}, setups)
		if err != nil {
			return fmt.Errorf("credentials: %w", err)
		}
		printRow(append([]string{transport}, costs(rounds)...)...)
	}
	return nil
}

func costs(rounds [][]sample) (cells []string) {
	for _, samples := range rounds {
		sum := total(samples)
		cells = append(cells, fmt.Sprintf("%.0f (%.0f)", sum.cpuMicros(), sum.p50()))
	}
	return cells
}
