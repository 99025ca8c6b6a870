package main

import (
	"context"
	"fmt"

	"golang.org/x/sync/errgroup"

	"aipibridge/bench/internal/backend"
	"aipibridge/bench/internal/client"
	"aipibridge/bench/internal/load"
)

// A sessionGroup is a number of open sessions that share their idle connections.
type sessionGroup struct {
	pool     *client.Pool
	sessions []*client.Session
}

// openSessions has the sessions take the targets in turn. Stdio has only one.
func openSessions(ctx context.Context, count int, targets []client.Target) (*sessionGroup, error) {
	if targets[0].Transport == client.Stdio {
		count = 1
	}
	g := &sessionGroup{client.NewPool(), make([]*client.Session, count)}
	err := g.each(func(i int) (err error) {
		g.sessions[i], err = client.Connect(ctx, targets[i%len(targets)], g.pool)
		return err
	})
	if err != nil {
		g.close()
		return nil, err
	}
	return g, nil
}

// each calls fn for a few sessions at a time, until one fails.
func (g *sessionGroup) each(fn func(i int) error) error {
	group, ctx := errgroup.WithContext(context.Background())
	group.SetLimit(8)
	for i := 0; i < len(g.sessions) && ctx.Err() == nil; i++ {
		group.Go(func() error {
			if err := fn(i); err != nil {
				return fmt.Errorf("session %d of %d: %w", i+1, len(g.sessions), err)
			}
			return nil
		})
	}
	return group.Wait()
}

func (g *sessionGroup) workers(job *backend.Job) []load.Worker {
	workers := make([]load.Worker, len(g.sessions))
	for i, session := range g.sessions {
		workers[i] = func() error { return session.Call(job) }
	}
	return workers
}

func (g *sessionGroup) close() {
	for _, session := range g.sessions {
		if session != nil {
			session.Close()
		}
	}
	g.pool.Close()
}

// withSession connects afresh, initializes, lists the tools, calls fn and disconnects.
func withSession(ctx context.Context, target client.Target, fn func(*client.Session) error) error {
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
	return fn(session)
}

// callOnce makes one call on a session of its own.
func callOnce(ctx context.Context, target client.Target, job *backend.Job) error {
	return withSession(ctx, target, func(s *client.Session) error { return s.Call(job) })
}
