package writes

import (
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/nats-io/nats.go"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

const (
	gateID      = "7f3c2a10-5b1e-4c6d-9a42-0c1d2e3f4a5b"
	gateByTitle = `{"title":"Oil the gate"}`
)

var gate = standin.Task{ID: gateID, Title: "Oil the gate"}

// patient leaves a busy machine time for two waits of some seconds each.
var patient = testbed.Env{"TIMEOUT": "20s"}

func startWithTask(t *testing.T, task standin.Task, env testbed.Env) *testbed.Rig {
	t.Parallel()
	return testbed.StartRig(t, testbed.Options{Env: env, Army: standin.Options{Tasks: []standin.Task{task}}})
}

// wantGate waits until no sweep can change the task any more.
func wantGate(t *testing.T, rig *testbed.Rig, status string, completes int) {
	t.Helper()
	testbed.Eventually(t, "the sweeps end", func() bool { return !rig.Army.Sweeping() })
	got, sent := rig.Army.Tasks()[0].Status, rig.Army.Handled(standin.SubjectComplete)
	if got != status || sent != completes {
		t.Fatalf("the task is %s after %d completes, want %s after %d", got, sent, status, completes)
	}
}

func TestACompleteThatTheSweepUndoesIsSentAgain(t *testing.T) {
	rig := startWithTask(t, gate.Expired(), patient)
	rig.Army.SweepAfter(standin.SubjectComplete)
	for range 2 {
		rig.Call(complete, gateByTitle).Want(t, "ok", "Completed")
		wantGate(t, rig, "completed", 2)
	}
}

func TestALostReplyDoesNotHoldUpTheWatchOfASweep(t *testing.T) {
	t.Parallel()
	for _, subject := range []string{standin.SubjectComplete, standin.SubjectSearch} {
		t.Run(subject, func(t *testing.T) {
			rig := startWithTask(t, gate.Expired(), patient)
			var lost atomic.Bool
			deliver := func(request *nats.Msg, reply []byte) {
				afterSend := rig.Army.Handled(standin.SubjectComplete) > 0
				if request.Subject != subject || !afterSend || lost.Swap(true) {
					standin.Deliver(request, reply)
				}
			}
			release := rig.Army.HoldSweeps()
			rig.Army.Intercept(standin.SubjectComplete, deliver)
			rig.Army.Intercept(standin.SubjectSearch, deliver)
			rig.Client(testbed.Token).Connect().Send(testbed.CallRequest(1, complete, gateByTitle))
			testbed.Eventually(t, "a reply is lost", lost.Load)
			release()
			rig.AwaitHandled(standin.SubjectComplete, 2)
			testbed.Eventually(t, "it is completed", func() bool { return !rig.Call(complete, gateByTitle).IsError })
			wantGate(t, rig, "completed", 2)
		})
	}
}

func TestTheSweepOfAnotherCallsListCounts(t *testing.T) {
	rig := startWithTask(t, gate.Expired(), patient)
	rig.Army.SweepAfter(standin.SubjectComplete)
	rig.Call("gtd_task_list", `{}`).Want(t, "ok")
	rig.Call(complete, byID(gateID)).Want(t, "ok", "Completed")
	wantGate(t, rig, "completed", 2)
}

func TestASweepFromBeforeARestartCounts(t *testing.T) {
	rig := startWithTask(t, gate.Expired(), patient)
	rig.Army.SweepAfter(standin.SubjectComplete)
	rig.Call("gtd_task_list", `{}`).Want(t, "ok")
	rig.RestartReady()
	rig.Call(complete, byID(gateID)).Want(t, "ok", "Completed")
	wantGate(t, rig, "completed", 2)
}

func TestATaskThatCouldNotBeLookedUpIsCheckedAfterAList(t *testing.T) {
	rig := startWithTask(t, gate.Expired(), patient)
	release := rig.Army.HoldSweeps()
	rig.Call("gtd_task_list", `{}`).Want(t, "ok")
	rig.Army.OpenBreaker(standin.SubjectList)
	rig.Army.OpenBreaker(standin.SubjectSearch)
	rig.Army.Intercept(standin.SubjectComplete, func(request *nats.Msg, reply []byte) {
		standin.Deliver(request, reply)
		rig.Army.CloseBreakers()
		release()
	})
	rig.Call(complete, byID(gateID)).Want(t, "ok", "Completed")
	wantGate(t, rig, "completed", 2)
}

func TestACompleteLetsAShortSweepGoFirst(t *testing.T) {
	rig := startWithTask(t, gate.Expired(), patient)
	rig.Army.Set(standin.Conditions{MoveTime: 50 * time.Millisecond})
	rig.Call(complete, gateByTitle).Want(t, "ok", "Completed")
	wantGate(t, rig, "completed", 1)
}

func TestACompleteThatASweepHasYetToReachIsUnknown(t *testing.T) {
	rig := startWithTask(t, gate.Expired(), testbed.Env{"TIMEOUT": "3s"})
	release := rig.Army.HoldSweeps()
	rig.Call(complete, gateByTitle).Want(t, "outcome_unknown")
	release()
	rig.AwaitHandled(standin.SubjectComplete, 2)
	rig.Call(complete, gateByTitle).Want(t, "ok", "Completed")
	wantGate(t, rig, "completed", 2)
}

func TestACompleteThatIsUndoneAfterACrashIsSentAgainByItsRepeat(t *testing.T) {
	rig := startWithTask(t, gate.Expired(), testbed.Env{"TIMEOUT": "3s"})
	release := rig.Army.HoldSweeps()
	rig.Client(testbed.Token).Connect().Send(testbed.CallRequest(1, complete, gateByTitle))
	rig.AwaitHandled(standin.SubjectComplete, 1)
	rig.Kill()
	release()
	wantGate(t, rig, "inbox", 1)

	rig.Restart()
	rig.AwaitReady()
	testbed.Eventually(t, "it is completed", func() bool { return !rig.Call(complete, gateByTitle).IsError })
	wantGate(t, rig, "completed", 2)
}

// Other sweeps may follow the one that has moved a task.
func TestACompleteOfATaskThatUnknownSweepsAreMovingIsChecked(t *testing.T) {
	moved := gate
	moved.Status = "inbox"
	moved.UpdatedAt = time.Now().UTC().Add(-4 * time.Second).Format("2006-01-02T15:04:05")
	rig := testbed.StartRig(t, testbed.Options{Army: standin.Options{Tasks: []standin.Task{moved}}})
	lateMove := sync.OnceFunc(func() { rig.Army.SetStatus(gateID, "inbox") })
	rig.Army.Intercept(standin.SubjectComplete, func(request *nats.Msg, reply []byte) {
		lateMove()
		standin.Deliver(request, reply)
	})
	rig.Call(complete, gateByTitle).Want(t, "ok", "Completed")
	wantGate(t, rig, "completed", 2)
}

func TestACompleteThatNoSweepCanUndoIsNotChecked(t *testing.T) {
	t.Parallel()
	t.Run("the task has not expired", func(t *testing.T) {
		rig := startWithTask(t, gate, nil)
		rig.Call(complete, gateByTitle).Want(t, "ok", "Completed")
		if searches := rig.Army.Handled(standin.SubjectSearch); searches > 0 {
			t.Errorf("%d searches", searches)
		}
		wantGate(t, rig, "completed", 1)
	})
	t.Run("nothing can be read", func(t *testing.T) {
		rig := startWithTask(t, gate.Expired(), nil)
		rig.Army.OpenBreaker(standin.SubjectList)
		rig.Army.OpenBreaker(standin.SubjectSearch)
		rig.Call(complete, byID(gateID)).Want(t, "ok", "Completed")
		wantGate(t, rig, "completed", 1)
	})
}

func TestATaskThatIsSeenCompletedIsNotSentAgainThoughASweepCouldMoveIt(t *testing.T) {
	rig := startWithTask(t, gate.Expired(), nil)
	rig.Army.SetStatus(gateID, "completed")
	rig.Call(complete, byID(gateID)).Want(t, "ok", "Already completed")
	wantGate(t, rig, "completed", 0)
}

func TestATaskThatAnotherProgramCompletedIsWatchedUntilTheSweepHasPassed(t *testing.T) {
	rig := startWithTask(t, gate.Expired(), patient)
	rig.Army.SweepAfter(standin.SubjectSearch)
	rig.Call("gtd_task_list", `{}`).Want(t, "ok")
	rig.Army.SetStatus(gateID, "completed")
	rig.Call(complete, byID(gateID)).Want(t, "ok", "Completed")
	wantGate(t, rig, "completed", 1)
}

// Production may answer every search without a total, and August's task bot returns no completed task.
func TestTheListShowsThatACompleteHoldsWhenNoSearchDoes(t *testing.T) {
	rig := startWithTask(t, gate.Expired(), patient)
	rig.Army.Intercept(standin.SubjectComplete, func(request *nats.Msg, reply []byte) {
		rig.Army.Intercept(standin.SubjectSearch, standin.Replace(`{"ok":true,"data":{"tasks":[]}}`))
		standin.Deliver(request, reply)
	})
	rig.Call(complete, gateByTitle).Want(t, "ok", "Completed")
	wantGate(t, rig, "completed", 1)
}

func TestASearchThatWasCutOffDoesNotShowThatACompleteHolds(t *testing.T) {
	rig := startWithTask(t, gate.Expired(), testbed.Env{"TIMEOUT": "2s"})
	defer rig.Army.HoldSweeps()()
	const otherHit = `{"id":"11111111-5b1e-4c6d-9a42-0c1d2e3f4a5b","title":"See ` + gateID + `","status":"active"}`
	rig.Army.Intercept(standin.SubjectSearch, standin.Replace(`{"ok":true,"data":{"tasks":[`+otherHit+`],"total_count":400,"limit":1,"offset":0}}`))
	rig.Call(complete, gateByTitle).Want(t, "outcome_unknown")
}

// Many overlapping sweeps move a task at long intervals, which would pass for the end of them.
func TestReadingsDoNotPileSweepsOnOneThatIsUnderWay(t *testing.T) {
	rig := startWithTask(t, gate.Expired(), testbed.Env{"RATE_LIMIT": "1000"})
	defer rig.Army.HoldSweeps()()
	began := time.Now()
	for range 5 {
		rig.Call("gtd_task_search", `{"query":"gate"}`).Want(t, "ok")
	}
	if took := time.Since(began); took < time.Second {
		t.Errorf("five readings followed each other within %v", took)
	}
}

func TestARepeatAfterACrashWaitsToSeeTheCompleteHold(t *testing.T) {
	rig := startWithTask(t, gate.Expired(), patient)
	rig.Army.Intercept(standin.SubjectComplete, standin.Drop)
	send(rig, complete, gateByTitle, standin.SubjectComplete)
	rig.RestartReady()
	wantRepeat(rig, rig.Call(complete, gateByTitle), gateID)
	wantGate(t, rig, "completed", 1)
}

func TestAStandbysNotFoundIsLookedUp(t *testing.T) {
	rig := startWithTask(t, gate, testbed.Env{"TIMEOUT": "2s"})
	rig.Army.Set(standin.Conditions{Standby: standin.StandbyFirstAnswer})
	// The standby answers reads too, from a memory that lacks the task.
	stale := standin.Replace(`{"ok":true,"data":{"tasks":[],"total_count":0,"limit":50,"offset":0}}`)
	rig.Army.Intercept(standin.SubjectList, stale)
	rig.Army.Intercept(standin.SubjectSearch, stale)
	rig.Call(complete, byID(gateID)).Want(t, "outcome_unknown", "may have happened")

	rig.Army.Intercept(standin.SubjectSearch, nil)
	rig.Call(complete, byID(gateID)).Want(t, "ok", "Completed")
	wantGate(t, rig, "completed", 1)
}

func TestTheLogHasBotArmysErrorCode(t *testing.T) {
	rig := startWithTask(t, gate, nil)
	rig.Army.Intercept(standin.SubjectList, standin.Replace(`{"ok":false,"error":"database is read-only","code":"list_failed"}`))
	rig.Call("gtd_task_list", `{}`).Want(t, "rejected")
	rig.AwaitLog("call", "code", "list_failed")
	rig.Army.Intercept(standin.SubjectSearch, standin.Replace(""))
	rig.Army.Intercept(standin.SubjectCreate, standin.Replace(`{"ok":false,"error":"database is read-only: Buy milk","code":"create_failed"}`))
	rig.Call(create, milk).Want(t, "outcome_unknown")
	rig.AwaitLog("call", "code", "create_failed")
	out := rig.Stop()
	testbed.Omits(t, out.Stdout+out.Stderr, "milk")
}
