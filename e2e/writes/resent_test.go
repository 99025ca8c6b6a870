package writes

import (
	"testing"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

// A balancer sends a POST to another replica when the first dies, so the caller sees only the second answer.
func TestAResentCreateIsNeverToldThatNothingHappened(t *testing.T) {
	t.Parallel()
	killTheSender := func(t *testing.T) (survivor *testbed.Rig, taskID string) {
		a := startReplica(t, time.Minute)
		b := anotherReplica(a, a.Broker)
		a.Army.Intercept(standin.SubjectCreate, standin.Drop)
		send(a, create, milk, standin.SubjectCreate)
		a.Kill()
		return b, a.WantTasks(1)[0].ID
	}
	t.Run("the bucket is out of reach from the start", func(t *testing.T) {
		b, id := killTheSender(t)
		testbed.Check(t, b.Broker.Server.DisableJetStream())
		b.Expect(create, milk, "outcome_unknown", "ledger cannot be reached")

		b.Broker.Restart()
		testbed.Eventually(t, "the repeat finds the task", func() bool { return b.Call(create, milk).Data.TaskID == id })
		b.WantTasks(1)
	})
	t.Run("the bucket is lost while the task is looked up", func(t *testing.T) {
		b, id := killTheSender(t)
		release := b.Army.Hold(standin.SubjectSearch)
		stream := send(b, create, milk, standin.SubjectSearch)
		testbed.Check(t, b.Broker.Server.DisableJetStream())
		release()
		wantRepeat(b, stream.Next().ToolResult(t), id)
	})
}
