package writes

import (
	"strings"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

// cancel makes a write whose caller gives up on it, and returns once it has succeeded.
func (s site) cancel(tool, arguments, subject string) {
	s.T.Helper()
	release := s.Army.Hold(subject)
	s.send(tool, arguments, subject).Send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":7}}`)
	s.AwaitLog("call", "tool", tool)
	release()
	s.AwaitLog("write settled late", "tool", tool)
}

func (s site) wantNew(result testbed.Result) {
	s.T.Helper()
	if result.IsError || result.Data.Repeat {
		s.T.Fatalf("got %q, want a new write", result.Text)
	}
}

func (s site) wantCompletes(n int) {
	s.T.Helper()
	if sent := s.Army.Handled(standin.SubjectComplete); sent != n {
		s.T.Fatalf("%d completes were sent, want %d", sent, n)
	}
}

func TestAfterTheWindowACreateWhoseTaskIsNoLongerOpenIsNew(t *testing.T) {
	for name, forget := range map[string]func(*standin.Army){
		"Bot Army shows it completed": func(*standin.Army) {},
		"Bot Army has forgotten it":   (*standin.Army).RestartTaskBot,
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, testbed.Env{"WRITE_WINDOW": shortWindow.String()})
			s.cancel(create, milk, standin.SubjectCreate)
			s.Army.SetStatus(s.wantTasks(1)[0].ID, "completed")
			forget(s.Army)
			time.Sleep(shortWindow)
			s.wantNew(s.Call(create, milk))
			s.wantTasks(2)
		})
	}
}

func TestACompletesRepeatGoesOnToATaskThatAnotherPartyHasAddedSince(t *testing.T) {
	s := start(t, nil)
	s.Army.Add(standin.Task{Title: "Buy milk"})
	s.cancel(complete, milk, standin.SubjectComplete)
	time.Sleep(time.Second) // Bot Army's times are whole seconds
	s.Army.Add(standin.Task{Title: "Buy milk", CreatedAt: time.Now().UTC().Format(time.RFC3339)})
	s.wantNew(s.Call(complete, milk))
	if added := s.wantTasks(2)[1]; added.Status != "completed" {
		t.Errorf("the new task is %s", added.Status)
	}
}

func TestATaskThatIsSeenOpenAgainIsCompletedAgain(t *testing.T) {
	s := start(t, nil)
	s.Army.Add(standin.Task{Title: "Buy milk"})
	id := s.call(complete, milk, "ok").Data.TaskID
	s.Army.SetStatus(id, "active")
	s.wantNew(s.Call(complete, milk))

	// Also when the words no longer single it out.
	s.Army.SetStatus(id, "active")
	s.Army.Add(standin.Task{Title: "Buy milk", Priority: "urgent"})
	s.wantNew(s.Call(complete, milk))
	if tasks := s.wantTasks(2); tasks[0].Status != "completed" || tasks[1].Status == "completed" {
		t.Errorf("%+v", tasks)
	}
}

func TestALostCompleteIsNotSentAgainWithoutEvidence(t *testing.T) {
	s := start(t, testbed.Env{"WRITE_WINDOW": shortWindow.String()})
	s.Army.Add(standin.Task{Title: "Buy milk"})
	id := s.wantTasks(1)[0].ID
	s.Army.OpenBreaker(standin.SubjectSearch)
	s.Army.Intercept(standin.SubjectComplete, standin.Replace("{"))
	s.call(complete, byID(id), "outcome_unknown")
	s.Army.Intercept(standin.SubjectComplete, nil)

	// Long enough for any pause after a search that was not answered.
	time.Sleep(3 * shortWindow)
	s.call(complete, byID(id), "outcome_unknown", "repeat")
	s.wantCompletes(1)

	s.Army.SetStatus(id, "active") // which the list shows
	s.wantNew(s.Call(complete, byID(id)))
	s.wantCompletes(2)
}

func TestALostCompleteIsLookedUpWhileTheCreatesBreakerIsOpen(t *testing.T) {
	s := start(t, nil)
	s.Army.Add(standin.Task{Title: "Buy milk"})
	s.Army.OpenBreaker(standin.SubjectCreate)
	s.call(create, eggs, "unavailable")
	s.Army.Intercept(standin.SubjectComplete, standin.Replace("{"))
	s.call(complete, milk, "ok")
}

func TestTwoCallersThatCompleteOneTaskLeaveTheReceiptsOfOneWrite(t *testing.T) {
	t.Parallel()
	s := site{testbed.StartRig(t, testbed.Options{Callers: map[string]string{"hall": "tools: all"}})}
	s.Army.Add(standin.Task{Title: "Buy milk"})
	id := s.wantTasks(1)[0].ID
	s.hideTasks()
	release := s.Army.Hold(standin.SubjectComplete)
	first := s.send(complete, byID(id), standin.SubjectComplete)

	// The second search is for proof, which comes only after both calls have waited for seconds.
	searches := s.Army.Handled(standin.SubjectSearch)
	second := s.As("hall").Connect()
	second.Send(testbed.CallRequest(1, complete, byID(id)))
	s.AwaitHandled(standin.SubjectSearch, searches+2)
	release()

	first.Next().ToolResult(t).Want(t, "ok")
	s.wantRepeat(second.Next().ToolResult(t), id)
	s.wantCompletes(1)
	if _, journal := s.journal(); strings.Contains(journal, `"hall"`) {
		t.Errorf("a write that was not sent has receipts:\n%s", journal)
	}
}
