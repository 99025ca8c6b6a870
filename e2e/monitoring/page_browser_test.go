//go:build external

package monitoring

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"aipibridge/e2e/testbed"
)

const (
	vendorsStep   = `#path [data-key="Vendors"]`
	tunnelStep    = `#path [data-key="Tunnel"]`
	admissionStep = `#path [data-key="Admission"]`
	natsStep      = `#path [data-key="NATS"]`
	armyStep      = `#path [data-key="Bot Army"]`
	newestEvent   = "#events li:first-child"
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
			if !strings.Contains(message.Text, "net::ERR_") { // tests stop the bridge
				t.Errorf("the console says: %s", message)
			}
		}
	}()
	page := tab{t, ctx}
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("the page shows:\n%s", page.text("body"))
		}
		stop()
		<-ended
	})
	testbed.Check(t, chromedp.Do(ctx, chromedp.EmulateViewport(1200, 800), chromedp.Navigate(url)))
	page.await("#live", "Live")
	return page
}

func evaluate[T any](page tab, expression string) T {
	page.t.Helper()
	value, err := chromedp.Run(page.ctx, chromedp.Evaluate[T](expression))
	testbed.Check(page.t, err)
	return value
}

func (page tab) click(selector string) {
	page.t.Helper()
	testbed.Check(page.t, chromedp.Do(page.ctx, chromedp.Click(selector)))
}

// text is what all the matching elements show. What is hidden, or only in a tooltip, is left out.
func (page tab) text(selector string) string {
	page.t.Helper()
	return evaluate[string](page, fmt.Sprintf(`[...document.querySelectorAll(%q)]
		.filter((node) => node.checkVisibility()).map((node) => node.innerText).join("\n").replaceAll("\u00a0", " ")`, selector))
}

// await waits, without reloading, until the elements show all of this.
func (page tab) await(selector string, parts ...string) {
	page.t.Helper()
	for _, part := range parts {
		testbed.Eventually(page.t, selector+" shows "+part, func() bool { return strings.Contains(page.text(selector), part) })
	}
}

// awaitRemedy waits for a sentence of the outcome and refusal tables, whose commands the page sets as code.
func (page tab) awaitRemedy(selector, remedy string) {
	page.t.Helper()
	page.await(selector, strings.ReplaceAll(remedy, "`", ""))
}

func (page tab) awaitNone(selector string) {
	page.t.Helper()
	testbed.Eventually(page.t, "nothing is "+selector, func() bool { return page.text(selector) == "" })
}

func (page tab) wantNone(selector string) {
	page.t.Helper()
	if shown := page.text(selector); shown != "" {
		page.t.Errorf("%s shows %q", selector, shown)
	}
}

func (page tab) awaitNo(selector, text string) {
	page.t.Helper()
	testbed.Eventually(page.t, selector+" does not show "+text, func() bool { return !strings.Contains(page.text(selector), text) })
}

func (page tab) wantNo(selector, text string) {
	page.t.Helper()
	if strings.Contains(page.text(selector), text) {
		page.t.Errorf("%s shows %q", selector, text)
	}
}

// awaitRefresh waits until the page has begun and ended a refresh, whether or not the bridge answered.
func (page tab) awaitRefresh() {
	page.t.Helper()
	evaluate[bool](page, `window.refreshes = 0; window.plainFetch ??= fetch;
		window.fetch = (path, options) => ((refreshes += path === "status.json"), plainFetch(path, options)); true`)
	testbed.Eventually(page.t, "the page has refreshed", func() bool { return evaluate[int](page, "refreshes") > 1 })
}

func (page tab) scrollToEnd() {
	page.t.Helper()
	testbed.Check(page.t, chromedp.Do(page.ctx, chromedp.EmulateViewport(1200, 400)))
	if evaluate[float64](page, "scrollTo(0, 1e6), scrollY") < 100 {
		page.t.Fatal("the page does not scroll")
	}
}

// Elements whose content is wider than they are, and tool names that are broken over lines.
const cramped = `[
	...[...document.querySelectorAll("html, li, table, section")].filter((node) => node.scrollWidth > node.clientWidth),
	...[...document.querySelectorAll("code")].filter((node) => {
		const range = new Range();
		range.selectNodeContents(node);
		return /^[a-z_]+$/.test(node.textContent) && range.getClientRects().length > 1;
	}),
].map((node) => node.innerText)`

// Text with less than WCAG's contrast of 4.5 to 1 against the nearest opaque background.
const faint = `(() => {
	const channels = (colour) => colour.match(/[\d.]+/g).map(Number);
	const luminance = (colour) => channels(colour).slice(0, 3).map((c) => c / 255)
		.map((c) => (c <= 0.04045 ? c / 12.92 : ((c + 0.055) / 1.055) ** 2.4))
		.reduce((sum, c, i) => sum + c * [0.2126, 0.7152, 0.0722][i], 0.05);
	const ancestors = (node) => (node ? [getComputedStyle(node), ...ancestors(node.parentElement)] : []);
	return [...document.querySelectorAll("body *")]
		.filter((node) => node.checkVisibility() && [...node.childNodes].some((child) => child.data?.trim()))
		.filter((node) => {
			const styles = ancestors(node);
			const ratio = luminance(styles[0].color) / luminance(styles.find((s) => channels(s.backgroundColor).length === 3).backgroundColor);
			return Math.max(ratio, 1 / ratio) < 4.5 || styles.some((s) => s.opacity < 1);
		}).map((node) => node.textContent);
})()`

// checkLayouts leaves a picture of each for `go test -artifacts`.
func (page tab) checkLayouts(name string) {
	t := page.t
	t.Helper()
	backgrounds := map[string]bool{}
	for _, layout := range []struct {
		name, scheme string
		width        int64
	}{{"narrow", "light", 320}, {"tablet", "light", 500}, {"dark", "dark", 1200}, {"light", "light", 1200}} {
		_, err := chromedp.Call(page.ctx, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
			Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: layout.scheme}},
		})
		testbed.Check(t, err)
		testbed.Check(t, chromedp.Do(page.ctx, chromedp.EmulateViewport(layout.width, 800)))
		for flaw, find := range map[string]string{"cramped": cramped, "faint": faint} {
			if found := evaluate[[]string](page, find); len(found) > 0 {
				t.Errorf("%s, %s: %s: %q", name, layout.name, flaw, found)
			}
		}
		backgrounds[evaluate[string](page, "getComputedStyle(document.body).backgroundColor")] = true
		picture, err := chromedp.Run(page.ctx, chromedp.FullScreenshot(100))
		testbed.Check(t, err)
		testbed.Check(t, os.WriteFile(filepath.Join(t.ArtifactDir(), name+"-"+layout.name+".png"), picture, 0o600))
	}
	if len(backgrounds) != 2 {
		t.Errorf("want a light and a dark background, got %v", backgrounds)
	}
}

// issueToken runs `aipi-bridge token` with these arguments, and returns the token that it prints.
func issueToken(t *testing.T, env testbed.Env, args ...string) string {
	t.Helper()
	made := testbed.Run(t, testbed.Env{"CALLERS_FILE": env["CALLERS_FILE"]}, append([]string{"token"}, args...)...)
	tokens := testbed.Captures(`(aipi_[a-z]+_[0-9a-f]{48})`, made.Stdout)
	if len(tokens) != 1 {
		t.Fatalf("%+v", made)
	}
	return tokens[0]
}
