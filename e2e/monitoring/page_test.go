//go:build external

package monitoring

import (
	"math"
	"net/http"
	"strings"
	"syscall"
	"testing"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/outcome"
)

const wrongToken = "a-token-that-was-never-issued"

func TestThePageSaysWhatIsWrongAndWhatToDo(t *testing.T) {
	rig := testbed.StartRig(t, testbed.Options{Callers: map[string]string{"hall": "tools: read-only"}})
	page := openTab(t, rig.AdminURL)
	page.wantNone(tunnelStep)

	rig.Call("gtd_task_complete", `{"task_id":"5b1f0c0e"}`).Want(t, "not_found")
	page.awaitRemedy(newestEvent, outcome.NotFound.Remedy())
	page.await(armyStep+".good", "Answered")

	testbed.WriteFile(t, rig.Env["CALLERS_FILE"], "callers: [")
	page.await("#notices .bad", "The callers file has a mistake", "aipi-bridge token list")

	rig.Broker.Stop()
	page.await(natsStep+".bad", "Down for")
	page.await("#notices .bad", "Start the broker")
	rig.Call("gtd_task_create", `{"title":"Paint the gate"}`).Want(t, "unavailable")
	rig.Client(wrongToken).Do(http.MethodGet, "/sse", "")
	page.awaitRemedy("#events", outcome.Unavailable.Remedy())
	page.await("#events", "invalid_token", "HTTP 401", "from 127.0.0.1")
	page.checkLayouts("trouble")
}

func TestThePageShowsClientsTextAsTextAndNothingPrivate(t *testing.T) {
	rig := testbed.StartRig(t, testbed.Options{})
	page := openTab(t, rig.AdminURL)
	rig.Client("").Do(http.MethodGet, "/k/"+wrongToken+"/sse", "")

	const markup = `<img src=x onerror=alert(1)> <b>WWWWWWWWWWWWWWWW`
	stream := rig.Client(testbed.Token).Open()
	stream.RPC("initialize", `{"protocolVersion":"2024-11-05","capabilities":{},"clientInfo":{"name":"`+markup+`","version":"`+testbed.Token+`"}}`)
	testbed.CallEveryTool(t, stream.Call)
	stream.Call("random_roll", `{"notation":"saffron"}`).Want(t, "invalid_arguments")
	page.await("#tools", "random_roll\t\n\t2\t1\t")
	page.await("#streams", "1 open stream")
	page.await("#events", markup, "2024-11-05", "invalid_arguments")
	if n := evaluate[int](page, `document.querySelectorAll("main img, #events b").length`); n > 0 {
		t.Errorf("a client's name made %d elements", n)
	}
	_, session, _ := strings.Cut(stream.Endpoint, "=")
	for _, private := range []string{testbed.Token, wrongToken, session, "saffron"} {
		page.wantNo("body", private)
	}
	page.checkLayouts("working")
}

func TestFailedOnlyShowsRefusalsToo(t *testing.T) {
	rig := testbed.StartRig(t, testbed.Options{Callers: map[string]string{"hall": "tools: read-only", "hasty": "tools: all, rate_limit: 1"}})
	page := openTab(t, rig.AdminURL)
	page.click("#only-failed")
	rig.Call("random_roll", `{"notation":"d6"}`).Want(t, "ok")
	page.await(armyStep, "Answered")
	page.await("#events", "Nothing has failed or been refused")

	rig.As("hall").RPC("tools/call", createCall)
	testbed.Eventually(t, "a create is over the rate", func() bool {
		rig.As("hasty").Do(http.MethodPost, "/mcp", testbed.Request(1, "tools/call", createCall))
		return rig.Metric("aipi_bridge_refusals_total", "reason", "rate_limited") > 0
	})
	page.await("#events", "unknown_tool", "rate_limited", "gtd_task_create")
	page.wantNo("#events", "random_roll\n")
}

func TestAStoppedBridgeFreezesThePageUnderAWarning(t *testing.T) {
	rig := testbed.StartRig(t, testbed.Options{})
	page := openTab(t, rig.AdminURL)
	testbed.CallEveryTool(t, rig.Client(testbed.Token).Connect().Call)
	page.await("#events", "random_roll")
	page.scrollToEnd()

	// A frozen bridge accepts connections, so only time tells.
	rig.Pause()
	page.await("#live", "not answering")
	frozen := page.text("main")
	if top := evaluate[float64](page, `document.getElementById("live").getBoundingClientRect().top`); top < 0 {
		t.Errorf("the warning is %v pixels out of view", -top)
	}
	page.awaitRefresh()
	if later := page.text("main"); later != frozen {
		t.Errorf("the page went on from\n%s", frozen)
	}
	page.checkLayouts("stopped")
	rig.Signal(syscall.SIGCONT)
	page.await("#live", "Live")
}

func TestNewRowsLeaveTheOneBeingReadInPlace(t *testing.T) {
	rig := testbed.StartRig(t, testbed.Options{Unlimited: true})
	page := openTab(t, rig.AdminURL)
	roll := func(total string) {
		for range 20 {
			rig.Call("random_roll", `{"notation":"many"}`).Want(t, "invalid_arguments")
		}
		page.await("#tools .warn", total)
		page.awaitRefresh() // the events may have been fetched before the metrics
	}
	roll("20")
	const place = `reading.getBoundingClientRect().top`
	before := evaluate[float64](page, `window.reading = document.querySelector("#events li:nth-child(8)");
		reading.scrollIntoView(); getSelection().selectAllChildren(reading.querySelector(".id")); `+place)
	roll("40")
	if after := evaluate[float64](page, place); math.Abs(after-before) > 1 {
		t.Errorf("the row moved from %v to %v", before, after)
	}
	if !evaluate[bool](page, `getSelection().toString().trim() === reading.querySelector(".id").textContent`) {
		t.Error("the selection was lost")
	}
}
