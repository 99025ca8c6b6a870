//go:build external

package monitoring

import (
	"net/http"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

func TestBotArmyIsNotGreenWhileItFails(t *testing.T) {
	rig := testbed.StartRig(t, testbed.Options{})
	page := openTab(t, rig.AdminURL)
	page.await(armyStep+".idle", "Not asked yet")
	rig.Call("gtd_task_list", `{}`).Want(t, "ok")
	page.await(armyStep+".good", "Answered")

	release := rig.Army.Hold(standin.SubjectList)
	impatient := rig.Client(testbed.Token)
	impatient.HTTP.Timeout = time.Second
	if _, err := impatient.Try(http.MethodPost, "/mcp", testbed.CallRequest(1, "gtd_task_list", `{}`)); err == nil {
		t.Fatal("a held reply arrived")
	}
	page.await(armyStep+".bad", standin.SubjectList)
	page.await("#notices", "Bot Army", "bridge check")
	release()
	rig.Call("gtd_task_list", `{}`).Want(t, "ok")
	page.await(armyStep+".good", "Answered")

	rig.Army.Intercept(standin.SubjectList, standin.Replace(`{"ok":false,"code":"list_failed","error":":database_unavailable"}`))
	rig.Call("gtd_task_list", `{}`)
	rig.Call("gtd_task_list", `{}`)
	rig.Call("random_roll", `{"notation":"d6"}`).Want(t, "ok")
	page.await("#calls", "random_roll")
	page.await(armyStep+".bad", standin.SubjectList, "2 in a row")
	page.await("#notices .bad", "database is unavailable", "restart the bot")
}

func TestBotArmyIsBlamedOnlyForItsOwnFaults(t *testing.T) {
	rig := testbed.StartRig(t, testbed.Options{Env: testbed.Env{"TIMEOUT": "2s"}})
	page := openTab(t, rig.AdminURL)

	rig.Broker.Stop()
	page.await(natsStep, "Down")
	rig.Call("gtd_task_list", `{}`).Want(t, "unavailable")
	rig.Broker.Restart()
	page.await(natsStep, "Connected")
	page.await(armyStep+".idle", "Not asked yet")

	releaseCreate, releaseSearch := rig.Army.Hold(standin.SubjectCreate), rig.Army.Hold(standin.SubjectSearch)
	rig.Call("gtd_task_create", `{"title":"Oil the gate"}`).Want(t, "outcome_unknown")
	rig.Call("gtd_task_create", `{"title":"Oil the gate"}`).Want(t, "outcome_unknown")
	page.await("#notices", "1 write may or may not have happened")
	page.await("#tools .total", "3 faults")
	rig.AwaitMetric(1, "aipi_bridge_writes_unknown")

	releaseCreate()
	releaseSearch()
	page.await("#calls li:first-child", "repeat", "settled late", "did happen")
	page.await(armyStep+".good", "Answered")
	page.await("#tools .total", "1 fault")
	page.awaitNone("#notices li")
	rig.AwaitLog("write settled late", "outcome", "ok")
	if unknown := rig.Metric("aipi_bridge_writes_unknown"); unknown != 0 {
		t.Errorf("%v writes are still unknown", unknown)
	}
}
