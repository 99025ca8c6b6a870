package tools

import (
	"context"
	"time"

	"aipibridge/internal/botarmy"
	"aipibridge/internal/outcome"
)

// An answer to an earlier call says its age from here on.
const notableAge = 30 * time.Second

// followJob sends a question, unless the caller has a job for it already, and passes
// the job's result to read. The first reply is awaited however long this call lasts.
func (c *call) followJob(ctx context.Context, question string, send func(*botarmy.Requester) (botarmy.Job, *outcome.Failure), read func(result []byte) *outcome.Failure) *outcome.Failure {
	jobs := c.box.jobs
	j, isNew := jobs.join(ctx, c.Grant.Name, c.Tool.Name+" "+question)
	if j == nil {
		return &outcome.Failure{Outcome: outcome.Unavailable, Detail: "the call ended before the question was sent", Certain: true}
	}
	if isNew {
		sender := call{Call: Call{Tool: c.Tool}, box: c.box, army: c.army} // it must not keep the request in memory
		go sender.startJob(j, send)
	}
	last := j.delivery.Swap(nil)
	if last != nil {
		last.Wait() // which may end the job
		return c.followJob(ctx, question, send, read)
	}
	delivery := c.newDelivery()
	defer j.delivery.Store(delivery)

	began := time.Now()
	var failed *outcome.Failure
	select {
	case <-j.replied:
		failed = j.failed
	case <-ctx.Done():
		failed = botarmy.StillWorking()
	}
	c.army.Waited += time.Since(began)
	if failed != nil {
		return failed
	}
	result, failed := c.army.Await(ctx, j.first, c.Progress)
	if failed != nil {
		if failed.Outcome == outcome.NotFound || failed.Outcome == outcome.Rejected {
			jobs.forget(j)
		}
		if failed.Outcome == outcome.NotFound && !isNew { // Bot Army has lost the job of an earlier call
			return c.followJob(ctx, question, send, read)
		}
		return failed
	}
	if failed := read(result); failed != nil {
		c.failJob(j, failed)
		return failed
	}
	delivery.OnWritten = func() { jobs.forget(j) }
	if age := time.Since(j.asked); !isNew && age >= notableAge {
		c.warn("This answers the question as it was asked %v ago.", age.Round(time.Second))
	}
	return nil
}

func (c *call) startJob(j *job, send func(*botarmy.Requester) (botarmy.Job, *outcome.Failure)) {
	defer close(j.replied)
	defer func() {
		if cause := recover(); cause != nil {
			j.failed = c.panicked(cause)
		}
		if j.failed != nil {
			c.failJob(j, j.failed)
		}
	}()
	j.first, j.failed = send(&c.army)
}

// failJob forgets a job, unless it timed out and sending it again could repeat what it did.
func (c *call) failJob(j *job, failed *outcome.Failure) {
	if c.Tool.Hints.Idempotent || failed.Outcome != outcome.Timeout {
		c.box.jobs.forget(j)
	}
}
