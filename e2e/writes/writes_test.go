// Package writes tests that a write happens once, against the built bridge.
package writes

import (
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

const (
	create   = "gtd_task_create"
	complete = "gtd_task_complete"
	milk     = `{"title":"Buy milk"}`
	eggs     = `{"title":"Buy eggs"}`
)

type site struct {
	*testbed.Bridge
	t      *testing.T
	broker *testbed.Broker
	army   *standin.Army
}

func start(t *testing.T, env testbed.Env) *site {
	t.Parallel()
	broker := testbed.StartBroker(t)
	return &site{testbed.StartBridge(t, broker, env), t, broker, broker.StartArmy(standin.Options{})}
}

func (s *site) restart() {
	s.t.Helper()
	s.Restart()
	s.AwaitReady()
}

// call makes a call over /mcp that must end in this outcome.
func (s *site) call(tool, arguments, outcome string) testbed.Result {
	s.t.Helper()
	result := s.Client(testbed.Token).Call(tool, arguments)
	if result.Outcome() != outcome {
		s.t.Fatalf("%s %s: got %q, want %s", tool, arguments, result.Text, outcome)
	}
	return result
}

func (s *site) wantRepeat(result testbed.Result, taskID string) {
	s.t.Helper()
	if result.IsError || !result.Data.Repeat || result.Data.TaskID != taskID || !strings.Contains(result.Text, "repeat") {
		s.t.Fatalf("got %+v, want a repeat of task %s", result, taskID)
	}
}

func (s *site) wantTasks(n int) []standin.Task {
	s.t.Helper()
	tasks := s.army.Tasks()
	if len(tasks) != n {
		s.t.Fatalf("Bot Army has %d tasks, want %d", len(tasks), n)
	}
	return tasks
}

// holdReplies keeps back the replies to creates until the function is called.
func (s *site) holdReplies() (release func()) {
	gate := make(chan struct{})
	s.army.Intercept(standin.SubjectCreate, standin.Hold(gate))
	release = sync.OnceFunc(func() { close(gate) })
	s.t.Cleanup(release)
	return release
}

func (s *site) awaitTasks(n int) {
	s.t.Helper()
	testbed.Eventually(s.t, "Bot Army has the task", func() bool { return len(s.army.Tasks()) >= n })
}

func TestARepeatIsMergedWhateverCarriesIt(t *testing.T) {
	s := start(t, nil)
	first := s.call(create, `{"title":"Buy milk","priority":"high","labels":["home"]}`, "ok")
	if first.Data.Repeat || strings.Contains(first.Text, "repeat") {
		t.Fatalf("the first call is a repeat: %+v", first)
	}
	for _, spelling := range []string{
		`{"title":"Buy milk","priority":"high","labels":["home"]}`,
		`{ "labels":"home", "priority":"High", "title":"Buy \u006dilk", "context":null, "description":"" }`,
		`{"title":" Buy milk ","priority":"high","labels":["home"],"toolCallId":"call_2"}`,
	} {
		s.wantRepeat(s.call(create, spelling, "ok"), first.Data.TaskID)
		s.wantRepeat(s.Client(testbed.Token).Connect().Call(create, spelling), first.Data.TaskID)
	}
	s.wantTasks(1)
	s.call(create, `{"title":"Buy milk","priority":"low","labels":["home"]}`, "ok")
	s.wantTasks(2)
}

func TestConcurrentRepeatsAreSentOnce(t *testing.T) {
	s := start(t, nil)
	release := s.holdReplies()
	var streams []*testbed.Stream
	for id := range 12 {
		stream := s.Client(testbed.Token).Connect()
		stream.Send(testbed.CallRequest(id, create, milk))
		streams = append(streams, stream)
	}
	s.awaitTasks(1)
	release()
	firsts := 0
	for _, stream := range streams {
		if result := stream.Next().ToolResult(t); result.Data.Repeat || result.IsError {
			s.wantRepeat(result, s.wantTasks(1)[0].ID)
		} else {
			firsts++
		}
	}
	if firsts != 1 {
		t.Errorf("%d calls were told that they came first", firsts)
	}
}

func TestReadsAndDiceAreNeverMerged(t *testing.T) {
	s := start(t, nil)
	for range 2 {
		s.call("random_roll", `{"notation":"d20"}`, "ok")
		s.call("gtd_task_list", `{}`, "ok")
	}
	if rolls, lists := s.army.Handled(standin.SubjectRoll), s.army.Handled(standin.SubjectList); rolls != 2 || lists != 2 {
		t.Errorf("%d rolls and %d lists were sent", rolls, lists)
	}
}

func TestARepeatDoesNotCountAgainstTheWriteLimit(t *testing.T) {
	s := start(t, testbed.Env{"WRITE_LIMIT": "1"})
	first := s.call(create, milk, "ok")
	s.call(create, eggs, "rate_limited")
	s.wantRepeat(s.call(create, milk, "ok"), first.Data.TaskID)
}

func TestALateReplySettlesTheRetry(t *testing.T) {
	s := start(t, testbed.Env{"TIMEOUT": "1s"})
	release := s.holdReplies()
	s.call(create, milk, "outcome_unknown")
	if again := s.call(create, milk, "outcome_unknown"); !strings.Contains(again.Text, "repeat") {
		t.Errorf("the repeat does not say that it is one: %s", again.Text)
	}
	release()
	s.AwaitLog("write settled late", "outcome", "ok", "tool", create)
	s.wantRepeat(s.call(create, milk, "ok"), s.wantTasks(1)[0].ID)
}

func TestAWriteOutlivesItsCaller(t *testing.T) {
	for name, leave := range map[string]func(*testbed.Stream){
		"hanging up": (*testbed.Stream).Close,
		"cancelling": func(stream *testbed.Stream) {
			stream.Send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":7}}`)
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, nil)
			release := s.holdReplies()
			stream := s.Client(testbed.Token).Connect()
			stream.Send(testbed.CallRequest(7, create, milk))
			s.awaitTasks(1)
			leave(stream)
			time.AfterFunc(100*time.Millisecond, release)
			s.wantRepeat(s.call(create, milk, "ok"), s.wantTasks(1)[0].ID)
		})
	}
}

func TestAnUnknownWriteIsSentAgainOnlyAfterTheWindow(t *testing.T) {
	s := start(t, testbed.Env{"WRITE_WINDOW": "3s"})
	s.army.Intercept(standin.SubjectCreate, standin.Replace(""))
	before := time.Now()
	s.call(create, milk, "outcome_unknown")
	s.army.Intercept(standin.SubjectCreate, nil)
	testbed.Eventually(t, "the write is sent again", func() bool {
		time.Sleep(100 * time.Millisecond)
		return !s.Client(testbed.Token).Call(create, milk).IsError
	})
	s.wantTasks(2)
	if held := time.Since(before); held < 3*time.Second {
		t.Errorf("held for only %v", held)
	}
}

func TestAWriteThatDidNotHappenMayBeTriedAgainAtOnce(t *testing.T) {
	s := start(t, nil)
	s.army.Stop()
	s.call(create, milk, "unavailable")
	s.army = s.broker.StartArmy(standin.Options{})
	if s.call(create, milk, "ok").Data.Repeat {
		t.Error("the retry is a repeat")
	}
	s.wantTasks(1)
}

func TestARepeatIsAnsweredWhileTheBrokerIsDown(t *testing.T) {
	s := start(t, nil)
	first := s.call(create, milk, "ok")
	s.broker.Stop()
	testbed.Eventually(t, "the bridge notices", func() bool {
		return s.Client("").Do(http.MethodGet, "/ready", "").Status != http.StatusOK
	})
	s.wantRepeat(s.call(create, milk, "ok"), first.Data.TaskID)
	s.call(create, eggs, "unavailable")
}

func TestACompletedTaskCanBeAddedAgain(t *testing.T) {
	for _, crash := range []bool{false, true} {
		t.Run(fmt.Sprint("crash ", crash), func(t *testing.T) {
			s := start(t, nil)
			id := s.call(create, milk, "ok").Data.TaskID
			s.call(complete, fmt.Sprintf(`{"task_id":%q}`, strings.ToUpper(id)), "ok")
			if crash {
				s.restart()
			}
			s.wantRepeat(s.call(complete, fmt.Sprintf(`{"task_id":%q}`, id), "ok"), id)
			if again := s.call(create, milk, "ok"); again.Data.Repeat || s.army.Handled(standin.SubjectComplete) != 1 {
				t.Errorf("%+v after %d completes", again, s.army.Handled(standin.SubjectComplete))
			}
			s.wantTasks(2)
		})
	}
}

func TestACrashBringsNoDuplicate(t *testing.T) {
	s := start(t, nil)
	first := s.call(create, milk, "ok")
	s.holdReplies()
	s.Client(testbed.Token).Connect().Send(testbed.CallRequest(1, create, eggs))
	s.awaitTasks(2)
	for range 2 {
		s.restart()
		s.wantRepeat(s.call(create, milk, "ok"), first.Data.TaskID)
		s.call(create, eggs, "outcome_unknown")
	}
	s.wantTasks(2)
}
