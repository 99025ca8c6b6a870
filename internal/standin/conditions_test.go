package standin_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

func TestAReplyOverMaxPayloadTimesOutAndOpensTheBreaker(t *testing.T) {
	tasks := numbered(500)
	for i := range tasks {
		tasks[i].Description = strings.Repeat("x", 1700)
	}
	army := start(t, standin.Options{Tasks: tasks})
	same(t, "a small page", army.list().OK, true)
	same(t, "a large page", army.ask(standin.SubjectList, `{"limit":500}`).Error, ":timeout")
	army.list().holds(t, `"error":"{:circuit_open, `, `"code":"upstream_error"`)
	same(t, "another subject", army.create("x").OK, true)

	if traffic := army.Traffic(standin.SubjectList); traffic.Requests != 3 || traffic.LargestReply < 1<<20 || traffic.ReplyBytes <= traffic.LargestReply {
		t.Errorf("traffic = %+v", traffic)
	}
	army.ResetTraffic()
	size := len(army.create("y").raw)
	same(t, "traffic after a reset", army.TotalTraffic(), standin.Traffic{Requests: 1, ReplyBytes: size, LargestReply: size})
}

func TestFiveFailuresOrOneTimeoutOpenTheBreaker(t *testing.T) {
	army := start(t, standin.Options{Conditions: standin.Conditions{Breaker: true, TaskBotDown: true}})
	for range 5 {
		same(t, "with the task bot down", army.create("x").Error, ":no_responders")
	}
	army.Set(standin.Conditions{Breaker: true, TimesOut: true})
	army.create("x").holds(t, "{:circuit_open, ")
	same(t, "tasks made", len(army.Tasks()), 0)

	army.CloseBreakers()
	same(t, "a late answer", army.create("x").Error, ":timeout")
	army.create("x").holds(t, "{:circuit_open, ")
	same(t, "tasks made", len(army.Tasks()), 1)

	army.Set(standin.Conditions{BreakerTime: 20 * time.Millisecond})
	army.OpenBreaker(standin.SubjectCreate)
	testbed.Eventually(t, "the breaker closes", func() bool { return army.create("x").OK })
}

func TestSearchIsDegradedWhileItsBreakerIsOpen(t *testing.T) {
	army := start(t, standin.Options{Tasks: append(numbered(100), standin.Task{Title: "x", Description: "gate"})})
	army.OpenBreaker(standin.SubjectSearch)
	army.search("gate").holds(t, `"ok":true,"data":{"tasks":[]}`)
	r := army.ask(standin.SubjectSearch, `{"query":"t","limit":20,"filters":{"status":"inbox"}}`)
	if n := len(r.Data.Tasks); n < 19 || n > 20 {
		t.Errorf("%d hits on a page of 20", n)
	}
}

func TestAStandbyRefusesWhatTheLeaderStores(t *testing.T) {
	army := start(t, standin.Options{Conditions: standin.Conditions{Standby: standin.StandbyFirstAnswer}})
	army.create("x").holds(t, `"error":":not_leader","code":"create_failed"`)
	same(t, "list", army.list().titles(), "x")
	army.complete(army.Tasks()[0].ID).holds(t, `"error":":not_found","code":"complete_failed"`)
	same(t, "status", army.Tasks()[0].Status, "completed")

	army.Set(standin.Conditions{Standby: standin.StandbyBothAnswers})
	inbox := testbed.Must(army.conn.SubscribeSync("replies"))
	testbed.Check(t, army.conn.PublishRequest(standin.SubjectCreate, "replies", []byte(`{"title":"y"}`)))
	for _, want := range []string{":not_leader", `"ok":true`} {
		reply{raw: string(testbed.Must(inbox.NextMsg(testbed.Patience)).Data)}.holds(t, want)
	}
}

func TestTheRarerFaultsOfAWrite(t *testing.T) {
	army := start(t, standin.Options{Conditions: standin.Conditions{UpstreamError: ":not_connected"}})
	same(t, "error", army.create("x").Error, ":not_connected")
	army.Set(standin.Conditions{WrapsRejections: true, StoresTwice: true})
	army.create(" ").holds(t, `{"ok":true,"data":{"ok":false,`)
	army.create("y")
	same(t, "list", army.list().titles(), "y,y")
}

func TestRequestsAreHandledOneAtATimeInOrderAfterTheSenderHasLeft(t *testing.T) {
	const each = 5 * time.Millisecond
	army := start(t, standin.Options{Conditions: standin.Conditions{MessageTime: each}})
	began := time.Now()
	for i := range 10 {
		testbed.Check(t, army.conn.PublishRequest(standin.SubjectCreate, "nobody", fmt.Appendf(nil, `{"title":"%d"}`, i)))
	}
	army.ask(standin.SubjectRoll, `{"notation":"1d6"}`)
	var titles string
	for _, task := range army.Tasks() {
		titles += task.Title
	}
	same(t, "tasks stored before the roll was answered", titles, "0123456789")
	if took := time.Since(began); took < 11*each {
		t.Errorf("eleven requests took %v", took)
	}
}
