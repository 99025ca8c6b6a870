//go:build linux

package setup

import (
	"context"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/monitor"
	"aipibridge/internal/standin"
)

// pasted is what a person would copy from the output of `connect`.
type pasted struct {
	URL     string            `json:"url"`
	Type    string            `json:"type"`
	Headers map[string]string `json:"headers"`
}

func copyFrom(t *testing.T, printed string) (p pasted) {
	t.Helper()
	if document := regexp.MustCompile(`(?ms)^\{$.*^\}$`).FindString(printed); document != "" {
		var servers map[string]map[string]pasted
		testbed.Check(t, json.Unmarshal([]byte(document), &servers))
		return servers["mcpServers"]["bot-army"]
	}
	p.URL = regexp.MustCompile(`https?://\S+`).FindString(printed)
	if header := regexp.MustCompile(`(Authorization): (Bearer \w+)`).FindStringSubmatch(printed); header != nil {
		p.Headers = map[string]string{header[1]: header[2]}
	}
	return p
}

type withHeaders struct {
	http.RoundTripper
	headers map[string]string
}

func (w withHeaders) RoundTrip(r *http.Request) (*http.Response, error) {
	r = r.Clone(r.Context())
	for name, value := range w.headers {
		r.Header.Set(name, value)
	}
	return w.RoundTripper.RoundTrip(r)
}

// asVendor connects the official MCP client from the far side of the tunnel.
func (m *machine) asVendor(p pasted, use func(context.Context, *mcp.ClientSession)) {
	m.t.Helper()
	client := &http.Client{Transport: withHeaders{m.cloud.client.Transport, p.Headers}}
	var transport mcp.Transport = &mcp.StreamableClientTransport{Endpoint: p.URL, HTTPClient: client}
	if strings.HasSuffix(p.URL, "/sse") {
		transport = &mcp.SSEClientTransport{Endpoint: p.URL, HTTPClient: client}
	}
	ctx, cancel := context.WithTimeout(m.t.Context(), testbed.Patience)
	defer cancel()
	session, err := mcp.NewClient(&mcp.Implementation{Name: "vendor", Version: "1"}, nil).Connect(ctx, transport, nil)
	testbed.Check(m.t, err)
	defer session.Close()
	use(ctx, session)
}

func (m *machine) wantCreate(p pasted, title string) {
	m.t.Helper()
	m.asVendor(p, func(ctx context.Context, session *mcp.ClientSession) {
		result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: "gtd_task_create", Arguments: map[string]string{"title": title}})
		testbed.Check(m.t, err)
		if result.IsError || !slices.ContainsFunc(m.Army.Tasks(), func(task standin.Task) bool { return task.Title == title }) {
			m.t.Errorf("%s was not created: %+v", title, result.Content[0])
		}
	})
}

func TestThreeCommandsFromADownloadToATaskAndPastAReboot(t *testing.T) {
	underEachManager(t, func(t *testing.T, m *machine) {
		setUp := m.wantSuccess(m.firstSetup("--domain", domain))
		testbed.Contains(t, setUp, "aipi-bridge.log", "aipi-bridge-tunnel.log", "Vendors reach it at https://"+domain, "connect aipi")
		connected := m.succeeds("connect", "aipi")
		checked := m.succeeds("check")
		t.Log(setUp, connected, checked)
		if !regexp.MustCompile(`(?s)^ok +bridge service.*\nok +tunnel service.*\nok +reachable.*\nok +gtd_task_list.*\nok +tunnel handshake /sse`).MatchString(checked) {
			t.Errorf("want the services, the bridge, Bot Army and the tunnel, in that order:\n%s", checked)
		}
		for _, event := range testbed.Must(monitor.FetchStatus(t.Context(), m.admin)).Events {
			vendors := event.Caller != "" && !strings.HasPrefix(event.Caller, "bridge-")
			trouble := event.Reason != "" && !event.Routine
			if vendors || trouble {
				t.Errorf("a check shows on the status page as a vendor's doing: %+v", event)
			}
		}

		streamable := copyFrom(t, connected)
		if streamable.Type != "streamable" || streamable.URL != "https://"+domain+"/mcp" {
			t.Fatalf("%+v", streamable)
		}
		m.wantCreate(streamable, "Oil the gate")

		testbed.Check(t, os.RemoveAll(filepath.Dir(m.program)))
		testbed.Check(t, m.reboot())
		m.program = filepath.Join(m.home, programCopy)
		testbed.Eventually(t, "the check passes after the reboot", func() bool { return m.run(nil, "check").Code == 0 })
		m.wantCreate(pasted{URL: regexp.MustCompile(`https://\S+/sse`).FindString(connected), Headers: streamable.Headers}, "Buy saffron")
		testbed.Contains(t, m.succeeds("call", "gtd_task_list"), "Oil the gate", "Buy saffron")
		testbed.Contains(t, m.succeeds("receipts", "verify"), "ok: records 1 to")
		testbed.Contains(t, m.succeeds("token", "list"), "aipi")

		for _, name := range []string{".config/aipi-bridge", settingsFile, callersFile, agentFile, cliToken, tunnelToken} {
			if mode := testbed.Must(os.Stat(filepath.Join(m.home, name))).Mode(); mode.Perm()&0o077 != 0 {
				t.Errorf("%s has mode %v", name, mode)
			}
		}
		testbed.Omits(t, setUp+checked+m.read(agentFile), authtoken, "aipi_key_")
		if len(m.called(systemd)) > 0 && len(m.called("enable-linger")) != 1 {
			t.Errorf("without lingering, systemd starts nothing at boot: %v", m.called("loginctl"))
		}
	})
}
