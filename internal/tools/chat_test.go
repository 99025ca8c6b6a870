package tools_test

import (
	"context"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"aipibridge/internal/standin"
)

const (
	stillWorking = "still_working"
	pending      = `{"status":"pending"}`
	finished     = `{"ok":true,"status":"completed","result":{"response":"Three bots."}}`
)

// polls answers each poll with the next body, and all further ones with the last.
func (r *rig) polls(bodies ...string) {
	var count atomic.Int64
	r.army.Intercept(standin.SubjectJobStatus, func(request *nats.Msg, _ []byte) {
		standin.Deliver(request, []byte(fill(bodies[min(int(count.Add(1)), len(bodies))-1], chat)))
	})
}

func (r *rig) wantAsked(t *testing.T, times int) {
	t.Helper()
	if asked := r.army.Handled(standin.SubjectChat); asked != times {
		t.Fatalf("Bot Army was asked %d times, want %d", asked, times)
	}
}

// giveUp asks, and runs out of time as soon as a poll has found the job unfinished.
func (c caller) giveUp() result {
	ctx, end := context.WithCancelCause(context.Background())
	defer end(nil)
	c.ctx = ctx
	return c.onProgress(func() { end(context.DeadlineExceeded) }).callUsual(chat)
}

func TestEveryJobStatus(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{})
	for _, row := range []struct {
		status, outcome string
		kept            bool // the same question then picks up the same job
	}{
		{finished, "ok", false},
		{`{"ok":true,"status":"completed","result":{"data":{"response":"Three bots."}}}`, "ok", false},
		{`{"ok":true,"status":"completed","result":"Three bots.","error":null}`, "ok", false},

		{pending, stillWorking, true},
		{`{"ok":true,"status":"processing"}`, stillWorking, true},
		{`{"ok":true,"status":"thinking","result":"Half an answer"}`, stillWorking, true},

		{`{"ok":true,"status":"failed","error":"PRIVATE"}`, rejected, false},
		{`{"ok":true,"status":"failed","error":":timeout"}`, rejected, false},
		{`{"ok":true,"status":"failed","error":":not_leader"}`, rejected, false},
		{`{"ok":true,"status":"completed","result":{"ok":false,"response":"PRIVATE"}}`, rejected, false},
		{`{"status":"error","error":"PRIVATE"}`, rejected, false},
		{`{"ok":false,"error":"PRIVATE"}`, notFound, false},
		{`{"ok":true,"status":"completed"}`, badReply, false},
		{`{"ok":true,"status":"completed","result":{"response":" "}}`, badReply, false},

		// These say nothing about the job.
		{`{"ok":false,"error":":timeout","code":"upstream_error"}`, timeout, true},
		{`{"ok":false,"error":":no_responders","code":"upstream_error"}`, timeout, true},
		{``, badReply, true},
		{`ok`, badReply, true},
		{`{}`, badReply, true},
		{`{"ok":true}`, badReply, true},
		{`{"status":"completed","result":"Three bots."}`, badReply, true},
		{`{"ok":true,"status":"completed","result":"Three bots.","error":"PRIVATE"}`, badReply, true},
		{`{"ok":true,"status":"completed","result":"Three bo`, badReply, true},
	} {
		t.Run(row.status, func(t *testing.T) {
			asked := r.army.Handled(standin.SubjectChat) + 2
			if row.kept {
				asked--
			}
			c := r.caller()
			r.polls(row.status)
			got := c.giveUp().want(t, row.outcome)
			wantNothingPrivate(t, got.encoded)
			if row.outcome == "ok" && got.text != "Three bots." {
				t.Fatalf("the answer is %q", got.text)
			}
			r.polls(finished)
			c.callUsual(chat).want(t, "ok", "Three bots.")
			r.wantAsked(t, asked)
		})
	}
	wantNothingPrivate(t, r.logSoFar())
}

func TestPollingOutlastsAFaultAndReportsProgress(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{})
	r.polls(pending, `{"ok":false,"error":":timeout","code":"upstream_error"}`, finished)
	notified := 0
	r.caller().onProgress(func() { notified++ }).callUsual(chat).want(t, "ok", "Three bots.")
	if r.wantAsked(t, 1); notified != 2 {
		t.Fatalf("%d notifications, want 2", notified)
	}
}

func TestAJobThatOutlastsTheTimeoutIsStillWorking(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{})
	r.polls(pending)
	r.caller(impatient).callUsual(chat).want(t, stillWorking, "same question again")
}

func TestAJobBelongsToOneCallerAndOneQuestion(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{})
	owner := r.caller()
	polls := r.overhear(standin.SubjectJobStatus, standin.Replace(pending))
	owner.giveUp().want(t, stillWorking)
	job := string(next(t, polls).Data)

	polls = r.overhear(standin.SubjectJobStatus, standin.Deliver)
	for _, row := range []struct {
		who       caller
		arguments string
		sameJob   bool
	}{
		{r.caller(), usualArguments[chat], false},
		{r.caller(), `{"query":"what is next",` + job[1:], false},
		{owner, `{"query":"what is last"}`, false},
		{owner, `{"query":" what is next "}`, true},
		{owner, usualArguments[chat], false}, // its answer has been delivered
	} {
		row.who.call(chat, row.arguments).want(t, "ok")
		if polled := string(next(t, polls).Data); (polled == job) != row.sameJob {
			t.Fatalf("%s asking %s polled %s; the first job is %s", row.who.grant.Name, row.arguments, polled, job)
		}
	}
}

func TestAnAnswerIsKeptUntilItIsDeliveredAndNoLonger(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{})
	c := r.caller()
	gone := c
	gone.away = true
	gone.callUsual(chat).want(t, "ok", "no open tasks")
	r.caller().callUsual(create).want(t, "ok")
	c.callUsual(chat).want(t, "ok", "no open tasks")
	c.callUsual(chat).want(t, "ok", "Oil the gate")
	r.wantAsked(t, 2)
}

func TestAWriteKeepsAJobThatItsCallerWasToldToPickUp(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{})
	c := r.caller()
	r.polls(pending, finished)
	c.giveUp().want(t, stillWorking)
	c.callUsual(create).want(t, "ok")
	c.callUsual(chat).want(t, "ok", "Three bots.")
	r.wantAsked(t, 1)
}

func TestAQuestionThatTimedOutInBotArmyIsNotSentAgain(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{})
	r.answer(chat, `{"ok":false,"error":":timeout","code":"upstream_error"}`)
	c := r.caller()
	for range 3 {
		c.callUsual(chat).want(t, timeout, "may have acted", "not sent again")
	}
	r.wantAsked(t, 1)
}

func TestAJobThatBotArmyLostIsAskedAnewOnce(t *testing.T) {
	t.Parallel()
	const lost = `{"ok":false,"error":":not_found"}`
	r := newRig(t, standin.Options{})
	c := r.caller()
	r.polls(pending, lost, finished, pending, lost)
	c.giveUp().want(t, stillWorking)
	c.callUsual(chat).want(t, "ok")
	r.wantAsked(t, 2)
	c.giveUp().want(t, stillWorking)
	c.callUsual(chat).want(t, notFound)
	r.wantAsked(t, 4)
}

func TestARepeatFindsTheJobOfACallerThatLeftBeforeItStarted(t *testing.T) {
	t.Parallel()
	r := newRig(t, standin.Options{})
	heard, release := r.hold(standin.SubjectChat)
	c := r.caller()
	leaver := c
	ctx, leave := context.WithCancel(t.Context())
	leaver.ctx = ctx
	left := leaver.start(chat, usualArguments[chat])
	next(t, heard)
	leave()

	late := c
	ctx, cancel := context.WithTimeout(t.Context(), time.Second)
	defer cancel()
	late.ctx = ctx
	late.callUsual(chat).want(t, stillWorking)

	repeat := c.start(chat, usualArguments[chat])
	release()
	next(t, repeat).want(t, "ok")
	next(t, left)
	r.wantAsked(t, 1)
}
