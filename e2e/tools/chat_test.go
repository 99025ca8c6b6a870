package tools_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

const howMany = `{"query":"how many tasks are there?"}`

// hangUp makes a call, and closes its connection once until returns.
func hangUp(t *testing.T, rig *testbed.Rig, token, tool, arguments string, until func()) {
	ctx, leave := context.WithCancel(t.Context())
	client := rig.Client(token)
	request := testbed.Must(http.NewRequestWithContext(ctx, http.MethodPost, rig.URL+"/mcp", strings.NewReader(testbed.CallRequest(1, tool, arguments))))
	request.Header = client.Header
	left := make(chan struct{})
	go func() {
		defer close(left)
		if response, err := client.HTTP.Do(request); err == nil {
			response.Body.Close()
		}
	}()
	until()
	leave()
	<-left
}

func TestAQuestionIsSentOnceHoweverSlowTheFirstReply(t *testing.T) {
	t.Parallel()
	for _, old := range []bool{false, true} {
		t.Run(fmt.Sprint("old chat ", old), func(t *testing.T) {
			t.Parallel()
			rig := testbed.StartRig(t, testbed.Options{Army: standin.Options{Conditions: standin.Conditions{OldChat: old}}, Env: testbed.Env{"TIMEOUT": briefTimeout}})
			release := rig.Army.Hold(standin.SubjectChat)
			for range 3 {
				rig.Call(chat, howMany).Want(t, "still_working")
			}
			release()
			testbed.Eventually(t, "the answer comes", func() bool { return rig.Call(chat, howMany).Outcome() == "ok" })
			wantHandled(t, rig, standin.SubjectChat, 1)
		})
	}
}

func TestAnAnswerThatWasLeftBehindIsNotGivenAfterAWrite(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{})
	release := rig.Army.Hold(standin.SubjectJobStatus)
	stream := rig.Client(testbed.Token).Connect()
	stream.Send(testbed.CallRequest(9, chat, howMany))
	rig.AwaitHandled(standin.SubjectJobStatus, 1)
	stream.Send(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":9}}`)
	rig.AwaitLog("call", "tool", chat, "outcome", "cancelled")
	release()
	rig.Call(create, `{"title":"Oil the gate"}`).Want(t, "ok")
	rig.Call(chat, howMany).Want(t, "ok", "Oil the gate")
}
