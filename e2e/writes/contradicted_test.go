package writes

import (
	"strings"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

// cancelTask makes a write whose caller gives up on it, and returns once it has succeeded.
func cancelTask(s *testbed.Rig, tool, arguments, subject string) {
	s.T.Helper()
	release := s.Army.Hold(subject)
	send(s, tool, arguments, subject).Send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":7}}`)
	s.AwaitLog("call", "tool", tool)
	release()
	s.AwaitLog("write settled late", "tool", tool)
}

func wantNew(s *testbed.Rig, result testbed.Result) {
	s.T.Helper()
	if result.IsError || result.Data.Repeat {
		s.T.Fatalf("got %q, want a new write", result.Text)
	}
}

func wantCompletes(s *testbed.Rig, n int) {
	s.T.Helper()
	if sent := s.Army.Handled(standin.SubjectComplete); sent != n {
		s.T.Fatalf("%d completes were sent, want %d", sent, n)
	}
}

func TestAfterTheWindowACreateWhoseTaskIsNoLongerOpenIsNew(t *testing.T) {
	t.Parallel()
	for name, forget := range map[string]func(*standin.Army){
		"Bot Army shows it completed": func(*standin.Army) {},
		"Bot Army has forgotten it":   (*standin.Army).RestartTaskBot,
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, testbed.Env{"WRITE_WINDOW": shortWindow.String()})
			cancelTask(s, create, milk, standin.SubjectCreate)
			s.Army.SetStatus(s.WantTasks(1)[0].ID, "completed")
			forget(s.Army)
			time.Sleep(shortWindow)
			wantNew(s, s.Call(create, milk))
			s.WantTasks(2)
		})
	}
}

func TestACompletesRepeatGoesOnToATaskThatAnotherPartyHasAddedSince(t *testing.T) {
	s := start(t, nil)
	s.Army.Add(standin.Task{Title: "Buy milk"})
	cancelTask(s, complete, milk, standin.SubjectComplete)
	time.Sleep(time.Second) // Bot Army's times are whole seconds
	s.Army.Add(standin.Task{Title: "Buy milk", CreatedAt: time.Now().UTC().Format(time.RFC3339)})
	wantNew(s, s.Call(complete, milk))
	if added := s.WantTasks(2)[1]; added.Status != "completed" {
		t.Errorf("the new task is %s", added.Status)
	}
}

func TestACompletesRepeatOffersTheTasksAddedSinceIfThereAreSeveral(t *testing.T) {
	s := start(t, nil)
	s.Army.Add(standin.Task{Title: "Buy milk"})
	cancelTask(s, complete, milk, standin.SubjectComplete)
	time.Sleep(time.Second) // Bot Army's times are whole seconds
	now := time.Now().UTC().Format(time.RFC3339)
	s.Army.Add(standin.Task{Title: "Buy milk", CreatedAt: now}, standin.Task{Title: "Buy milk", Priority: "urgent", CreatedAt: now})
	s.Expect(complete, milk, "ambiguous", "(urgent)")
	wantCompletes(s, 1)
}

func TestATaskThatIsSeenOpenAgainIsCompletedAgain(t *testing.T) {
	s := start(t, nil)
	s.Army.Add(standin.Task{Title: "Buy milk"})
	id := s.Expect(complete, milk, "ok").Data.TaskID
	s.Army.SetStatus(id, "active")
	wantNew(s, s.Call(complete, milk))

	// Also when the words no longer single it out.
	s.Army.SetStatus(id, "active")
	s.Army.Add(standin.Task{Title: "Buy milk", Priority: "urgent"})
	wantNew(s, s.Call(complete, milk))
	if tasks := s.WantTasks(2); tasks[0].Status != "completed" || tasks[1].Status == "completed" {
		t.Errorf("%+v", tasks)
	}
}

func TestALostCompleteIsNotSentAgainWithoutEvidence(t *testing.T) {
	s := start(t, testbed.Env{"WRITE_WINDOW": shortWindow.String()})
	s.Army.Add(standin.Task{Title: "Buy milk"})
	id := s.WantTasks(1)[0].ID
	s.Army.OpenBreaker(standin.SubjectSearch)
	s.Army.Intercept(standin.SubjectComplete, standin.Replace("{"))
	s.Expect(complete, byID(id), "outcome_unknown")
	s.Army.Intercept(standin.SubjectComplete, nil)

	// Long enough for any pause after a search that was not answered.
	time.Sleep(3 * shortWindow)
	s.Expect(complete, byID(id), "outcome_unknown", "repeat")
	wantCompletes(s, 1)

	s.Army.SetStatus(id, "active") // which the list shows
	wantNew(s, s.Call(complete, byID(id)))
	wantCompletes(s, 2)
}

func TestALostCompleteIsLookedUpWhileTheCreatesBreakerIsOpen(t *testing.T) {
	s := start(t, nil)
	s.Army.Add(standin.Task{Title: "Buy milk"})
	s.Army.OpenBreaker(standin.SubjectCreate)
	s.Expect(create, eggs, "unavailable")
	s.Army.Intercept(standin.SubjectComplete, standin.Replace("{"))
	s.Expect(complete, milk, "ok")
}

func TestTwoCallersThatCompleteOneTaskLeaveTheReceiptsOfOneWrite(t *testing.T) {
	t.Parallel()
	s := testbed.StartRig(t, testbed.Options{Callers: map[string]string{"hall": "tools: all"}})
	s.Army.Add(standin.Task{Title: "Buy milk"})
	id := s.WantTasks(1)[0].ID
	hideTasks(s)
	release := s.Army.Hold(standin.SubjectComplete)
	first := send(s, complete, byID(id), standin.SubjectComplete)

	// The second search is for proof, which comes only after both calls have waited for seconds.
	searches := s.Army.Handled(standin.SubjectSearch)
	second := s.As("hall").Connect()
	second.Send(testbed.CallRequest(1, complete, byID(id)))
	s.AwaitHandled(standin.SubjectSearch, searches+2)
	release()

	first.Next().ToolResult(t).Want(t, "ok")
	wantRepeat(s, second.Next().ToolResult(t), id)
	wantCompletes(s, 1)
	if _, journal := newestJournal(s); strings.Contains(journal, `"hall"`) {
		t.Errorf("a write that was not sent has receipts:\n%s", journal)
	}
}
