//go:build external

package monitoring

import (
	"net/http"
	"net/url"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"aipibridge/e2e/testbed"
)

func TestAlertRules(t *testing.T) {
	dir := testbed.InRepo(t, "deploy/prometheus")
	testbed.RunProgram(t, dir, "promtool", "check", "config", "prometheus.yml")
	testbed.RunProgram(t, dir, "promtool", "test", "rules", "alerts_test.yml")
}

type prometheus struct {
	t   *testing.T
	api *testbed.Client
}

// startPrometheus runs the shipped configuration, faster and with this target.
func startPrometheus(t *testing.T, target string) prometheus {
	t.Helper()
	dir := t.TempDir()
	config := strings.NewReplacer("127.0.0.1:39896", target, "15s", "1s").Replace(testbed.ReadFile(t, testbed.InRepo(t, "deploy/prometheus/prometheus.yml")))
	testbed.WriteFile(t, filepath.Join(dir, "prometheus.yml"), config)
	testbed.WriteFile(t, filepath.Join(dir, "alerts.yml"), testbed.ReadFile(t, testbed.InRepo(t, "deploy/prometheus/alerts.yml")))
	process := testbed.Start(t, exec.Command("prometheus", "--web.listen-address=127.0.0.1:0",
		"--config.file="+filepath.Join(dir, "prometheus.yml"), "--storage.tsdb.path="+filepath.Join(dir, "data")))
	testbed.Eventually(t, "Prometheus is ready", func() bool { return strings.Contains(process.Stderr(), "ready to receive web requests") })
	return prometheus{t, testbed.NewClient(t, "http://"+testbed.Captures(`Listening on" address=(\S+)`, process.Stderr())[0], "")}
}

// await waits until the query gives at least one number.
func (p prometheus) await(query string) {
	p.t.Helper()
	testbed.Eventually(p.t, query+" gives a number", func() bool {
		response := p.api.Do(http.MethodGet, "/api/v1/query?query="+url.QueryEscape(query), "")
		if response.Status != http.StatusOK {
			p.t.Fatalf("%s: %s", query, response.Body)
		}
		return len(testbed.Captures(`"value":\[[\d.]+,"(-?\d[^"]*)"\]`, response.Body)) > 0
	})
}

func dashboardQueries(t *testing.T) []string {
	t.Helper()
	var dashboard struct {
		Templating struct {
			List []struct{ Query string }
		}
		Panels []struct {
			Title   string
			Targets []struct{ Expr string }
		}
	}
	testbed.Check(t, json.Unmarshal([]byte(testbed.ReadFile(t, testbed.InRepo(t, "deploy/grafana/dashboard.json"))), &dashboard, json.MatchCaseInsensitiveNames(true)))

	var queries []string
	for _, variable := range dashboard.Templating.List {
		queries = append(queries, testbed.Captures(`^label_values\((\w+), instance\)$`, variable.Query)...)
	}
	asGrafanaWould := strings.NewReplacer("$__rate_interval", "5m", "$__range", "6h", "$instance", ".+")
	for _, panel := range dashboard.Panels {
		if len(panel.Targets) == 0 {
			t.Errorf("the panel %q has no query", panel.Title)
		}
		for _, target := range panel.Targets {
			queries = append(queries, asGrafanaWould.Replace(target.Expr))
		}
	}
	return queries
}

func TestPrometheusScrapingTheBridge(t *testing.T) {
	env := testbed.Env{"CALLERS_FILE": filepath.Join(t.TempDir(), "callers.yaml")}
	guest := issueToken(t, env, "new", "guest", "--read-only", "--expires", "48h")
	rig := testbed.StartRig(t, testbed.Options{Env: env})
	prom := startPrometheus(t, strings.TrimPrefix(rig.AdminURL, "http://"))

	// Before any call, each series that an alert names is there.
	rig.Client(guest).RPC("ping", `{}`)
	alerts := testbed.ReadFile(t, testbed.InRepo(t, "deploy/prometheus/alerts.yml"))
	for _, selector := range testbed.Captures(`\b((?:aipi_bridge_\w+|up\b)(?:\{[^}]*\})?)`, alerts) {
		name, _, _ := strings.Cut(selector, "{")
		prom.await(selector)
		for _, choice := range testbed.Captures(`(\w+=~"[^"]+)"`, selector) {
			label, values, _ := strings.Cut(choice, `=~"`)
			for value := range strings.SplitSeq(values, "|") {
				prom.await(name + "{" + label + `="` + value + `"}`)
			}
		}
	}

	// Twice, with a scrape between, since a series that a call creates has no rate until the next.
	for _, calls := range []string{"7", "14"} {
		testbed.CallEveryTool(t, rig.Client(testbed.Token).Connect().Call)
		prom.await("sum(aipi_bridge_calls_total) == " + calls)
	}
	stranger := rig.Client("not-a-token-that-anyone-was-given")
	for range 30 {
		stranger.Do(http.MethodGet, "/sse", "")
	}

	queries := dashboardQueries(t)
	if !slices.Contains(queries, "aipi_bridge_build_info") || len(queries) < 20 {
		t.Fatalf("the dashboard was misread: %q", queries)
	}
	for _, query := range queries {
		prom.await(query)
	}
	prom.await(`ALERTS{alertname="BridgeBadTokens",alertstate="firing"}`)
	prom.await(`ALERTS{alertname="BridgeCredentialExpiring",alertstate="firing",caller="guest"}`)
	prom.await(`count(ALERTS) == 2`)

	testbed.WriteFile(t, env["CALLERS_FILE"], "callers: [")
	prom.await(`aipi_bridge_degraded{part="callers"} == 1`)
	prom.await(`ALERTS{alertname="BridgeReloadFailed",file="callers"}`)
	prom.await(`absent(ALERTS{alertname="BridgeDegraded"})`)
}
