package install

import (
	"net/http"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/server"
)

const metadataPath = "/.well-known/oauth-protected-resource"

type agentConfig struct {
	Version int
	Agent   struct {
		WebAddr       string `yaml:"web_addr"`
		InspectDBSize int    `yaml:"inspect_db_size"`
	}
	Endpoints []struct {
		Upstream struct{ URL string }
		Policy   map[string][]policyRule `yaml:"traffic_policy"`
	}
}

type policyRule struct {
	Expressions []string
	Actions     []struct{ Type string }
}

func readAgentConfig(t *testing.T, name string) agentConfig {
	t.Helper()
	var config agentConfig
	testbed.Check(t, yaml.Unmarshal([]byte(testbed.ReadFile(t, testbed.InRepo(t, "deploy/ngrok/"+name))), &config))
	if config.Version != 3 || len(config.Endpoints) != 1 {
		t.Fatalf("%s: want version 3 and one endpoint, got %+v", name, config)
	}
	return config
}

// tunnelPasses reads the policy as ngrok would: a rule applies when all of its
// expressions hold, and CEL's matches() is RE2, like Go's regexp.
func tunnelPasses(t *testing.T) func(path string) bool {
	t.Helper()
	policy := readAgentConfig(t, "ngrok.yml").Endpoints[0].Policy
	rules := policy["on_http_request"]
	if len(policy) != 1 || len(rules) != 1 || len(rules[0].Actions) != 1 || rules[0].Actions[0].Type != "deny" {
		t.Fatalf("want one rule, which denies: %+v", policy)
	}
	var passed []*regexp.Regexp
	for _, expression := range rules[0].Expressions {
		pattern := regexp.MustCompile(`^!req\.url\.path\.matches\('([^'\\]+)'\)$`).FindStringSubmatch(expression)
		if pattern == nil {
			t.Fatalf("cannot evaluate %s", expression)
		}
		passed = append(passed, regexp.MustCompile(pattern[1]))
	}
	return func(path string) bool {
		return slices.ContainsFunc(passed, func(pattern *regexp.Regexp) bool { return pattern.MatchString(path) })
	}
}

func TestTheTunnelPassesEveryRoute(t *testing.T) {
	passes := tunnelPasses(t)
	paths := []string{"/sse/messages", metadataPath + "/mcp", metadataPath + "/prefix/sse"}
	for _, route := range server.Routes {
		paths = append(paths, strings.TrimSuffix(route.Path, "/"))
	}
	for _, path := range paths {
		for _, before := range []string{"", "/prefix", "/k/SECRET", "/prefix/k/SECRET"} {
			if !passes(before+path) || !passes(before+path+"/") {
				t.Errorf("%s%s is denied, with or without a trailing slash", before, path)
			}
		}
	}
}

// Both are asked about every path of up to three of these segments.
func TestTheTunnelPassesWhatTheBridgeServesAndNoMore(t *testing.T) {
	passes := tunnelPasses(t)
	bridge := testbed.LaunchBridge(t, testbed.Env{"PUBLIC_URL": "https://bridge.localhost/prefix"})
	client := bridge.Client("")
	segments := []string{"/", "/prefix", "/k/SECRET", "/sse", "/messages", "/mcp", "/health", "/ready", "/metrics", "/status.json", "/sse2"}

	var ask func(path string, depth int)
	ask = func(path string, depth int) {
		if status := client.Do(http.MethodGet, path, "").Status; passes(path) != (status != http.StatusNotFound) {
			t.Errorf("%s: the bridge answers %d, and the tunnel passes it: %v", path, status, passes(path))
		}
		if depth < 3 {
			for _, segment := range segments {
				ask(path+segment, depth+1)
			}
		}
	}
	for _, segment := range segments {
		ask(segment, 1)
	}
}

func TestTheAgentKeepsNoRequests(t *testing.T) {
	if agent := readAgentConfig(t, "ngrok.yml").Agent; agent.WebAddr != "false" || agent.InspectDBSize != -1 {
		t.Errorf("the inspector is on: %+v", agent)
	}
}

func TestComposeHasTheSamePolicy(t *testing.T) {
	host, compose := readAgentConfig(t, "ngrok.yml").Endpoints[0], readAgentConfig(t, "ngrok.compose.yml").Endpoints[0]
	if !reflect.DeepEqual(host.Policy, compose.Policy) {
		t.Errorf("ngrok.yml has %+v\nngrok.compose.yml has %+v", host.Policy, compose.Policy)
	}
}
