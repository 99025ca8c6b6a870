// Package callers tests named callers and OAuth against the built bridge.
package callers

import (
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

const (
	roll, d6     = "random_roll", `{"notation":"1d6"}`
	create, milk = "gtd_task_create", `{"title":"Buy milk"}`
	readOnly     = "gtd_task_list gtd_task_search internal_docs_query random_roll"
)

var ping = testbed.Request(1, "ping", "{}")

// A site is a callers file and, after serve, a bridge that has no other credential.
type site struct {
	*testbed.Rig
	t    *testing.T
	file string
}

func newSite(t *testing.T) *site {
	t.Parallel()
	return &site{t: t, file: filepath.Join(t.TempDir(), "callers.yaml")}
}

func (s *site) serve(env testbed.Env, tasks ...standin.Task) {
	env["CALLERS_FILE"], env["TOKEN"] = s.file, ""
	s.Rig = testbed.StartRig(s.t, testbed.Options{Env: env, Army: standin.Options{Tasks: tasks}})
}

func (s *site) run(args ...string) testbed.Output {
	return testbed.Run(s.t, testbed.Env{"CALLERS_FILE": s.file}, append([]string{"token"}, args...)...)
}

// token runs `bridge token` and returns its standard output.
func (s *site) token(args ...string) string {
	s.t.Helper()
	out := s.run(args...)
	if out.Code != 0 {
		s.t.Fatalf("%q: %+v", args, out)
	}
	return strings.TrimSuffix(out.Stdout, "\n")
}

func (s *site) text() string { return string(testbed.Must(os.ReadFile(s.file))) }

// save writes the file in place, as many editors do.
func (s *site) save(text string) { testbed.Check(s.t, os.WriteFile(s.file, []byte(text), 0o600)) }

func (s *site) edit(old, replacement string) {
	s.t.Helper()
	contains(s.t, s.text(), old)
	s.save(strings.Replace(s.text(), old, replacement, 1))
}

// applied makes a change and waits until the bridge has read it, whether or not it is valid.
func (s *site) applied(change func()) {
	s.t.Helper()
	reloads := func() int {
		return len(s.Log("reloaded", "file", "callers")) + len(s.Log("reload failed", "file", "callers"))
	}
	before := reloads()
	change()
	testbed.Eventually(s.t, "the change applies", func() bool { return reloads() > before })
}

func (s *site) awaitHealth(status string) {
	s.t.Helper()
	testbed.Eventually(s.t, "/health says "+status, func() bool {
		return strings.Contains(s.Client("").Do(http.MethodGet, "/health", "").Body, `"status":"`+status+`"`)
	})
}

func contains(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func answers(t *testing.T, response testbed.Response, status int, reason string) testbed.Response {
	t.Helper()
	if response.Status != status || reason != "" && response.Reason() != reason {
		t.Fatalf("%d %s; want %d %s", response.Status, response.Body, status, reason)
	}
	return response
}

func pings(t *testing.T, client *testbed.Client, status int, reason string) testbed.Response {
	t.Helper()
	return answers(t, client.Do(http.MethodPost, "/mcp", ping), status, reason)
}

func lists(t *testing.T, rpc func(method, params string) testbed.Message, want string) {
	t.Helper()
	var list struct {
		Tools []struct {
			Name string `json:"name"`
		} `json:"tools"`
	}
	testbed.Check(t, json.Unmarshal(rpc("tools/list", "{}").Result, &list))
	var names []string
	for _, tool := range list.Tools {
		names = append(names, tool.Name)
	}
	if slices.Sort(names); strings.Join(names, " ") != want {
		t.Errorf("the tools are %q, want %s", names, want)
	}
}
