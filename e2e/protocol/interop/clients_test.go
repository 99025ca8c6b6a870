//go:build external

package interop

import (
	_ "embed"
	"fmt"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

const (
	structured    = "2025-06-18"
	lastHandshake = "2025-11-25"
	stateless     = "2026-07-28"
)

var (
	revisions = []string{"2024-11-05", "2025-03-26", structured, lastHandshake, stateless}
	toolNames = []string{"bridge_chat", "gtd_task_complete", "gtd_task_create", "gtd_task_list", "gtd_task_search", "internal_docs_query", "random_roll"}
)

func TestOfficialClients(t *testing.T) {
	certFile, keyFile := testbed.Certificate(t)
	for _, client := range []struct {
		name, newest string
		command      []string
	}{
		{"typescript-1", lastHandshake, []string{"node", "node/driver.js", "1"}},
		{"typescript-2", stateless, []string{"node", "node/driver.js", "2"}},
		{"python", lastHandshake, []string{"python", "python/driver.py"}},
		{"go", stateless, nil},
	} {
		t.Run(client.name, func(t *testing.T) {
			t.Parallel()
			drive := startGoDriver(t, certFile)
			if client.command != nil {
				drive = startDriver(t, certFile, client.command...)
			}
			broker := testbed.StartBroker(t)
			bridge := testbed.StartBridge(t, broker, testbed.Env{"RATE_LIMIT": "1000", "WRITE_LIMIT": "1000"})
			tunnel := startNginx(t, bridge, certFile, keyFile)
			for route, connect := range map[string]order{
				"sse":       {Transport: "sse", URL: bridge.URL + "/sse"},
				"mcp":       {Transport: "mcp", URL: bridge.URL + "/mcp"},
				"nginx-sse": {Transport: "sse", URL: tunnel + "/sse"},
				"nginx-mcp": {Transport: "mcp", URL: tunnel + "/mcp"},
				"stdio":     {Transport: "stdio", Command: testbed.Binary(t, "bridge"), Env: testbed.Env{"NATS_URL": broker.URL, "HOME": t.TempDir()}},
			} {
				for _, revision := range revisions[:slices.Index(revisions, client.newest)+1] {
					t.Run(route+"/"+revision, func(t *testing.T) {
						army := broker.StartArmy(standin.Options{Tasks: []standin.Task{{Title: "Pay the rent"}}})
						defer army.Stop()
						connect.Do, connect.Revision, connect.Token = "connect", revision, testbed.Token
						useEveryTool(t, drive, connect, army)
					})
				}
			}
		})
	}
}

// do fails the test if the client has anything to say against the bridge.
func (drive driver) do(t *testing.T, o order) reply {
	t.Helper()
	r := drive(t, o)
	if r.Error != "" || len(r.Complaints) > 0 {
		t.Fatalf("%s %s: %s %q", o.Do, o.Name, r.Error, r.Complaints)
	}
	return r
}

func (r reply) toolResult(t *testing.T) testbed.Result {
	t.Helper()
	return testbed.Message{Result: r.Result, Raw: string(r.Result)}.ToolResult(t)
}

func callOrder(tool, arguments string) order {
	return order{Do: "call", Name: tool, Arguments: []byte(arguments)}
}

func useEveryTool(t *testing.T, drive driver, connect order, army *standin.Army) {
	want := connect.Revision
	if want == stateless && connect.Transport == "sse" {
		want = lastHandshake // the client must fall back by itself
	}
	agreed := drive.do(t, connect).Revision
	defer drive.do(t, order{Do: "close"})
	if agreed != want {
		t.Fatalf("agreed on %s, want %s", agreed, want)
	}
	if listed := drive.do(t, order{Do: "list"}).Tools; !slices.Equal(slices.Sorted(slices.Values(listed)), toolNames) {
		t.Fatalf("listed %q", listed)
	}
	call := func(tool, arguments, says string) testbed.Structured {
		t.Helper()
		r := drive.do(t, callOrder(tool, arguments))
		result := r.toolResult(t)
		if result.IsError || !strings.Contains(result.Text, says) || strings.Contains(string(r.Result), `"structuredContent"`) != (agreed >= structured) {
			t.Fatalf("%s should say %q: %s", tool, says, r.Result)
		}
		return result.Data
	}

	// Each title is new to the ledger, and none is ASCII.
	title := fmt.Sprintf("Öl für das Tor 🚪 %s %s", connect.URL, connect.Revision)
	created := call("gtd_task_create", fmt.Sprintf(`{"title":"%s","priority":"high","labels":["home"]}`, title), "")
	tasks := army.Tasks()
	if len(tasks) != 2 || tasks[1].Title != title || agreed >= structured && created.TaskID != tasks[1].ID {
		t.Fatalf("created %+v, and Bot Army holds %+v", created, tasks)
	}
	if listed := call("gtd_task_list", `{}`, title); agreed >= structured && len(listed.Tasks) != 2 {
		t.Errorf("listed %+v", listed)
	}
	call("gtd_task_search", `{"query":"rent"}`, "Pay the rent")
	call("internal_docs_query", `{"query":"restore a backup","limit":1}`, "Stop the writer first")
	if roll := call("random_roll", `{"notation":"2d6+1"}`, "2d6+1"); agreed >= structured && roll.Total != roll.Rolls[0]+roll.Rolls[1]+1 {
		t.Errorf("rolled %+v", roll)
	}

	finishOnSecondPoll(army)
	chat := callOrder("bridge_chat", `{"query":"What is pressing?"}`)
	chat.WantProgress = true
	if r := drive.do(t, chat); r.Progress != 1 || !strings.Contains(r.toolResult(t).Text, title) {
		t.Errorf("chat, after %d progress notifications: %s", r.Progress, r.Result)
	}

	call("gtd_task_complete", fmt.Sprintf(`{"task_id":%q}`, tasks[1].ID), "")
	if status := army.Tasks()[1].Status; status != "completed" {
		t.Errorf("the task is %s", status)
	}
	if failed := drive.do(t, callOrder("random_roll", `{"notation":"many"}`)).toolResult(t); failed.Outcome() != "invalid_arguments" {
		t.Errorf("a failed call reads %+v", failed)
	}
}

func finishOnSecondPoll(army *standin.Army) {
	var polls atomic.Int32
	army.Intercept(standin.SubjectJobStatus, func(request *nats.Msg, reply []byte) {
		if polls.Add(1) == 1 {
			reply = []byte(`{"ok":true,"status":"processing"}`)
		}
		standin.Deliver(request, reply)
	})
}

//go:embed nginx.conf
var nginxConf string

// startNginx returns the public URL of a tunnel to the bridge.
func startNginx(t *testing.T, bridge *testbed.Bridge, certFile, keyFile string) string {
	free, err := net.Listen("tcp", "127.0.0.1:0")
	testbed.Check(t, err)
	addr := free.Addr().String()
	conf := filepath.Join(t.TempDir(), "nginx.conf")
	filled := strings.NewReplacer("LISTEN", addr, "BRIDGE", bridge.Addr, "CERTIFICATE", certFile, "PRIVATE_KEY", keyFile).Replace(nginxConf)
	testbed.Check(t, os.WriteFile(conf, []byte(filled), 0o600))
	free.Close()
	testbed.Start(t, exec.Command("nginx", "-p", filepath.Dir(conf), "-c", conf, "-e", "stderr"))
	testbed.Eventually(t, "nginx answers", func() bool {
		response, err := testbed.NewClient(t, "https://"+addr, "").Try(http.MethodGet, "/ready", "")
		return err == nil && response.Status == http.StatusOK
	})
	return "https://" + addr
}
