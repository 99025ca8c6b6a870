package writes

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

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
	release := s.Army.Hold(standin.SubjectCreate)
	var streams []*testbed.Stream
	for id := range 12 {
		stream := s.Client(testbed.Token).Connect()
		stream.Send(testbed.CallRequest(id, create, milk))
		streams = append(streams, stream)
	}
	s.AwaitHandled(standin.SubjectCreate, 1)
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
	if rolls, lists := s.Army.Handled(standin.SubjectRoll), s.Army.Handled(standin.SubjectList); rolls != 2 || lists != 2 {
		t.Errorf("%d rolls and %d lists were sent", rolls, lists)
	}
}

func TestARepeatDoesNotCountAgainstTheWriteLimit(t *testing.T) {
	s := start(t, testbed.Env{"WRITE_LIMIT": "1"})
	first := s.call(create, milk, "ok")
	s.call(create, eggs, "rate_limited")
	s.wantRepeat(s.call(create, milk, "ok"), first.Data.TaskID)
}

func TestAWriteThatDidNotHappenMayBeTriedAgainAtOnce(t *testing.T) {
	s := start(t, nil)
	s.Army.Stop()
	s.call(create, milk, "unavailable")
	s.Army = s.Broker.StartArmy(standin.Options{})
	if s.call(create, milk, "ok").Data.Repeat {
		t.Error("the retry is a repeat")
	}
	s.wantTasks(1)
}

func TestARepeatIsAnsweredWhileTheBrokerIsDown(t *testing.T) {
	s := start(t, nil)
	first := s.call(create, milk, "ok")
	s.Broker.Stop()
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
			s.call(complete, byID(strings.ToUpper(id)), "ok")
			if crash {
				s.restart()
			}
			s.wantRepeat(s.call(complete, byID(id), "ok"), id)
			if again := s.call(create, milk, "ok"); again.Data.Repeat || s.Army.Handled(standin.SubjectComplete) != 1 {
				t.Errorf("%+v after %d completes", again, s.Army.Handled(standin.SubjectComplete))
			}
			s.wantTasks(2)
		})
	}
}

func TestACreateAfterACompleteThatMayHaveHappenedIsNew(t *testing.T) {
	s := start(t, nil)
	id := s.call(create, milk, "ok").Data.TaskID
	s.lose(complete, byID(id), standin.SubjectComplete)
	if again := s.call(create, milk, "ok"); again.Data.TaskID == id {
		t.Errorf("it names the completed task: %s", again.Text)
	}
}

func TestARetryOfTheSameWordsCompletesNoSecondTask(t *testing.T) {
	s := start(t, nil)
	first := s.call(create, `{"title":"Milk"}`, "ok").Data.TaskID
	s.call(create, `{"title":"Oat milk"}`, "ok")
	s.lose(complete, `{"title":"milk"}`, standin.SubjectComplete)()
	for range 2 {
		s.wantRepeat(s.call(complete, `{"title":"milk"}`, "ok"), first)
		s.restart()
	}
	if sent := s.Army.Handled(standin.SubjectComplete); sent != 1 {
		t.Errorf("%d completes were sent", sent)
	}
}

func TestAddCompleteAddCompleteDoesAllFour(t *testing.T) {
	s := start(t, nil)
	for round := range 3 {
		id := s.call(create, milk, "ok").Data.TaskID
		if round == 2 {
			s.restart()
		}
		if done := s.call(complete, `{"title":"milk"}`, "ok"); done.Data.Repeat || done.Data.TaskID != id {
			t.Fatalf("round %d: %s", round, done.Text)
		}
	}
	s.wantTasks(3)
}

// A restart in a time zone further east moves the bridge's clock on.
func TestARepeatIsTheSameWriteWhenItsDateHasMovedOn(t *testing.T) {
	s := start(t, testbed.Env{"TZ": "UTC"})
	soon := time.Now().UTC().Add(30 * time.Minute).Format("3:04pm")
	taskIDs := map[string]string{}
	for _, due := range []string{soon, "in 10 minutes", "tomorrow"} {
		arguments := fmt.Sprintf(`{"title":"Call Sam","due_date":%q}`, due)
		taskIDs[arguments] = s.call(create, arguments, "ok", "(due ").Data.TaskID
	}
	s.Env["TZ"] = "Etc/GMT-14"
	s.restart()
	for arguments, id := range taskIDs {
		repeat := s.call(create, arguments, "ok")
		s.wantRepeat(repeat, id)
		if strings.Contains(repeat.Text, "(due ") {
			t.Errorf("%s names a date that the task does not hold: %s", arguments, repeat.Text)
		}
	}
	s.wantTasks(3)
}
