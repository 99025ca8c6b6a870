package main

import (
	"context"
	"errors"
	"fmt"
	"time"

	"golang.org/x/sync/errgroup"

	"aipibridge/bench/internal/army"
	"aipibridge/bench/internal/client"
	"aipibridge/bench/internal/load"
)

// A sample is what one spell of load cost.
type sample struct {
	cpu, p50, p99 float64 // microseconds for one unit of work
	perSecond     float64
}

func micros(d time.Duration) float64 { return float64(d) / float64(time.Microsecond) }

// measure runs a spell of load in which every unit of work makes one call.
func (r *rig) measure(d *deployment, spell func() (load.Result, error)) (sample, error) {
	requests := r.army.Requests()
	before, beforeErr := d.cpu()
	result, err := spell()
	after, afterErr := d.cpu()
	if err := errors.Join(err, beforeErr, afterErr); err != nil {
		return sample{}, err
	}
	calls := len(result.Times)
	if requests = r.army.Requests() - requests; requests != int64(calls) {
		return sample{}, fmt.Errorf("%d calls made %d requests of the responder", calls, requests)
	}
	return sample{
		cpu:       micros(after-before) / float64(calls),
		p50:       micros(load.Percentile(result.Times, 50)),
		p99:       micros(load.Percentile(result.Times, 99)),
		perSecond: float64(calls) / result.Elapsed.Seconds(),
	}, nil
}

// A crowd is a number of open sessions.
type crowd struct {
	pool     *client.Pool
	sessions []*client.Session
}

// gather opens count sessions, which take the targets in turn. Stdio has only one.
func gather(ctx context.Context, count int, targets ...client.Target) (*crowd, error) {
	if targets[0].Transport == client.Stdio {
		count = 1
	}
	c := &crowd{client.NewPool(), make([]*client.Session, count)}
	err := c.each(func(i int) (err error) {
		c.sessions[i], err = client.Connect(ctx, targets[i%len(targets)], c.pool)
		return err
	})
	if err != nil {
		c.close()
		return nil, err
	}
	return c, nil
}

// each visits the sessions a few at a time, until one fails.
func (c *crowd) each(visit func(i int) error) error {
	group, ctx := errgroup.WithContext(context.Background())
	group.SetLimit(8)
	for i := 0; i < len(c.sessions) && ctx.Err() == nil; i++ {
		group.Go(func() error {
			if err := visit(i); err != nil {
				return fmt.Errorf("session %d of %d: %w", i+1, len(c.sessions), err)
			}
			return nil
		})
	}
	return group.Wait()
}

func (c *crowd) calling(job *army.Job) []load.Worker {
	workers := make([]load.Worker, len(c.sessions))
	for i, session := range c.sessions {
		workers[i] = func() error { return session.Call(job) }
	}
	return workers
}

func (c *crowd) close() {
	for _, session := range c.sessions {
		if session != nil {
			session.Close()
		}
	}
	c.pool.Close()
}

// visit connects afresh, shakes hands, lists the tools, does its business and leaves.
func visit(ctx context.Context, target client.Target, business func(*client.Session) error) error {
	pool := client.NewPool()
	defer pool.Close()
	session, err := client.Connect(ctx, target, pool)
	if err != nil {
		return err
	}
	defer session.Close()
	if _, err := session.ListTools(); err != nil {
		return err
	}
	return business(session)
}
