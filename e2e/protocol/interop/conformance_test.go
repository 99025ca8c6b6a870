//go:build external

package interop

import (
	"bytes"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
)

const conformance = "node/node_modules/.bin/conformance"

// Every scenario runs unless "NAME/REVISION" starts with one of these.
var inapplicable = []string{
	// They call the suite's own example tools.
	"tools-call-", "json-schema-2020-12/", "http-custom-header-", "input-required-result-", "elicitation-",
	// Capabilities that the bridge does not declare.
	"prompts-", "resources-", "sep-2164-resource-", "completion-", "logging-", "tasks-", "sep-2640-skills-",
	// They need an Mcp-Session-Id, which is optional.
	"server-session-lifecycle/", "server-sse-polling/", "server-sse-multiple-streams/2025-",
}

func TestConformance(t *testing.T) {
	endpoint := addToken(t, testbed.StartRig(t, testbed.Options{Unlimited: true}).Bridge) + "/mcp"

	for _, scenario := range applicableScenarios(t) {
		t.Run(scenario, func(t *testing.T) {
			t.Parallel()
			name, revision, _ := strings.Cut(scenario, "/")
			out, err := exec.Command(conformance, "server", "--url", endpoint, "--scenario", name, "--spec-version", revision,
				"--expected-failures", "baseline.yml", "--output-dir", t.TempDir()).CombinedOutput()
			score := regexp.MustCompile(`Passed: [1-9].*`).Find(out)
			if err != nil || score == nil {
				t.Fatalf("%v\n%s", err, out)
			}
			t.Logf("%s", score)
		})
	}
}

func applicableScenarios(t *testing.T) (scenarios []string) {
	list, err := exec.Command(conformance, "list", "--server").Output()
	testbed.Check(t, err)
	for _, entry := range regexp.MustCompile(`- (\S+) \[(.+)\]`).FindAllStringSubmatch(string(list), -1) {
		for revision := range strings.SplitSeq(entry[2], ",") {
			scenario := entry[1] + "/" + revision
			if !slices.ContainsFunc(inapplicable, func(prefix string) bool { return strings.HasPrefix(scenario, prefix) }) {
				scenarios = append(scenarios, scenario)
			}
		}
	}
	if !slices.Contains(scenarios, "server-stateless/"+stateless) {
		t.Fatalf("cannot read the list of scenarios:\n%s", list)
	}
	return scenarios
}

// addToken returns the URL of a proxy that adds the token, which the suite cannot send, and keeps Host.
func addToken(t *testing.T, bridge *testbed.Bridge) string {
	proxy := httptest.NewServer(&httputil.ReverseProxy{Transport: testbed.Bearer{Next: http.DefaultTransport}, Rewrite: func(r *httputil.ProxyRequest) {
		r.SetURL(&url.URL{Scheme: "http", Host: bridge.Addr})
		r.Out.Host = r.In.Host
		// net/http closes a request's body when the response starts, and a proxy
		// that has yet to see the body's end then drops a quick answer.
		if r.Out.Body != nil {
			body, _ := io.ReadAll(r.Out.Body)
			r.Out.Body = io.NopCloser(bytes.NewReader(body))
		}
	}})
	t.Cleanup(proxy.Close)
	return proxy.URL
}
