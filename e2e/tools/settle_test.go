package tools_test

import (
	"fmt"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

func TestManyRepliesLostTogetherAreSettledWithinTheirCalls(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{Unlimited: true})
	rig.Army.Intercept(standin.SubjectCreate, standin.Drop)
	stream := rig.Client(testbed.Token).Connect()
	const writes = 12
	for i := range writes {
		stream.Send(testbed.CallRequest(10+i, create, fmt.Sprintf(`{"title":"Task %d"}`, i)))
	}
	for range writes {
		stream.Next().ToolResult(t).Want(t, "ok")
	}
	wantHandled(t, rig, standin.SubjectCreate, writes)
}

func bareReply(tasks ...standin.Task) []byte {
	var encoded []string
	for _, task := range tasks {
		encoded = append(encoded, string(task.JSON()))
	}
	return []byte(`{"ok":true,"data":{"tasks":[` + strings.Join(encoded, ",") + `]}}`)
}

func TestABareSearchDoesNotKeepTheNextCreateFromBeingSettled(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{Army: standin.Options{Conditions: standin.Conditions{Standby: standin.StandbyFirstAnswer}},
		Env: testbed.Env{"TIMEOUT": "3s"}})
	rig.Army.OpenBreaker(standin.SubjectSearch)
	for i := range 3 {
		rig.Call(create, fmt.Sprintf(`{"title":"Task %d"}`, i)).Want(t, "ok")
	}
}

func TestACompleteIsLookedForAgainWhereEverySearchIsBare(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{Army: oneTask})
	rig.Army.Intercept(standin.SubjectComplete, standin.Replace("garbled"))
	var searches atomic.Int64
	rig.Army.Intercept(standin.SubjectSearch, func(request *nats.Msg, _ []byte) {
		task := oneTask.Tasks[0]
		if searches.Add(1) > 2 { // the look-up and the first look come before the write has landed
			task.Status = "completed"
		}
		standin.Deliver(request, bareReply(task))
	})
	rig.Call(complete, `{"task_id":"`+taskID+`"}`).Want(t, "ok", "Completed: Oil the gate")
}
