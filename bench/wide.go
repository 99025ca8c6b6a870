package main

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"aipibridge/bench/internal/army"
	"aipibridge/bench/internal/client"
	"aipibridge/bench/internal/load"
	"aipibridge/bench/internal/server"
)

type wideCmd struct {
	Routes   []string      `default:"sse,mcp,stdio,relay" enum:"sse,mcp,stdio,relay" help:"Ways to reach the bridge. relay is SSE with the stream on one replica and the POSTs on another."`
	Tables   []string      `default:"tools,sizes" enum:"tools,sizes" help:"Tables to print."`
	Rounds   int           `default:"3" help:"Rounds for each cell. The median is shown."`
	Duration time.Duration `default:"150ms" help:"Length of one round."`
	Sessions int           `default:"8" help:"Sessions that call at once."`
}

func (c *wideCmd) Validate() error {
	if min(c.Rounds, c.Sessions) < 1 || c.Duration <= 0 {
		return errors.New("--rounds, --sessions and --duration must be above zero")
	}
	return nil
}

func (c *wideCmd) Run(ctx context.Context, r *rig) error {
	printConditions(fmt.Sprintf("%d sessions (one on stdio); medians of %d rounds of %v.", c.Sessions, c.Rounds, c.Duration))
	credentials, stop, err := r.enrol()
	if err != nil {
		return err
	}
	defer stop()
	if slices.Contains(c.Tables, "tools") {
		if err := c.everyTool(ctx, r, credentials); err != nil {
			return err
		}
	}
	if slices.Contains(c.Tables, "sizes") {
		return c.tenTimes(ctx, r, credentials[0])
	}
	return nil
}

func (c *wideCmd) everyTool(ctx context.Context, r *rig, credentials []credential) error {
	head := []string{"Route and credential"}
	var cells []cell
	for _, job := range army.Usual() {
		head, cells = append(head, "`"+job.Tool+"`"), append(cells, cell{job, c.Sessions})
	}
	printHead("Every tool: CPU µs a call (p50 µs)", head...)
	for _, route := range c.Routes {
		for _, credential := range credentials {
			label := route + ", " + credential.name
			if route == client.Stdio {
				label = route
			}
			samples, err := c.time(ctx, r, route, credential, cells)
			if err != nil {
				return fmt.Errorf("%s: %w", label, err)
			}
			row := []string{label}
			for _, s := range samples {
				row = append(row, fmt.Sprintf("%.0f (%.0f)", s.cpu, s.p50))
			}
			printRow(row...)
			if route == client.Stdio {
				break // it takes no credential
			}
		}
	}
	return nil
}

// A growth is an input, and the same at ten times the size.
type growth struct {
	label        string
	usual, large cell
}

func (c *wideCmd) growths() []growth {
	var all []growth
	add := func(label string, size int, job func(int) *army.Job) {
		all = append(all, growth{fmt.Sprintf(label, size, 10*size), cell{job(size), c.Sessions}, cell{job(10 * size), c.Sessions}})
	}
	text := func(label string, size int, job func(int, army.Script) *army.Job) {
		add(label, size, func(n int) *army.Job { return job(n, army.ASCII) })
		add(label+", non-ASCII", size, func(n int) *army.Job { return job(n, army.NonASCII) })
	}
	text("List of %d and %d tasks", 50, army.List)
	text("Search for %d and %d tasks", 20, army.Search)
	text("Docs, %d and %d passages", 5, army.Docs)
	text("Chat answer of %d and %d bytes", 20_000, army.Chat)
	text("Create, description of %d and %d bytes", 400, army.Create)
	add("Roll of %d and %d dice", 10, army.Roll)
	roll := army.Roll(2)
	return append(all, growth{
		fmt.Sprintf("Roll from %d and %d sessions", c.Sessions, 10*c.Sessions), cell{roll, c.Sessions}, cell{roll, 10 * c.Sessions},
	})
}

func (c *wideCmd) tenTimes(ctx context.Context, r *rig, credential credential) error {
	printHead("Ten times the size: CPU µs a call, before and after (growth)", append([]string{"Input"}, c.Routes...)...)
	for _, g := range c.growths() {
		row := []string{g.label}
		for _, route := range c.Routes {
			if route == client.Stdio && g.usual.sessions != g.large.sessions {
				row = append(row, "")
				continue
			}
			samples, err := c.time(ctx, r, route, credential, []cell{g.usual, g.large})
			if err != nil {
				return fmt.Errorf("%s, %s: %w", g.label, route, err)
			}
			factor, format := samples[1].cpu/samples[0].cpu, "%.0f, %.0f (%.1f×)"
			if factor > 10 {
				format = "%.0f, %.0f (**%.1f×**)"
			}
			row = append(row, fmt.Sprintf(format, samples[0].cpu, samples[1].cpu, factor))
		}
		printRow(row...)
	}
	return nil
}

type cell struct {
	job      *army.Job
	sessions int
}

// time starts a new bridge, on which the cells take turns. It returns their medians.
func (c *wideCmd) time(ctx context.Context, r *rig, route string, credential credential, cells []cell) ([]sample, error) {
	ctx, cancel := bounded(ctx, c.Duration*time.Duration((c.Rounds+1)*len(cells)))
	defer cancel()
	s := setup{server: server.Bridge, transport: route}
	if route == "relay" {
		s = setup{server.Bridge, client.SSE, 2}
	}
	if err := r.army.Forget(ctx); err != nil {
		return nil, err
	}
	d, err := r.deploy(ctx, s)
	if err != nil {
		return nil, err
	}
	defer d.stop()
	crowd, err := gather(ctx, cells[len(cells)-1].sessions, credential.targets(d.target)...)
	if err != nil {
		return nil, err
	}
	defer crowd.close()

	rounds := make([][]sample, len(cells))
	for _, span := range append([]time.Duration{c.Duration / 3}, slices.Repeat([]time.Duration{c.Duration}, c.Rounds)...) {
		for i, cell := range cells {
			r.army.Expect(cell.job)
			workers := crowd.calling(cell.job)[:min(cell.sessions, len(crowd.sessions))]
			got, err := r.measure(d, func() (load.Result, error) { return load.Closed(ctx, workers, span) })
			if err != nil {
				return nil, err
			}
			rounds[i] = append(rounds[i], got)
		}
	}
	medians := make([]sample, len(cells))
	for i := range cells {
		var cpu, p50 []float64
		for _, got := range rounds[i][1:] { // the first was the warm-up
			cpu, p50 = append(cpu, got.cpu), append(p50, got.p50)
		}
		medians[i] = sample{cpu: median(cpu), p50: median(p50)}
	}
	return medians, nil
}
