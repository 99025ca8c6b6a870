package tools_test

import (
	"fmt"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

const (
	maxPayload = 1 << 20
	findGate   = `{"query":"gate"}`
	inFlight   = "aipi_bridge_calls_in_flight"
)

// longList has "Oil the gate" as its oldest task, which is the last to be read.
func longList(count int) []standin.Task {
	tasks := make([]standin.Task, count)
	for i := range tasks {
		tasks[i].Title = fmt.Sprint("Filler ", i)
	}
	tasks[0].Title = "Oil the gate"
	return tasks
}

func heavyTasks(count, bytes int) []standin.Task {
	tasks := make([]standin.Task, count)
	for i := range tasks {
		tasks[i] = standin.Task{Title: fmt.Sprint("Heavy ", i), Description: strings.Repeat("word ", bytes/5)}
	}
	return tasks
}

// wantWholeSearch returns what the search asked of the list.
func wantWholeSearch(t *testing.T, rig *testbed.Rig) standin.Traffic {
	t.Helper()
	rig.Army.ResetTraffic()
	wantWhole(t, rig.Call(search, findGate).Want(t, "ok", "Oil the gate"))
	return rig.Army.Traffic(standin.SubjectList)
}

func wantWhole(t *testing.T, result testbed.Result) {
	t.Helper()
	if strings.Contains(result.Text, "incomplete") {
		t.Fatal(result.Text)
	}
}

func TestAListThatWasReadBeforeTakesFewPages(t *testing.T) {
	t.Parallel()
	for count, most := range map[int]int{300: 2, 3000: 8} {
		rig := testbed.StartRig(t, testbed.Options{Army: standin.Options{Tasks: longList(count)}})
		wantWholeSearch(t, rig)
		rig.Army.Add(standin.Task{Title: "New"})
		rig.Army.SetStatus(rig.Army.Tasks()[100].ID, "completed")
		if list := wantWholeSearch(t, rig); list.Requests > most {
			t.Errorf("%d tasks took %+v", count, list)
		}
	}
}

func TestOneLargeTaskDoesNotShrinkThePages(t *testing.T) {
	t.Parallel()
	tasks := longList(300)
	tasks[150] = heavyTasks(1, 270_000)[0]
	rig := testbed.StartRig(t, testbed.Options{Army: standin.Options{Tasks: tasks}, Unlimited: true})
	if list := wantWholeSearch(t, rig); list.Requests > 9 {
		t.Fatalf("the first search took %+v", list)
	}
	for range 5 {
		if list := wantWholeSearch(t, rig); list.Requests > 3 {
			t.Fatalf("a later search took %+v", list)
		}
	}
}

func TestALargePageStaysUnderHalfOfMaxPayload(t *testing.T) {
	t.Parallel()
	// From the oldest: heavy tasks, light ones, and heavy ones that a list hides for now.
	tasks := append(longList(1), heavyTasks(150, 5000)...)
	tasks = append(tasks, longList(601)[1:]...)
	hidden := heavyTasks(150, 5000)
	for i := range hidden {
		hidden[i].Status = "completed"
	}
	tasks = append(append(tasks, hidden...), longList(101)[1:]...)
	rig := testbed.StartRig(t, testbed.Options{Army: standin.Options{Tasks: tasks}})
	stored := rig.Army.Tasks()
	setStatus := func(tasks []standin.Task, status string) {
		for _, task := range tasks {
			rig.Army.SetStatus(task.ID, status)
		}
	}
	for _, change := range []struct {
		name string
		make func()
	}{
		{"the first reading", func() {}},
		{"nothing changes", func() {}},
		{"light tasks leave, so that a page reaches further", func() { setStatus(stored[200:500], "completed") }},
		{"heavy tasks come back among known ones", func() { setStatus(stored[751:901], "active") }},
		{"a bot adds to every task", func() {
			for _, task := range stored {
				rig.Army.SetDescription(task.ID, task.Description+strings.Repeat("word ", 500))
			}
		}},
		{"a burst of heavy new tasks", func() { rig.Army.Add(heavyTasks(200, 8000)...) }},
	} {
		change.make()
		if list := wantWholeSearch(t, rig); list.LargestReply > maxPayload/2 {
			t.Errorf("%s: %+v", change.name, list)
		}
	}
}

func TestSearchesAtOnceShareTwoReadings(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{Army: standin.Options{Tasks: longList(3000)}, Env: testbed.Env{"TIMEOUT": "30s"}})
	pages := wantWholeSearch(t, rig).Requests
	rig.Army.ResetTraffic()
	release := rig.Army.Hold(standin.SubjectList)
	stream := rig.Client(testbed.Token).Connect()
	for id := range 10 {
		stream.Send(testbed.CallRequest(100+id, search, findGate))
	}
	rig.AwaitMetric(10, inFlight)
	release()
	for range 10 {
		wantWhole(t, stream.Next().ToolResult(t).Want(t, "ok", "Oil the gate"))
	}
	if list := rig.Army.Traffic(standin.SubjectList); list.Requests > 16 {
		t.Fatalf("one search took %d pages, and ten took %+v", pages, list)
	}
}

func TestACallSeesAWriteFromBeforeItArrived(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{Army: oneTask})
	release := rig.Army.Hold(standin.SubjectList)
	stream := rig.Client(testbed.Token).Connect()
	stream.Send(testbed.CallRequest(8, list, `{"priority":"urgent"}`))
	rig.AwaitHandled(standin.SubjectList, 1)
	rig.Call(create, `{"title":"Pay the rent","priority":"urgent"}`).Want(t, "ok")
	later := rig.Client(testbed.Token).Connect()
	later.Send(testbed.CallRequest(9, list, `{"priority":"urgent"}`))
	rig.AwaitMetric(2, inFlight)
	release()
	later.Next().ToolResult(t).Want(t, "ok", "Pay the rent")
}

func TestACallThatLeavesAReadingSpoilsItForNobody(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{Army: standin.Options{Tasks: longList(100)}, Callers: map[string]string{"brief": "tools: all, timeout: " + briefTimeout}})
	rig.Army.Intercept(standin.SubjectList, standin.Drop)
	rig.As("brief").Call(search, findGate).Want(t, "timeout")
	rig.As("brief").Call(search, findGate).Want(t, "timeout")
	rig.Army.Intercept(standin.SubjectList, nil)
	wantWholeSearch(t, rig)
}

func TestACallerThatSearchesInALoopStarvesNobody(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{
		Army:    standin.Options{Tasks: longList(3000)},
		Callers: map[string]string{"loop": "tools: read-only"}, Env: testbed.Env{"TIMEOUT": "30s"},
	})
	wantWholeSearch(t, rig)
	rig.Army.Set(standin.Conditions{RealLatency: true})
	var loops sync.WaitGroup
	var stop atomic.Bool
	defer loops.Wait()
	defer stop.Store(true)
	for range 8 {
		loops.Go(func() {
			for n := 0; n < 50 && !stop.Load(); n++ {
				_, _ = rig.As("loop").Try("POST", "/mcp", testbed.CallRequest(1, search, findGate))
			}
		})
	}
	rig.AwaitMetric(2, inFlight)
	rig.Call(complete, `{"title":"Filler 7"}`).Want(t, "ok")

	// The loops read on while a write waits for the disk, so the pages are counted round a complete that changes nothing.
	rig.Army.ResetTraffic()
	rig.Call(complete, `{"title":"Oil"}`).Want(t, "not_found", "Oil the gate")
	wantWhole(t, rig.Call(search, findGate).Want(t, "ok", "Oil the gate"))
	// Each of the two calls waits out at most one reading, and has one of its own.
	if list := rig.Army.Traffic(standin.SubjectList); list.Requests > 8*8 {
		t.Fatalf("two calls had to wait for %+v", list)
	}
}

func TestOneLateRequestGetsNoSearchRefused(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{Army: standin.Options{Tasks: longList(300)}, Env: testbed.Env{"TIMEOUT": briefTimeout}, Callers: map[string]string{"voice": "tools: all, timeout: 30s"}})
	rig.Army.Intercept(standin.SubjectRoll, standin.Drop)
	rig.Call("random_roll", `{"notation":"d6"}`).Want(t, "timeout") // now it is late
	release := rig.Army.Hold(standin.SubjectList)
	stream := rig.As("voice").Connect()
	for id := range 10 {
		stream.Send(testbed.CallRequest(100+id, search, findGate))
	}
	testbed.Eventually(t, "all ten have arrived", func() bool {
		return rig.Metric(inFlight)+rig.Metric("aipi_bridge_tool_calls_total", "tool", search) >= 10
	})
	release()
	for range 10 {
		wantWhole(t, stream.Next().ToolResult(t).Want(t, "ok", "Oil the gate"))
	}
}

func TestAListThatMovesBetweenPagesIsReadAgain(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{Army: standin.Options{Tasks: longList(200)}})
	move := sync.OnceFunc(func() {
		rig.Army.Add(standin.Task{Title: "Pay the rent"})
		rig.Army.SetStatus(rig.Army.Tasks()[5].ID, "completed")
	})
	rig.Army.Intercept(standin.SubjectList, func(request *nats.Msg, reply []byte) {
		move()
		standin.Deliver(request, reply)
	})
	rig.Call(complete, `{"title":"Oil the gate"}`).Want(t, "ok", "Oil the gate")
}
