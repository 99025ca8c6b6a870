//go:build external

package monitoring

import (
	"net/http"
	"path/filepath"
	"testing"

	"aipibridge/e2e/testbed"
)

func TestThePageSaysHowFarAVendorCame(t *testing.T) {
	rig := testbed.StartRig(t, testbed.Options{Callers: map[string]string{"silent": "tools: all", "hasty": "tools: all"}})
	page := openTab(t, rig.AdminURL)

	silent := rig.As("silent").Open()
	page.await(vendorsStep+".warn", "Opened a stream", "silent")
	page.await("#streams", "has posted nothing")
	silent.Close()
	page.await("#streams", "No SSE stream is open")
	page.await("#notices", "silent opened a stream and has posted nothing", "A proxy may hold back")
	page.wantNone("#welcome")

	rig.As("hasty").RPC("tools/list", `{}`)
	page.await(vendorsStep, "Listed the tools", "hasty")
	page.await("#notices", "hasty listed the tools without initialize", "enable the tools")

	rig.As("silent").Call("random_roll", `{"notation":"d6"}`)
	rig.As("hasty").Call("random_roll", `{"notation":"d6"}`)
	page.await(vendorsStep+".good", "Heard")
	page.awaitNone("#notices li")
}

func TestACheckAndABrowserRaiseNoAlarmAndHideNothing(t *testing.T) {
	rig := testbed.StartRig(t, testbed.Options{})
	page := openTab(t, rig.AdminURL)
	checkAndBrowse := func(callsSoFar string) {
		t.Helper()
		rig.Client("").Do(http.MethodGet, "/favicon.ico", "")
		if report := testbed.Run(t, testbed.Env{"TOKEN": testbed.Token}, "check", rig.URL); report.Code != 0 {
			t.Fatalf("%+v", report)
		}
		page.await("#tools .total", callsSoFar)
	}

	checkAndBrowse("4 calls")
	page.await(admissionStep+".good", "No trouble")
	page.await(vendorsStep, "Nothing has arrived")
	page.await("#welcome", "bridge connect aipi")
	page.wantNone("#notices li")

	impostor := rig.Client("")
	impostor.Header.Set("User-Agent", "bridge check")
	impostor.Do(http.MethodGet, "/sse", "")
	page.await(admissionStep+".warn", "missing_token")

	rig.Client(wrongToken).Do(http.MethodGet, "/sse", "")
	checkAndBrowse("8 calls")
	page.await(admissionStep+".warn", "invalid_token")
	page.await("#refusals", "missing_token")
}

func TestThePageFollowsTheCredentialInUse(t *testing.T) {
	env := testbed.Env{"CALLERS_FILE": filepath.Join(t.TempDir(), "callers.yaml")}
	old := issueToken(t, env, "new", "kitchen", "--expires", "2160h")
	rig := testbed.StartRig(t, testbed.Options{Env: env})
	page := openTab(t, rig.AdminURL)
	page.await("#callers", "not used since", "expires in 89 days")

	fresh := issueToken(t, env, "rotate", "kitchen")
	page.await("#callers .badge.warn", "expires in")
	rig.Client(old).Call("random_roll", `{"notation":"d6"}`).Want(t, "ok")
	page.await("#notices", "kitchen still uses an old credential")
	page.await("#callers .credential:has(.warn)", " ago")
	page.await("#callers .credential:has(.idle)", "not used since")
	page.checkLayouts("rotated")

	rig.Client(fresh).Call("random_roll", `{"notation":"d6"}`).Want(t, "ok")
	page.awaitNone("#notices li")

	issueToken(t, env, "new", "guest", "--expires", "2s")
	page.await("#notices .bad", "The credential of guest expired", "bridge token rotate guest")
}
