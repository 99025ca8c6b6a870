package security

import (
	"net/http"
	"strconv"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
)

func TestWhatIsShownDependsOnNoSecret(t *testing.T) {
	t.Parallel()
	const single = "plum-otter-harbour-lantern"
	bridge := testbed.LaunchBridge(t, testbed.Env{"TOKEN": single})
	extension := "chrome-extension://" + strings.Repeat("abcdefghijklmnop", 2)
	for origin, shown := range map[string]string{
		"https://" + single[:12] + ".example": "https://" + single[:12] + ".example",
		"https://pear-otter-h.example":        "https://pear-otter-h.example",
		extension:                             extension,
		"https://aipi_key_" + strings.Repeat("0123456789ab", 4): "is null, or not one scheme and host",
	} {
		client := bridge.Client("")
		client.Header.Set("Origin", origin)
		client.Do(http.MethodPost, "/mcp", "{}")
		page := testbed.NewClient(t, bridge.AdminURL, "").Do(http.MethodGet, "/status.json", "")
		testbed.Contains(t, page.Body, `"Origin `+shown+`"`)
	}
}

func TestANameLosesWhateverIsLongEnoughToBeACredential(t *testing.T) {
	t.Parallel()
	bridge := testbed.LaunchBridge(t, nil)
	for name, shown := range map[string]string{
		"nineteen-characters":         "nineteen-characters",
		"my twenty-of-characters too": "my twenty-o… too",
		"厨房里的语音助手和它的任务清单":             "厨房里的语音助手和它的任务清单",
		strings.Repeat("Ab1", 20_000): "Ab1Ab1Ab…",
	} {
		bridge.Client(testbed.Token).Do(http.MethodPost, "/mcp", initialize(`"2025-06-18"`, strconv.Quote(name), `"1"`))
		bridge.AwaitLog("connected", "client_name", shown)
	}
}

func TestAValidTraceIsPassedOnWhateverItHolds(t *testing.T) {
	t.Parallel()
	const parent, state = "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01", "vendor=" + testbed.Token
	rig := testbed.StartRig(t, testbed.Options{})
	broker := rig.Broker.Connect()
	rolls := testbed.Must(broker.SubscribeSync("bridge.random.roll"))
	testbed.Check(t, broker.Flush())

	client := rig.Client(testbed.Token)
	client.Header.Set("traceparent", parent)
	client.Header.Set("tracestate", state)
	client.Call("random_roll", dice).Want(t, "ok")
	header := testbed.Must(rolls.NextMsg(testbed.Patience)).Header
	if header.Get("traceparent") != parent || header.Get("tracestate") != state {
		t.Errorf("Bot Army got %v", header)
	}
}

// BenchmarkHandshake shows that a long name costs what any body of its size does.
func BenchmarkHandshake(b *testing.B) {
	long := strconv.Quote(strings.Repeat("Ab1-", 15_000))
	client := testbed.LaunchBridge(b, testbed.Env{"RATE_LIMIT": "1000000"}).Client(testbed.Token)
	for name, body := range map[string]string{
		"long name":  initialize(`"2025-06-18"`, long, `"1"`),
		"long title": initialize(`"2025-06-18"`, `"client","title":`+long, `"1"`),
	} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				client.Do(http.MethodPost, "/mcp", body)
			}
		})
	}
}
