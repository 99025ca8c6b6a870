package testbed_test

import (
	"slices"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

func TestARigServesItsCallersAndHoldsReplies(t *testing.T) {
	rig := testbed.StartRig(t, testbed.Options{Callers: map[string]string{"kitchen": "tools: [random_roll]"}})
	rig.As("kitchen").Call("random_roll", `{"notation":"1d6"}`).Want(t, "ok")

	release := rig.Army.Hold(standin.SubjectCreate)
	stream := rig.Client(testbed.Token).Connect()
	stream.Send(testbed.CallRequest(7, "gtd_task_create", `{"title":"Oil the gate"}`))
	rig.AwaitHandled(standin.SubjectCreate, 1)
	stream.Call("random_roll", `{"notation":"1d6"}`).Want(t, "ok", "1d6")
	release()
	if got := stream.Next().ToolResult(t); got.Data.TaskID != rig.Army.Tasks()[0].ID {
		t.Errorf("after the release: %+v", got)
	}
}

func TestAProgramInheritsNoneOfTheUsersFolders(t *testing.T) {
	t.Setenv("XDG_CONFIG_HOME", "/the/users/own")
	env := testbed.Command(t, "bridge", nil).Env
	if slices.ContainsFunc(env, func(v string) bool { return strings.Contains(v, "/the/users/own") }) || len(env) == 0 {
		t.Errorf("the program gets %q", env)
	}
}
