package writes

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

// A client can have its answer, and call again, before the bridge has returned from writing it.
func TestACallThatFollowsAnAnswerAtOnceKnowsThatItWasDelivered(t *testing.T) {
	const rounds = 400
	s := testbed.StartRig(t, testbed.Options{Unlimited: true, Env: testbed.Env{"GOMAXPROCS": fmt.Sprint(4 * runtime.NumCPU())}})
	s.Army.Intercept(standin.SubjectChat, standin.Replace(`{"response":"Nothing new."}`))
	stream := s.Client(testbed.Token).Connect()
	calls := []func(tool, arguments string) testbed.Result{s.Call, stream.Call}
	for i := range rounds {
		call := calls[i%len(calls)]
		for range 2 {
			call(create, fmt.Sprintf(`{"title":"Task %d"}`, i)).Want(t, "ok")
		}
		for range 2 {
			call("bridge_chat", `{"query":"News?"}`).Want(t, "ok")
		}
	}
	if asked := s.Army.Handled(standin.SubjectChat); asked != 2*rounds {
		t.Errorf("%d of %d questions got the answer to the one before", 2*rounds-asked, 2*rounds)
	}
	if _, journal := newestJournal(s); strings.Contains(journal, `"told"`) {
		t.Errorf("%d repeats were recorded as the first to hear of their write", strings.Count(journal, `"told"`))
	}
}
