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
	first := s.Expect(create, `{"title":"Buy milk","priority":"high","labels":["home"]}`, "ok")
	if first.Data.Repeat || strings.Contains(first.Text, "repeat") {
		t.Fatalf("the first call is a repeat: %+v", first)
	}
	for _, spelling := range []string{
		`{"title":"Buy milk","priority":"high","labels":["home"]}`,
		`{ "labels":"home", "priority":"High", "title":"Buy \u006dilk", "context":null, "description":"" }`,
		`{"title":" Buy milk ","priority":"high","labels":["home"],"toolCallId":"call_2"}`,
	} {
		wantRepeat(s, s.Expect(create, spelling, "ok"), first.Data.TaskID)
		wantRepeat(s, s.Client(testbed.Token).Connect().Call(create, spelling), first.Data.TaskID)
	}
	s.WantTasks(1)
	s.Expect(create, `{"title":"Buy milk","priority":"low","labels":["home"]}`, "ok")
	s.WantTasks(2)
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
			wantRepeat(s, result, s.WantTasks(1)[0].ID)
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
		s.Expect("random_roll", `{"notation":"d20"}`, "ok")
		s.Expect("gtd_task_list", `{}`, "ok")
	}
	if rolls, lists := s.Army.Handled(standin.SubjectRoll), s.Army.Handled(standin.SubjectList); rolls != 2 || lists != 2 {
		t.Errorf("%d rolls and %d lists were sent", rolls, lists)
	}
}

func TestARepeatDoesNotCountAgainstTheWriteLimit(t *testing.T) {
	s := start(t, testbed.Env{"WRITE_LIMIT": "1"})
	first := s.Expect(create, milk, "ok")
	s.Expect(create, eggs, "rate_limited")
	wantRepeat(s, s.Expect(create, milk, "ok"), first.Data.TaskID)
}

func TestAWriteThatDidNotHappenMayBeTriedAgainAtOnce(t *testing.T) {
	s := start(t, nil)
	s.Army.Stop()
	s.Expect(create, milk, "unavailable")
	s.Army = s.Broker.StartArmy(standin.Options{})
	if s.Expect(create, milk, "ok").Data.Repeat {
		t.Error("the retry is a repeat")
	}
	s.WantTasks(1)
}

func TestARepeatIsAnsweredWhileTheBrokerIsDown(t *testing.T) {
	s := start(t, nil)
	first := s.Expect(create, milk, "ok")
	s.Broker.Stop()
	testbed.Eventually(t, "the bridge notices", func() bool {
		return s.Client("").Do(http.MethodGet, "/ready", "").Status != http.StatusOK
	})
	wantRepeat(s, s.Expect(create, milk, "ok"), first.Data.TaskID)
	s.Expect(create, eggs, "unavailable")
}

func TestACompletedTaskCanBeAddedAgain(t *testing.T) {
	t.Parallel()
	for _, crash := range []bool{false, true} {
		t.Run(fmt.Sprint("crash ", crash), func(t *testing.T) {
			s := start(t, nil)
			id := s.Expect(create, milk, "ok").Data.TaskID
			s.Expect(complete, byID(strings.ToUpper(id)), "ok")
			if crash {
				s.RestartReady()
			}
			wantRepeat(s, s.Expect(complete, byID(id), "ok"), id)
			if again := s.Expect(create, milk, "ok"); again.Data.Repeat || s.Army.Handled(standin.SubjectComplete) != 1 {
				t.Errorf("%+v after %d completes", again, s.Army.Handled(standin.SubjectComplete))
			}
			s.WantTasks(2)
		})
	}
}

func TestACreateAfterACompleteThatMayHaveHappenedIsNew(t *testing.T) {
	s := start(t, nil)
	id := s.Expect(create, milk, "ok").Data.TaskID
	lose(s, complete, byID(id), standin.SubjectComplete)
	if again := s.Expect(create, milk, "ok"); again.Data.TaskID == id {
		t.Errorf("it names the completed task: %s", again.Text)
	}
}

func TestARetryOfTheSameWordsCompletesNoSecondTask(t *testing.T) {
	s := start(t, nil)
	first := s.Expect(create, `{"title":"Milk"}`, "ok").Data.TaskID
	s.Expect(create, `{"title":"Oat milk"}`, "ok")
	lose(s, complete, `{"title":"milk"}`, standin.SubjectComplete)()
	for range 2 {
		wantRepeat(s, s.Expect(complete, `{"title":"milk"}`, "ok"), first)
		s.RestartReady()
	}
	if sent := s.Army.Handled(standin.SubjectComplete); sent != 1 {
		t.Errorf("%d completes were sent", sent)
	}
}

func TestAddCompleteAddCompleteDoesAllFour(t *testing.T) {
	s := start(t, nil)
	for round := range 3 {
		id := s.Expect(create, milk, "ok").Data.TaskID
		if round == 2 {
			s.RestartReady()
		}
		if done := s.Expect(complete, `{"title":"milk"}`, "ok"); done.Data.Repeat || done.Data.TaskID != id {
			t.Fatalf("round %d: %s", round, done.Text)
		}
	}
	s.WantTasks(3)
}

// A restart in a time zone further east moves the bridge's clock on.
func TestARepeatIsTheSameWriteWhenItsDateHasMovedOn(t *testing.T) {
	s := start(t, testbed.Env{"TZ": "UTC"})
	soon := time.Now().UTC().Add(30 * time.Minute).Format("3:04pm")
	taskIDs := map[string]string{}
	for _, due := range []string{soon, "in 10 minutes", "tomorrow"} {
		arguments := fmt.Sprintf(`{"title":"Call Sam","due_date":%q}`, due)
		taskIDs[arguments] = s.Expect(create, arguments, "ok", "(due ").Data.TaskID
	}
	s.Env["TZ"] = "Etc/GMT-14"
	s.RestartReady()
	for arguments, id := range taskIDs {
		repeat := s.Expect(create, arguments, "ok")
		wantRepeat(s, repeat, id)
		if strings.Contains(repeat.Text, "(due ") {
			t.Errorf("%s names a date that the task does not hold: %s", arguments, repeat.Text)
		}
	}
	s.WantTasks(3)
}

// "Sunday evening" has one reading on Saturday, and two on Sunday.
func TestARepeatIsTheSameWriteWhenItsDateHasComeIntoDoubt(t *testing.T) {
	s := start(t, testbed.Env{"TZ": "Etc/GMT+12"})
	later := time.Now().UTC().Add(14 * time.Hour).Weekday()
	arguments := fmt.Sprintf(`{"title":"Call Sam","due_date":"%s evening"}`, later)
	id := s.Expect(create, arguments, "ok").Data.TaskID
	s.Env["TZ"] = "Etc/GMT-14" // 26 hours on
	s.RestartReady()
	wantRepeat(s, s.Expect(create, arguments, "ok"), id)
	s.WantTasks(1)
}
