package tools

import (
	"context"
	"fmt"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/botarmy"
	"aipibridge/internal/outcome"
)

var chatQuestion = &param{name: "query", about: "The question or request, in plain words", required: true}

var chatTool = Tool{
	Set: access.Chat, Name: "bridge_chat", Title: "Ask Bot Army",
	Description: "Put a question to Bot Army that no other tool answers. It can be slow: " +
		"if the result is still_working, ask exactly the same question again to get the answer.",
	// What chat can do is not known.
	Hints:  Hints{Destructive: true, OpenWorld: true},
	params: []*param{chatQuestion},
	run:    askBotArmy,
}

const (
	// Quick answers are fetched quickly, and slow ones as rarely as Bot Army's own callers do.
	firstPoll = 100 * time.Millisecond
	lastPoll  = time.Second

	// An answer to an earlier call says its age from here on.
	notableAge = 30 * time.Second
)

func askBotArmy(ctx context.Context, c *call) (answer, *outcome.Failure) {
	if ctx.Err() != nil {
		return answer{}, outcome.Fail(outcome.Unavailable, "the call ended before the question was sent")
	}
	jobs, question := c.box.jobs, c.args.of(chatQuestion).text
	j, match := jobs.join(c.Grant.Name, question)
	defer jobs.leave(j)
	switch {
	case match == newJob:
		c.startJob(j, question)
	case match == abandonedJob && c.hasEnded(ctx, j):
		jobs.forget(j)
		return askBotArmy(ctx, c)
	}

	text, failed := c.awaitJob(ctx, j)
	switch {
	case failed == nil:
	case failed.Outcome == outcome.NotFound && match != newJob:
		return askBotArmy(ctx, c) // Bot Army has forgotten the job of an earlier call, and now so has the bridge
	default:
		c.Output.OnDelivery(func() { jobs.expectReturn(j) })
		return answer{}, failed
	}
	if age := time.Since(j.asked); match != newJob && age >= notableAge {
		c.warn("This answers the question as it was asked %v ago.", age.Round(time.Second))
	}
	c.Output.OnDelivery(func() { jobs.forget(j) })
	return answer{width: len(text), render: func(_, width int) Result {
		result := Result{Text: cut(text, width)}
		if c.warnings != nil || c.args.ignored != nil { // otherwise the text says it all
			result.Data = struct {
				Answer string `json:"answer"`
			}{result.Text}
		}
		return result
	}}, nil
}

// startJob sends the question, and listens for the first reply however long this call lasts.
func (c *call) startJob(j *job, question string) {
	sender := call{box: c.box, army: c.army, room: c.room} // it must not keep the request in memory
	go func() {
		defer close(j.started)
		defer func() {
			if cause := recover(); cause != nil {
				j.failed = sender.panicked(cause)
			}
			if j.failed != nil && j.failed.Outcome != outcome.Timeout {
				sender.box.jobs.forget(j)
			}
		}()
		ctx, cancel := context.WithTimeout(context.Background(), jobLifetime)
		defer cancel()
		j.id, j.text, j.failed = sender.army.Chat(ctx, question, retryTime)
		j.text, j.failed = cut(j.text, sender.room), notSafeToRepeat(j.failed)
	}()
}

// notSafeToRepeat rewords a failure after which Bot Army may have acted on the question.
func notSafeToRepeat(failed *outcome.Failure) *outcome.Failure {
	if failed == nil || failed.Certain {
		return failed
	}
	reworded := outcome.Failure{Outcome: failed.Outcome, Detail: failed.Detail, Advice: "Bot Army may have acted on the question. "}
	if failed.Outcome == outcome.Timeout || failed.Outcome == outcome.Unavailable {
		reworded.Outcome = outcome.Timeout
		reworded.Advice += fmt.Sprintf("The same question is not sent again for %v.", retryTime)
	} else {
		reworded.Advice += "Ask again only if repeating it does no harm."
	}
	return &reworded
}

// hasEnded reports whether Bot Army is known to be through with a job.
func (c *call) hasEnded(ctx context.Context, j *job) bool {
	if !j.hasStarted() || j.id == "" {
		return j.hasStarted()
	}
	_, failed, over := c.army.Poll(ctx, j.id)
	return failed == nil || over
}

func (c *call) awaitJob(ctx context.Context, j *job) (string, *outcome.Failure) {
	// What the caller is told if time runs out now.
	latest := botarmy.StillWorking()
	outOfTime := func() (string, *outcome.Failure) {
		latest.Advice = "Ask exactly the same question again to pick up the same job."
		return "", latest
	}
	began := time.Now()
	select {
	case <-j.started:
	case <-ctx.Done():
	}
	c.army.Waited += time.Since(began)
	switch {
	case !j.hasStarted():
		return outOfTime()
	case j.id == "":
		return j.text, j.failed
	}

	for pause := firstPoll; ; pause = min(pause+pause/4, lastPoll) {
		select {
		case <-ctx.Done():
			return outOfTime()
		case <-time.After(pause):
		}
		text, failed, over := c.army.Poll(ctx, j.id)
		switch {
		case failed == nil:
			return text, nil
		case over:
			c.box.jobs.forget(j)
			return "", failed
		case failed.Outcome == outcome.BadReply:
			return "", failed
		case failed.Outcome == outcome.StillWorking:
			latest = failed
		case ctx.Err() == nil || pause == firstPoll:
			// Not "unavailable": the question itself did reach Bot Army.
			latest = outcome.Fail(outcome.Timeout, "the answer could not be fetched: "+failed.Detail)
		}
		c.Output.Progress()
	}
}
