package tools_test

import (
	"fmt"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

func TestALabelIsAListHoweverItIsSpelled(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{Army: standin.Options{Tasks: []standin.Task{
		{Title: "Milk", CreatedAt: "2026-01-01T09:00:00", Labels: []string{"grocery"}},
		{Title: "Eggs", CreatedAt: "2026-01-02T09:00:00", Labels: []string{"Grocery list", "grocery"}},
		{Title: "Bread", CreatedAt: "2026-01-03T09:00:00", Labels: []string{"groceries"}},
	}}})
	for _, label := range []string{"grocery", "groceries", "grocery list"} {
		wantFound(t, rig.Call(list, `{"label":"`+label+`"}`), "Bread", "Eggs", "Milk")
	}
	rig.Call(list, `{"label":"?"}`).Want(t, "ok", ": groceries (3).")
}

func TestALabelThatFindsNothingNamesThoseInUse(t *testing.T) {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{Unlimited: true})
	rig.Call(list, `{"label":"?"}`).Want(t, "ok", "Labels of open tasks: none.")
	rig.Army.Add(standin.Task{Title: "Tent", Labels: []string{"holiday"}, Status: "done"})
	for i := range 120 {
		rig.Army.Add(standin.Task{Title: fmt.Sprint("Report ", i), Labels: []string{"work"}})
	}
	rig.Call(create, `{"title":"Oil the gate","labels":["home","diy"]}`).Want(t, "ok", "(labelled home, diy)")

	const inUse = "Labels of open tasks: work (120), diy (1), home (1)."
	rig.Call(list, `{"label":"holiday"}`).Want(t, "ok", "No tasks match.\n"+inUse)
	rig.Call(search, `{"query":"gate","label":"garden"}`).Want(t, "ok", "Near misses:\n- Oil the gate", inUse)
	client := rig.Client(testbed.Token)
	got := client.RPC("tools/call", `{"name":"`+list+`","arguments":{"label":"?"}}`)
	if got.ToolResult(t).Text != inUse || !strings.Contains(got.Raw, `"labels":[{"label":"work","tasks":120},`) {
		t.Errorf("the lists are given as %s", got.Raw)
	}

	for i := range 60 {
		rig.Army.Add(standin.Task{Title: "Report", Labels: []string{fmt.Sprint("client ", i)}})
	}
	rig.Call(list, `{"label":"?"}`).Want(t, "ok", "work (120), ", ", 13 not shown.")
}
