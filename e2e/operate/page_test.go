//go:build external

package operate

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

type tab struct {
	t   *testing.T
	ctx context.Context
}

func openTab(t *testing.T, url string) tab {
	t.Helper()
	ctx, stop := chromedp.NewExecAllocator(context.Background(), append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath("chromium"),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // it does not start as root otherwise
		chromedp.Flag("disable-component-update", true),
		chromedp.Flag("host-resolver-rules", "MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"),
		chromedp.WSURLReadTimeout(testbed.Patience),
	)...)
	t.Cleanup(stop)
	ctx, stop = chromedp.NewContext(ctx)
	t.Cleanup(stop)

	// An exception, a missing file and a breach of the content policy all end up here.
	messages, ended := chromedp.Console(ctx), make(chan struct{})
	go func() {
		defer close(ended)
		for message, err := range messages {
			if err != nil {
				return
			}
			if !strings.Contains(message.Text, "net::ERR_CONNECTION") { // the test stops the bridge
				t.Errorf("the console says: %s", message)
			}
		}
	}()
	t.Cleanup(func() { stop(); <-ended })
	must(t, chromedp.Do(ctx, chromedp.Navigate(url)))
	return tab{t, ctx}
}

func evaluate[T any](page tab, expression string) T {
	page.t.Helper()
	value, err := chromedp.Run(page.ctx, chromedp.Evaluate[T](expression))
	must(page.t, err)
	return value
}

func (page tab) text(selector string) string {
	page.t.Helper()
	return evaluate[string](page, fmt.Sprintf("document.querySelector(%q)?.innerText ?? ''", selector))
}

// await waits, without reloading, until the element shows all of this.
func (page tab) await(selector string, parts ...string) {
	page.t.Helper()
	for _, part := range parts {
		testbed.Eventually(page.t, selector+" shows "+part, func() bool { return strings.Contains(page.text(selector), part) })
	}
}

const (
	vendorsStep   = "#path li:nth-child(1)"
	admissionStep = "#path li:nth-child(2)"
	natsStep      = "#path li:nth-child(3)"
	armyStep      = "#path li:nth-child(4)"
)

func TestTheStatusPageFollowsADayOfTrouble(t *testing.T) {
	broker := testbed.StartBroker(t)
	army := broker.StartArmy(standin.Options{})
	bridge := testbed.StartBridge(t, broker, withGuest(t, nil))
	page := openTab(t, bridge.AdminURL)
	page.await(vendorsStep, "Nothing has arrived")
	page.await(natsStep, "Connected")
	page.await("#notices", "guest expires in")

	const wrongToken = "a-token-that-was-never-issued"
	bridge.Client(wrongToken).Do(http.MethodGet, "/sse", "")
	bridge.Client("").Do(http.MethodGet, "/k/"+wrongToken+"/sse", "")
	page.await(vendorsStep, "Nobody has got in")
	page.await(admissionStep, "invalid_token")
	page.await("#refusals", "HTTP 401", "from 127.0.0.1")

	const markup = `<img src=x onerror=console.log(1)><b>WWWWWWWWWWWWWWWWWWWWWWW`
	stream := bridge.Client(testbed.Token).Open()
	stream.RPC("initialize", `{"protocolVersion":"2024-11-05","capabilities":{},"clientInfo":{"name":"`+markup+`","version":"1"}}`)
	callEveryTool(t, stream.Call)
	page.await("#tools .total", "7 calls")
	page.await(armyStep, "0 faults in 7 calls")
	page.await("#streams", markup, "default", "2024-11-05")
	page.await("#clients", markup)
	stream.RPC("resources/list", `{}`)
	page.await("#refusals li", "unknown_method", "resources/list", "JSON-RPC error · default · sse")
	page.await(admissionStep, "invalid_token")
	stream.RPC("tools/call", `{"name":"<b>gtd_task_update"}`)
	page.await("#refusals li", "unknown_tool", "tools/call <b>gtd_task_update")
	page.await(admissionStep, "unknown_tool")
	if n := evaluate[int](page, `document.querySelectorAll("main img, .feed b").length`); n > 0 {
		t.Errorf("a client's name made %d elements", n)
	}

	army.Intercept("bridge.task.create", standin.Replace(`{"saffron":"`))
	wantOutcome(t, stream.Call("gtd_task_create", `{"title":"More saffron"}`), "outcome_unknown")
	page.await(armyStep, "Last call failed", "outcome_unknown")
	wantOutcome(t, stream.Call("random_roll", `{"notation":"saffron"}`), "invalid_arguments")
	page.await("#calls", "invalid_arguments", "bridge_chat", bridge.AwaitLog("call", "outcome", "outcome_unknown")["correlation_id"])
	if n := evaluate[int](page, `document.querySelectorAll("#tools rect.bad").length`); n != 2 {
		t.Errorf("%d red bars, want one for the tool and one for all tools", n)
	}

	shown := page.text("body")
	for _, path := range []string{"/status.json", "/metrics"} {
		shown += testbed.NewClient(t, bridge.AdminURL, "").Do(http.MethodGet, path, "").Body
	}
	_, session, _ := strings.Cut(stream.Endpoint, "=")
	for _, private := range []string{testbed.Token, wrongToken, session, "saffron"} {
		if strings.Contains(shown, private) {
			t.Errorf("%q is shown", private)
		}
	}
	checkLayouts(page)

	must(t, chromedp.Do(page.ctx, chromedp.Click("#only-failed")))
	if failed := page.text("#calls"); strings.Contains(failed, "bridge_chat") || !strings.Contains(failed, "outcome_unknown") {
		t.Errorf("failed calls only:\n%s", failed)
	}
	write(t, bridge.Env["CALLERS_FILE"], "callers: [")
	broker.Stop()
	page.await("#notices", "callers file was refused")
	page.await(natsStep, "Down for")
	bridge.Stop()
	page.await("#live", "not answering")
}

// checkLayouts leaves a picture of each for `go test -artifacts`.
func checkLayouts(page tab) {
	t := page.t
	backgrounds := map[string]bool{}
	for _, layout := range []struct {
		name, scheme string
		width        int64
	}{{"narrow", "light", 360}, {"dark", "dark", 1200}, {"light", "light", 1200}} {
		_, err := chromedp.Call(page.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: layout.scheme}},
		})
		must(t, err)
		must(t, chromedp.Do(page.ctx, chromedp.EmulateViewport(layout.width, 800)))
		spilling := evaluate[[]string](page, `[...document.querySelectorAll("html, li, article")]
			.filter((node) => node.scrollWidth > node.clientWidth).map((node) => node.innerText)`)
		if len(spilling) > 0 {
			t.Errorf("%s: too wide: %q", layout.name, spilling)
		}
		backgrounds[evaluate[string](page, "getComputedStyle(document.body).backgroundColor")] = true
		picture, err := chromedp.Run(page.ctx, chromedp.FullScreenshot(100))
		must(t, err)
		write(t, filepath.Join(t.ArtifactDir(), layout.name+".png"), string(picture))
	}
	if len(backgrounds) != 2 {
		t.Errorf("want a light and a dark background, got %v", backgrounds)
	}
}
