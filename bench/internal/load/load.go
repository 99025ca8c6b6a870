// Package load offers work to a server and times it.
package load

import (
	"cmp"
	"context"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"
	"golang.org/x/sys/unix"
)

// A Worker does one unit of work at a time.
type Worker func() error

// A Result holds the time that each unit of work took.
type Result struct {
	Times   []time.Duration
	Elapsed time.Duration
}

// Closed keeps every worker busy for span, and has each work at least once.
func Closed(ctx context.Context, workers []Worker, span time.Duration) (Result, error) {
	end := time.Now().Add(span)
	return run(ctx, workers, func(done int) (time.Time, bool) {
		now := time.Now()
		return now, done == 0 || now.Before(end)
	})
}

// Open offers work at even intervals, however the server fares. Time counts from
// when a unit was due, so a stall is charged to everything that queued behind it.
func Open(ctx context.Context, workers []Worker, perSecond int, span time.Duration) (Result, error) {
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	interval := time.Second / time.Duration(perSecond)
	count := max(1, int(span/interval))
	queue := make(chan time.Time, count)
	go func() {
		defer close(queue)
		due := time.Now()
		for i := 0; i < count && ctx.Err() == nil; i++ {
			due = due.Add(interval)
			sleepUntil(due)
			queue <- due
		}
	}()
	return run(ctx, workers, func(int) (time.Time, bool) {
		due, ok := <-queue
		return due, ok
	})
}

// sleepUntil asks the kernel, because time.Sleep may be a millisecond late, which
// is longer than a call takes.
func sleepUntil(due time.Time) {
	for wait := time.Until(due); wait > 0; wait = time.Until(due) {
		span := unix.NsecToTimespec(int64(wait))
		_ = unix.Nanosleep(&span, nil) // interrupted: sleep the rest
	}
}

// run stops at the first error. next is told how much its worker has done.
func run(ctx context.Context, workers []Worker, next func(done int) (since time.Time, ok bool)) (Result, error) {
	group, ctx := errgroup.WithContext(ctx)
	times := make([][]time.Duration, len(workers))
	start := time.Now()
	for i, work := range workers {
		group.Go(func() error {
			for ctx.Err() == nil {
				since, ok := next(len(times[i]))
				if !ok {
					return nil
				}
				if err := work(); err != nil {
					return err
				}
				times[i] = append(times[i], time.Since(since))
			}
			return context.Cause(ctx)
		})
	}
	err := group.Wait()
	return Result{Elapsed: time.Since(start), Times: slices.Concat(times...)}, err
}

// Percentile returns the least value that p percent of the values do not exceed.
func Percentile[T cmp.Ordered](values []T, p int) T {
	return slices.Sorted(slices.Values(values))[(len(values)*p+99)/100-1]
}
