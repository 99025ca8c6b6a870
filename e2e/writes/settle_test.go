package writes

import (
	"context"
	"net/http"
	"strings"
	"syscall"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

func TestALostReplyBecomesASuccessWithinItsCall(t *testing.T) {
	t.Parallel()
	for name, spoil := range map[string]standin.Interceptor{
		"dropped":    standin.Drop,
		"garbled":    standin.Replace("{"),
		"timeout":    standin.Replace(`{"ok":false,"error":":timeout","code":"upstream_error"}`),
		"not leader": standin.Replace(`{"ok":false,"error":":not_leader","code":"create_failed"}`),
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, testbed.Env{"TIMEOUT": "4s"})
			s.Army.Intercept(standin.SubjectCreate, spoil)
			s.Army.Intercept(standin.SubjectComplete, spoil)
			id := s.Expect(create, milk, "ok").Data.TaskID
			s.Expect(complete, milk, "ok")
			if task := s.WantTasks(1)[0]; task.ID != id || task.Status != "completed" || len(s.Log("write settled late")) > 0 {
				t.Errorf("%+v\n%s", task, s.Stderr())
			}
		})
	}
}

func TestAReplyThatArrivesCostsNoExtraRequest(t *testing.T) {
	s := start(t, nil)
	s.Army.Set(standin.Conditions{MessageTime: 50 * time.Millisecond})
	s.Expect(create, milk, "ok")
	s.Expect(create, milk, "ok")
	s.RestartReady()
	s.Expect(create, milk, "ok")
	s.Stop()
	if requests := s.Army.TotalTraffic().Requests; requests != 1 {
		t.Errorf("%d requests", requests)
	}
}

func TestALateReplySettlesTheRetry(t *testing.T) {
	s := start(t, testbed.Env{"TIMEOUT": "1s"})
	hideTasks(s)
	release := s.Army.Hold(standin.SubjectCreate)
	s.Expect(create, milk, "outcome_unknown")
	s.Expect(create, milk, "outcome_unknown", "repeat")
	release()
	s.AwaitLog("write settled late", "outcome", "ok", "tool", create, "by", "reply")
	wantRepeat(s, s.Expect(create, milk, "ok"), s.WantTasks(1)[0].ID)
}

func TestARetryAfterTheWindowGetsTheTaskUntilItHasHeardOfIt(t *testing.T) {
	t.Parallel()
	createHeld := func(s *testbed.Rig) (*testbed.Stream, func()) {
		release := s.Army.Hold(standin.SubjectCreate)
		return send(s, create, milk, standin.SubjectCreate), release
	}
	for name, lose := range map[string]func(*testbed.Rig){
		"it heard unknown": func(s *testbed.Rig) { lose(s, create, milk, standin.SubjectCreate)() },
		"it was settled in the background, and the bridge was killed": func(s *testbed.Rig) {
			lose(s, create, milk, standin.SubjectCreate)()
			s.AwaitLog("write settled late", "by", "look")
			s.RestartReady()
			hideTasks(s)
		},
		"the bridge was killed": func(s *testbed.Rig) {
			_, release := createHeld(s)
			s.RestartReady()
			release()
			s.AwaitLog("write settled late", "by", "look")
		},
		"it cancelled": func(s *testbed.Rig) {
			stream, release := createHeld(s)
			stream.Send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":7}}`)
			s.AwaitLog("call", "tool", create)
			release()
		},
		"it closed its stream": func(s *testbed.Rig) {
			stream, release := createHeld(s)
			stream.Close()
			s.AwaitMetric(1, "aipi_bridge_sessions_closed_total", "reason", "client_left")
			release()
		},
		"it hung up its POST": func(s *testbed.Rig) {
			release := s.Army.Hold(standin.SubjectCreate)
			ctx, hangUp := context.WithCancel(s.T.Context())
			request := testbed.Must(http.NewRequestWithContext(ctx, http.MethodPost, s.URL+"/mcp", strings.NewReader(testbed.CallRequest(1, create, milk))))
			request.Header = http.Header{"Authorization": {"Bearer " + testbed.Token}, "Content-Type": {"application/json"}}
			go http.DefaultClient.Do(request) //nolint:errcheck // it is cancelled
			s.AwaitHandled(standin.SubjectCreate, 1)
			hangUp()
			s.AwaitLog("call", "tool", create)
			release()
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, testbed.Env{"WRITE_WINDOW": shortWindow.String()})
			lose(s)
			time.Sleep(shortWindow + 200*time.Millisecond)
			wantRepeat(s, s.Expect(create, milk, "ok"), s.Army.Tasks()[0].ID)
			s.RestartReady()
			time.Sleep(shortWindow)
			s.Expect(create, milk, "ok")
			s.WantTasks(2)
		})
	}
}

func TestAWriteThatIsNotFoundIsSentAgainOnlyAfterTheWindow(t *testing.T) {
	s := start(t, testbed.Env{"WRITE_WINDOW": "3s"})
	before := time.Now()
	lose(s, create, milk, standin.SubjectCreate)
	testbed.Eventually(t, "the write is sent again", func() bool {
		time.Sleep(200 * time.Millisecond)
		return !s.Call(create, milk).IsError
	})
	s.WantTasks(2)
	if held := time.Since(before); held < 3*time.Second {
		t.Errorf("held for only %v", held)
	}
}

func TestAReplyThatWaitsWhileTheBridgeIsFrozenCounts(t *testing.T) {
	s := start(t, testbed.Env{"WRITE_WINDOW": shortWindow.String(), "TIMEOUT": shortWindow.String()})
	hideTasks(s)
	release := s.Army.Hold(standin.SubjectCreate)
	send(s, create, milk, standin.SubjectCreate)
	s.Pause()
	release()
	time.Sleep(2 * shortWindow)
	s.Signal(syscall.SIGCONT)
	wantRepeat(s, s.Expect(create, milk, "ok"), s.WantTasks(1)[0].ID)
}

func TestALostReplyIsLeftToTheNextStart(t *testing.T) {
	s := start(t, testbed.Env{"TIMEOUT": "1s"})
	show := hideTasks(s)
	s.Army.Intercept(standin.SubjectCreate, standin.Drop)
	s.Expect(create, milk, "outcome_unknown")
	if out := s.Stop(); out.Code != 0 || len(s.Log("write settled late")) > 0 {
		t.Fatalf("%+v", out)
	}
	testbed.Contains(t, runReceipts(s, "list", "--unknown"), create)
	show()
	s.RestartReady()
	s.AwaitLog("write settled late", "by", "look")
	s.Stop()
	testbed.Contains(t, runReceipts(s, "list"), "done (late)", s.WantTasks(1)[0].ID[:8])
}
