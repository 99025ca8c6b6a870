//go:build external

package monitoring

import (
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/outcome"
	"aipibridge/internal/standin"
)

const wrongToken = "a-token-that-was-never-issued"

func TestThePageSaysWhatToDoAndWhetherAnythingChanged(t *testing.T) {
	rig := testbed.StartRig(t, testbed.Options{Callers: map[string]string{"hall": "tools: read-only"}})
	page := openTab(t, rig.AdminURL)

	rig.Client(wrongToken).Do(http.MethodGet, "/sse", "")
	page.await(vendorsStep, "Nobody has got in")
	page.await(admissionStep+".warn", "invalid_token")
	page.await("#refusals", "HTTP 401", "from 127.0.0.1", "Nothing was changed")
	page.awaitRemedy("#refusals", outcome.InvalidToken.Remedy())
	page.awaitRemedy("#notices", outcome.InvalidToken.Remedy())

	rig.As("hall").Connect().RPC("tools/call", `{"name":"gtd_task_create","arguments":{"title":"Oil the gate"}}`)
	page.await("#refusals li:first-child", "unknown_tool", "gtd_task_create", "hall", "Nothing was changed")
	page.awaitRemedy("#refusals", outcome.UnknownTool.Remedy())

	rig.Call("gtd_task_complete", `{"task_id":"5b1f0c0e"}`).Want(t, "not_found")
	page.awaitRemedy("#calls", outcome.NotFound.Remedy())
	page.await(armyStep+".good", "Answered")

	rig.Army.Intercept(standin.SubjectSearch, standin.Replace(`{"ok":true,"data":{"tasks":[],"total_count":0}}`))
	rig.Army.Intercept(standin.SubjectCreate, standin.Replace(`{"ok":`))
	rig.Call("gtd_task_create", `{"title":"Oil the gate"}`).Want(t, "outcome_unknown")
	page.awaitRemedy("#calls", outcome.Unknown.Remedy())
	page.await("#calls", rig.AwaitLog("call", "outcome", "outcome_unknown")["correlation_id"])
	page.await("#notices", "1 write may or may not have happened", "bridge receipts list --unknown")

	testbed.Check(t, os.RemoveAll(rig.Env["STATE_DIR"]))
	rig.Call("gtd_task_complete", `{"task_id":"5b1f0c0e-6f0a-4f55-9d3c-0d5a4c1e7a91"}`)
	page.await("#notices .idle", "The bridge mended its journal")

	testbed.WriteFile(t, rig.Env["CALLERS_FILE"], "callers: [")
	page.await("#notices .bad", "callers file was refused", "Degraded since", "Correct the file")

	rig.Broker.Stop()
	page.await(natsStep+".bad", "Down for")
	page.await("#notices .bad", "Start the broker")
	rig.Call("gtd_task_create", `{"title":"Paint the gate"}`).Want(t, "unavailable")
	page.awaitRemedy("#calls", outcome.Unavailable.Remedy())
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
	page.await("#tools .total", "8 calls")
	page.await("#streams", markup, "default", "2024-11-05")
	page.await("#clients", markup)
	if n := evaluate[int](page, `document.querySelectorAll("main img, .feed b").length`); n > 0 {
		t.Errorf("a client's name made %d elements", n)
	}

	shown := page.text("body")
	for _, path := range []string{"/status.json", "/metrics"} {
		shown += testbed.NewClient(t, rig.AdminURL, "").Do(http.MethodGet, path, "").Body
	}
	_, session, _ := strings.Cut(stream.Endpoint, "=")
	for _, private := range []string{testbed.Token, wrongToken, session, "saffron"} {
		if strings.Contains(shown+rig.Stderr(), private) {
			t.Errorf("%q is shown or logged", private)
		}
	}

	// A caller's tools and a call's time need no pointer, and every list has a name.
	page.await("#callers", "gtd_task_complete", "random_roll")
	if len(testbed.Captures(`(\d\d:\d\d:\d\d)`, page.text("#calls li:first-child"))) == 0 {
		t.Error("a call does not show its time")
	}
	if unnamed := evaluate[[]string](page, `[...document.querySelectorAll("ul, ol")]
		.filter((list) => !list.ariaLabel && !document.getElementById(list.getAttribute("aria-labelledby"))?.textContent)
		.map((list) => list.id)`); len(unnamed) > 0 {
		t.Errorf("lists without an accessible name: %q", unnamed)
	}
	page.checkLayouts("working")

	page.click("#only-failed")
	if failed := page.text("#calls"); strings.Contains(failed, "bridge_chat") || !strings.Contains(failed, "invalid_arguments") {
		t.Errorf("failed calls only:\n%s", failed)
	}
}

func TestThePageIsNeverStaleUnderLive(t *testing.T) {
	rig := testbed.StartRig(t, testbed.Options{})
	page := openTab(t, rig.AdminURL)
	rig.Call("random_roll", `{"notation":"many"}`).Want(t, "invalid_arguments")
	id := rig.AwaitLog("call")["correlation_id"]
	page.await("#calls", id)

	page.click("#calls .id")
	rig.Call("gtd_task_list", `{}`).Want(t, "ok")
	page.await("#calls", "gtd_task_list")
	if selected := evaluate[string](page, `getSelection().toString()`); strings.TrimSpace(selected) != id {
		t.Errorf("the selection became %q", selected)
	}

	evaluate[bool](page, `getSelection().selectAllChildren(document.querySelector("`+natsStep+` strong")), true`)
	rig.Broker.Stop()
	page.await(natsStep, "Down for")
	rig.Broker.Restart()
	page.await(natsStep+".good", "Connected")

	// A frozen bridge accepts connections, so only time tells.
	rig.Signal(syscall.SIGSTOP)
	page.await("#live", "not answering")
	page.await("#notices", "last answered at")
	page.wantNone("#path .good")
	page.checkLayouts("stale")
	rig.Signal(syscall.SIGCONT)
	page.await("#live", "Live")

	rig.Env["ADMIN_ADDR"] = strings.TrimPrefix(rig.AdminURL, "http://")
	rig.Stop()
	page.await("#live", "not answering")
	rig.Restart()
	page.click("#only-failed")
	page.await("#calls", "No call has failed since ")
}

func TestNewRowsLeaveTheOneBeingReadInPlace(t *testing.T) {
	rig := testbed.StartRig(t, testbed.Options{Unlimited: true})
	page := openTab(t, rig.AdminURL)
	roll := func(times int, total string) {
		for range times {
			rig.Call("random_roll", `{"notation":"d6"}`).Want(t, "ok")
		}
		page.await("#tools .total", total)
	}
	roll(30, "30 calls")
	const place = `window.reading.isConnected ? Math.round(window.reading.getBoundingClientRect().top) : -1`
	before := evaluate[int](page, `window.reading = document.querySelector("#calls li:nth-child(12)");
		document.getElementById("calls").scrollTop = window.reading.offsetTop; `+place)

	roll(60, "90 calls") // more than the bridge keeps
	if after := evaluate[int](page, place); after < before-1 || after > before+1 {
		t.Errorf("the row moved from %d to %d", before, after)
	}
	page.await(".to-top", "new")
	page.click("section:has(#calls) .to-top")
	page.awaitNone(".to-top")
}

func TestTheEmptyPageGivesTheCommandUnderTheNameThatWasRun(t *testing.T) {
	cmd := testbed.Command(t, "bridge", testbed.Env{
		"TOKEN": testbed.Token, "PORT": "0", "ADMIN_ADDR": "127.0.0.1:0", "STATE_DIR": t.TempDir(), "NATS_URL": testbed.StartBroker(t).URL,
	})
	installed := filepath.Join(t.TempDir(), "aipi-bridge")
	testbed.Check(t, os.Symlink(cmd.Path, installed))
	renamed := exec.Command(installed, "serve")
	renamed.Env = cmd.Env
	listening := testbed.Start(t, renamed).AwaitLog("listening")

	page := openTab(t, "http://"+listening["admin"])
	page.await(vendorsStep, "Nothing has arrived")
	page.await("#welcome", "aipi-bridge connect aipi")
	page.await(natsStep, "Connected")
	page.checkLayouts("empty")
	page.click("#copy")
	if selected := evaluate[string](page, `getSelection().toString()`); selected != "aipi-bridge connect aipi" {
		t.Errorf("Copy took %q", selected)
	}

	testbed.NewClient(t, "http://"+listening["public"], wrongToken).Do(http.MethodGet, "/sse", "")
	page.await("#refusals", "aipi-bridge token ")
}
