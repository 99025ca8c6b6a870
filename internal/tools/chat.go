package tools

import (
	"context"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/botarmy"
)

var chatQuestion = &param{name: "query", about: "The question or request, in plain words", required: true}

var chatTool = Tool{
	Set: access.Chat, Name: "bridge_chat", Title: "Ask Bot Army",
	Description: "Put a question to Bot Army. If the result is still_working, ask exactly the same question again to get the answer.",
	// What chat can do is not known.
	Hints:  Hints{Destructive: true, OpenWorld: true},
	params: []*param{chatQuestion},
	run:    askBotArmy,
}

// Quick answers are fetched quickly, and slow ones as rarely as Bot Army's own callers do.
const (
	firstPoll = 100 * time.Millisecond
	lastPoll  = time.Second
)

type chatRequest struct {
	Query string `json:"query"`
}

type jobRequest struct {
	JobID string `json:"job_id"`
}

type chatReply struct {
	JobID    string `json:"job_id"`
	Response string `json:"response"`
}

type jobReply struct {
	Result contents[chatReply] `json:"result"`
}

func askBotArmy(ctx context.Context, c *call) (answer, *failure) {
	question := c.args.of(chatQuestion).text
	j, isNew := c.box.jobs.find(c.Grant.Name, question)
	if isNew {
		c.startJob(ctx, j, question)
	}
	text, failed := c.awaitJob(ctx, j)
	if failed != nil && failed.reason == notFound && !isNew {
		return askBotArmy(ctx, c) // Bot Army has forgotten the job of an earlier call, and now so has the bridge
	}
	if failed != nil {
		return answer{}, failed
	}
	jobs := c.box.jobs // the func can outlive the call, and must not keep its request in memory
	c.Output.OnDelivery(func() { jobs.forget(j) })
	return answer{width: len(text), render: func(_, width int) Result { return Result{Text: cut(text, width)} }}, nil
}

// startJob waits for the job's id even if the caller leaves after asking, so that a repeat finds it.
func (c *call) startJob(ctx context.Context, j *job, question string) {
	defer close(j.started)
	defer func() {
		if j.id == "" {
			c.box.jobs.forget(j)
		}
	}()
	if deadline, _ := ctx.Deadline(); ctx.Err() == nil {
		var cancel context.CancelFunc
		ctx, cancel = context.WithDeadline(context.WithoutCancel(ctx), deadline)
		defer cancel()
	}
	r, failed := ask[chatReply](ctx, c, botarmy.SubjectChat, chatRequest{question})
	if j.failed = failed; failed == nil {
		j.id, j.text = jobOrText(r)
	}
}

func jobOrText(r *reply[chatReply]) (id, text string) {
	text = answerText(contents[chatReply]{object: r})
	for layer := range r.layers() {
		id, completed := layer.Fields.JobID, layer.Status == "" || layer.Status == "completed"
		switch {
		case len(id) > longestJobID:
			return "", ""
		case !blank(id) && (!completed || blank(text)):
			return id, ""
		case unfinished(layer.Status):
			return "", "" // a text would be an acknowledgement, not the answer
		}
	}
	return "", text
}

// answerText finds the innermost answer: a "response", or a bare text.
func answerText(c contents[chatReply]) (text string) {
	for c.object != nil {
		if !blank(c.object.Fields.Response) {
			text = c.object.Fields.Response
		}
		c = c.object.Data
	}
	if bare, _ := textOf(c.other); c.other.Kind() == '"' && !blank(bare) {
		return bare
	}
	return text
}

func (c *call) awaitJob(ctx context.Context, j *job) (string, *failure) {
	// What the caller is told if time runs out now.
	latest := notFinished()
	outOfTime := func() (string, *failure) {
		latest.advice = "Ask exactly the same question again to pick up the same job."
		return "", latest
	}
	if !j.awaitStart(ctx) {
		return outOfTime()
	}
	switch {
	case j.failed != nil:
		return "", j.failed
	case j.id == "" && blank(j.text):
		return "", noEvidence("an answer or a job")
	case j.id == "":
		return j.text, nil
	}

	for pause := firstPoll; ; pause = min(pause+pause/4, lastPoll) {
		select {
		case <-ctx.Done():
			return outOfTime()
		case <-time.After(pause):
		}
		text, failed := c.pollJob(ctx, j)
		switch {
		case failed == nil:
			return text, nil
		case failed.reason == stillWorking:
			latest = failed
		case failed.reason != unavailable && failed.reason != timeout:
			return "", failed
		case ctx.Err() == nil || pause == firstPoll:
			// Not "unavailable": the question itself did reach Bot Army.
			latest = fail(timeout, "the answer could not be fetched: "+failed.detail)
		}
		c.Output.Progress()
	}
}

// pollJob asks once, and forgets a job that can give no answer any more.
func (c *call) pollJob(ctx context.Context, j *job) (string, *failure) {
	r, failed := ask[jobReply](ctx, c, botarmy.SubjectJobStatus, jobRequest{j.id})
	if r == nil {
		return "", failed
	}
	switch result := r.Fields.Result; {
	case r.Status == "failed", result.object.refusal() != nil:
		// The error is the job's own: a ":timeout" in it does not mean "poll again".
		failed = jobFailed()
	case failed != nil && failed.reason != rejected && failed.reason != notFound:
		return "", failed
	case failed != nil && r.OK != nil && !*r.OK:
		failed = &failure{reason: notFound, detail: "Bot Army no longer knows the chat job", advice: "Ask again."}
	case failed != nil:
		failed = jobFailed()
	case r.saysOK() && r.Status == "completed":
		if text := answerText(result); !blank(text) {
			return text, nil
		}
		failed = noEvidence("an answer")
	case unfinished(r.Status), r.saysOK() && r.Status != "":
		return "", notFinished()
	default:
		return "", noEvidence("the job's status")
	}
	c.box.jobs.forget(j)
	return "", failed
}

func unfinished(status string) bool {
	return status == "accepted" || status == "pending" || status == "processing"
}

func notFinished() *failure { return fail(stillWorking, "Bot Army has not finished its answer") }

func jobFailed() *failure {
	return &failure{reason: rejected, detail: "Bot Army's chat job failed", advice: "Ask again, or in other words."}
}
