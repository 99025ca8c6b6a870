package tools_test

import (
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

const (
	stillWorking = "still_working"
	jobPending   = `{"status":"pending"}`
	jobFinished  = `{"ok":true,"status":"completed","result":{"response":"Three bots."}}`
	jobLost      = `{"ok":false,"error":":not_found"}`
)

// pollsGet answers each poll with the next body, and all further ones with the last.
func (rig *callersRig) pollsGet(bodies ...string) {
	var count atomic.Int64
	rig.Army.Intercept(standin.SubjectJobStatus, func(request *nats.Msg, _ []byte) {
		standin.Deliver(request, []byte(bodies[min(int(count.Add(1)), len(bodies))-1]))
	})
}

// askUntil repeats a question, which an impatient caller may need to on a busy machine.
func (c toolCaller) askUntil(outcome, arguments string) (got rawResult) {
	c.t.Helper()
	testbed.Eventually(c.t, "the outcome is "+outcome, func() bool {
		got = c.Call(chat, arguments)
		return got.Outcome() != stillWorking || outcome == stillWorking
	})
	return got.Want(c.t, outcome)
}

func TestEveryJobStatus(t *testing.T) {
	t.Parallel()
	type jobStatus struct {
		status, outcome string
		kept            bool // the same question then picks up the same job
	}
	rows := []jobStatus{
		{jobFinished, "ok", false},
		{`{"ok":true,"status":"completed","result":{"data":{"response":"Three bots."}}}`, "ok", false},
		{`{"ok":true,"status":"completed","result":"Three bots.","error":null}`, "ok", false},

		{jobPending, stillWorking, true},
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
	}
	rig := startWithCallers(t, standin.Options{})
	// A row's number is its question and its job's id.
	numberIn := func(request *nats.Msg) int {
		return testbed.Must(strconv.Atoi(strings.Split(string(request.Data), `"`)[3]))
	}
	asked, finished := make([]atomic.Int64, len(rows)), make([]atomic.Bool, len(rows))
	rig.Army.Intercept(standin.SubjectChat, func(request *nats.Msg, _ []byte) {
		asked[numberIn(request)].Add(1)
		standin.Deliver(request, fmt.Appendf(nil, `{"job_id":"%d","status":"accepted"}`, numberIn(request)))
	})
	rig.Army.Intercept(standin.SubjectJobStatus, func(request *nats.Msg, _ []byte) {
		status := rows[numberIn(request)].status
		if finished[numberIn(request)].Load() {
			status = jobFinished
		}
		standin.Deliver(request, []byte(fill(status, chat)))
	})
	atOnce(t, rows, func(t *testing.T, n int, row jobStatus) {
		c, wantAsked := rig.caller(), int64(2)
		if row.kept {
			c, wantAsked = rig.impatient(), 1
		}
		c.t = t
		question := fmt.Sprintf(`{"query":"%d"}`, n)
		got := c.askUntil(row.outcome, question)
		wantNothingPrivate(t, got.raw)
		if row.outcome == "ok" && got.Text != "Three bots." {
			t.Fatalf("the answer is %q", got.Text)
		}
		finished[n].Store(true)
		c.askUntil("ok", question)
		if asked[n].Load() != wantAsked {
			t.Fatalf("after %s, Bot Army was asked %d times, want %d", row.status, asked[n].Load(), wantAsked)
		}
	})
	wantNothingPrivate(t, rig.Stderr())
}

func TestPollingOutlastsAFault(t *testing.T) {
	t.Parallel()
	rig := startWithCallers(t, standin.Options{})
	rig.pollsGet(jobPending, `{"ok":false,"error":":timeout","code":"upstream_error"}`, jobFinished)
	rig.caller().callUsual(chat).Want(t, "ok", "Three bots.")
	wantHandled(t, rig.Rig, standin.SubjectChat, 1)
}

func TestAJobIsKeptForOneCallerAndOneQuestionUntilItIsAnswered(t *testing.T) {
	t.Parallel()
	rig := startWithCallers(t, standin.Options{})
	owner := rig.impatient()
	polls := rig.overhear(standin.SubjectJobStatus, standin.Replace(jobPending))
	owner.callUsual(chat).Want(t, stillWorking, "same question again")
	job := string(receive(t, polls).Data)
	owner.callUsual(create) // a write forgets only the jobs that their caller left without an answer

	rig.pollsGet(jobFinished)
	for _, row := range []struct {
		who       toolCaller
		arguments string
		asked     int // so far
	}{
		{rig.caller(), usualArguments[chat], 2},
		{rig.caller(), `{"query":"what is next",` + job[1:], 3},
		{owner, `{"query":"what is last"}`, 4},
		{owner, `{"query":" what is next "}`, 4},
		{owner, usualArguments[chat], 5},
	} {
		row.who.askUntil("ok", row.arguments)
		wantHandled(t, rig.Rig, standin.SubjectChat, row.asked)
	}
}

func TestARepeatFindsTheJobOfACallerThatHungUp(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{})
	release := rig.Army.Hold(standin.SubjectChat)
	hangUp(t, rig, testbed.Token, chat, howMany, func() { rig.AwaitHandled(standin.SubjectChat, 1) })
	rig.AwaitLog("call", "tool", chat)
	release()
	rig.Call(chat, howMany).Want(t, "ok")
	wantHandled(t, rig, standin.SubjectChat, 1)
}

func TestAQuestionThatTimedOutInBotArmyIsNotSentAgain(t *testing.T) {
	t.Parallel()
	rig := startWithCallers(t, standin.Options{})
	rig.answer(chat, `{"ok":false,"error":":timeout","code":"upstream_error"}`)
	c := rig.caller()
	for range 3 {
		c.callUsual(chat).Want(t, timeout, "may have acted", "not sent again")
	}
	wantHandled(t, rig.Rig, standin.SubjectChat, 1)
}

func TestAJobThatBotArmyLostIsAskedAnewOnce(t *testing.T) {
	t.Parallel()
	rig := startWithCallers(t, standin.Options{})
	c := rig.impatient()
	rig.pollsGet(jobPending)
	c.callUsual(chat).Want(t, stillWorking)
	rig.pollsGet(jobLost)
	c.askUntil(notFound, usualArguments[chat])
	wantHandled(t, rig.Rig, standin.SubjectChat, 2)
}
