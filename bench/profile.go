package main

import (
	"context"
	"os"
	"path/filepath"
	"time"

	"aipibridge/bench/internal/backend"
	"aipibridge/bench/internal/client"
	"aipibridge/bench/internal/load"
	"aipibridge/bench/internal/server"
)

type profileCmd struct {
	File     string        `arg:"" help:"Where the profile goes."`
	Duration time.Duration `default:"40s" help:"Time under load."`
	Load     string        `default:"mixed" enum:"mixed,roll,list" help:"Every tool, or only one of the two calls that compare times."`
}

// Run loads one bridge with every tool over SSE and /mcp, and most with the commonest calls.
func (c *profileCmd) Run(ctx context.Context, r *rig) error {
	roll, list := backend.Roll(2), backend.List(50, backend.ASCII)
	jobs := append(backend.Usual(), roll, roll, roll, roll, list, list, list,
		backend.Filter(300, backend.ASCII), backend.Search(300, backend.NonASCII), backend.CompleteByTitle(300, backend.ASCII))

	switch c.Load {
	case "roll":
		jobs = []*backend.Job{roll}
	case "list":
		jobs = []*backend.Job{list}
	}

	ctx, cancel := bounded(ctx, c.Duration)
	defer cancel()
	// A run that fails leaves the old profile alone.
	recorded := filepath.Join(r.dir, "cpu.pprof")
	r.launcher.Set("BENCH_PROFILE", recorded)
	d, err := r.deploy(ctx, setup{server: server.Profiled, transport: client.SSE})
	if err != nil {
		return err
	}
	defer d.stop()
	streamable := d.targets[0]
	streamable.Transport = client.MCP
	group, err := openSessions(ctx, 16, append(d.targets, streamable))
	if err != nil {
		return err
	}
	defer group.close()
	for _, job := range jobs {
		r.responder.Expect(job)
		if _, err := load.Closed(ctx, group.workers(job), c.Duration/time.Duration(len(jobs))); err != nil {
			return err
		}
	}
	if err := d.processes[0].EndProfile(); err != nil {
		return err
	}
	profile, err := os.ReadFile(recorded)
	if err != nil {
		return err
	}
	return os.WriteFile(c.File, profile, 0o644)
}
