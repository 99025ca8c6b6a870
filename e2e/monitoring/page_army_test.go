//go:build external

package monitoring

import (
	"io"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/monitor"
	"aipibridge/internal/outcome"
	"aipibridge/internal/standin"
)

func TestThePageSaysWhatFailedAndThatBotArmyAnswersNow(t *testing.T) {
	rig := testbed.StartRig(t, testbed.Options{})
	page := openTab(t, rig.AdminURL)
	page.await(armyStep+".idle", "No answer yet")

	rig.Army.Intercept(standin.SubjectCreate, standin.Replace(`{"ok":false,"code":"create_failed","error":":database_unavailable"}`))
	rig.Call("gtd_task_create", `{"title":"Oil the gate"}`)
	rig.Call("gtd_task_create", `{"title":"Paint the gate"}`)
	page.await(armyStep+".bad", "Failed", standin.SubjectCreate)
	page.await("#notices .bad", "database is unavailable", "restart the bot")

	// Another bot's answer says nothing of this one.
	rig.Call("random_roll", `{"notation":"d6"}`).Want(t, "ok")
	page.await("#events", "random_roll")
	page.await("#notices .bad", "database is unavailable")

	rig.Army.Intercept(standin.SubjectCreate, standin.Deliver)
	rig.Call("gtd_task_list", `{}`).Want(t, "ok")
	page.await(armyStep+".warn", "Answered", standin.SubjectCreate+" failed at ")
	page.wantNone("#notices .bad")
}

func TestBotArmyIsNotBlamedForTheBroker(t *testing.T) {
	rig := testbed.StartRig(t, testbed.Options{})
	page := openTab(t, rig.AdminURL)
	rig.Broker.Stop()
	page.await(natsStep+".bad", "Down")
	rig.Call("gtd_task_list", `{}`).Want(t, "unavailable")
	rig.Broker.Restart()
	page.await(natsStep+".good", "Connected")
	page.await(armyStep+".idle", "No answer yet")
	page.wantNone("#notices li")
}

func TestThePageFollowsAnUnknownWriteUntilItIsSettled(t *testing.T) {
	rig := testbed.StartRig(t, testbed.Options{Env: testbed.Env{"TIMEOUT": "1s"}})
	page := openTab(t, rig.AdminURL)
	releaseCreate, releaseSearch := rig.Army.Hold(standin.SubjectCreate), rig.Army.Hold(standin.SubjectSearch)
	rig.Call("gtd_task_create", `{"title":"Oil the gate"}`).Want(t, "outcome_unknown")
	rig.Call("gtd_task_create", `{"title":"Oil the gate"}`).Want(t, "outcome_unknown")
	page.await("#notices", "goes on looking for 1 write", "aipi-bridge receipts list --unknown")
	page.await("#events", "goes on looking", "repeat", rig.AwaitLog("call")["correlation_id"])

	releaseCreate()
	releaseSearch()
	page.await("#events", "settled late", "did happen")
	page.awaitNone("#events .bad")
	page.awaitNone("#notices li")
}

// The bridge gives a write up only after an hour, so this test tells the monitor itself.
func TestAFailedCallHasWordsThatFitIt(t *testing.T) {
	m := monitor.New(io.Discard, monitor.Build{})
	defer m.Close()
	admin := httptest.NewServer(m.Handler("127.0.0.1:0"))
	defer admin.Close()
	page := openTab(t, admin.URL)

	m.CallEnded("aipi", "mcp", outcome.Call{Tool: "gtd_task_create", Outcome: outcome.Rejected})
	page.await(newestEvent, "No task was changed. Bot Army said no")
	page.wantNo("body", "question")

	m.CallEnded("aipi", "mcp", outcome.Call{Tool: "bridge_chat", Outcome: outcome.Timeout})
	page.await(newestEvent, "What Bot Army did with the question is not known")
	page.wantNo(newestEvent, "was changed")

	write := outcome.Write{Caller: "aipi", Tool: "gtd_task_create", CorrelationID: "5b1f0c0e"}
	m.WriteUnknown(write, time.Now())
	m.CallEnded("aipi", "mcp", outcome.Call{Tool: write.Tool, CorrelationID: write.CorrelationID, Outcome: outcome.Unknown})
	m.WriteAbandoned(write)
	page.await("#notices", "has stopped looking for 1 write")
	page.await("#events", "has stopped looking")
	page.awaitNo("body", "goes on looking")
}

func TestTheTopRowShowsATunnelThatIsWatched(t *testing.T) {
	tun := startTunnel(t)
	rig := testbed.StartRig(t, testbed.Options{Env: testbed.Env{"PUBLIC_URL": tun.URL, "TUNNEL_CHECK": "1s"}})
	tun.serve(forwardTo(rig.Bridge))
	page := openTab(t, rig.AdminURL)
	page.await(tunnelStep+".good", "Reached", tun.URL)
	page.awaitNo("#notices", "PUBLIC_URL")

	tun.serve(agentOffline)
	page.await(tunnelStep+".bad", "Down for")
	page.await("#notices .bad", "PUBLIC_URL does not reach the bridge", "ERR_NGROK_3200", "aipi-bridge check")
	page.checkLayouts("tunnel")
	startPrometheus(t, strings.TrimPrefix(rig.AdminURL, "http://")).await(`ALERTS{alertname="BridgeDegraded",part="tunnel"}`)
}
