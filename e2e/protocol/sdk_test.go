package protocol

import (
	"context"
	"encoding/json" // the SDK hands out its json.Number
	"net/http"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

const seededTitle = "Pay the rent"

func TestTheOfficialClientCallsAllSevenTools(t *testing.T) {
	t.Parallel()
	authorised := &http.Client{Transport: testbed.Bearer{Next: http.DefaultTransport}}
	for name, connect := range map[string]func(*testing.T, *testbed.Broker) mcp.Transport{
		"sse": func(t *testing.T, broker *testbed.Broker) mcp.Transport {
			return &mcp.SSEClientTransport{Endpoint: testbed.StartBridge(t, broker, nil).URL + "/sse", HTTPClient: authorised}
		},
		"mcp": func(t *testing.T, broker *testbed.Broker) mcp.Transport {
			return &mcp.StreamableClientTransport{Endpoint: testbed.StartBridge(t, broker, nil).URL + "/mcp", HTTPClient: authorised}
		},
		"stdio": func(t *testing.T, broker *testbed.Broker) mcp.Transport {
			return &mcp.CommandTransport{Command: testbed.Command(t, "bridge", testbed.Env{"NATS_URL": broker.URL}, "stdio")}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			rig := testbed.StartRig(t, testbed.Options{Army: standin.Options{Tasks: []standin.Task{{Title: seededTitle}}}, NoBridge: true})
			transport := connect(t, rig.Broker)
			ctx, cancel := context.WithTimeout(t.Context(), testbed.Patience)
			defer cancel()
			session, err := mcp.NewClient(&mcp.Implementation{Name: "go-sdk", Version: "1"}, nil).Connect(ctx, transport, nil)
			testbed.Check(t, err)
			defer session.Close()
			useEveryTool(ctx, t, session, rig.Army)
		})
	}
}

func useEveryTool(ctx context.Context, t *testing.T, session *mcp.ClientSession, army *standin.Army) {
	catalogue, err := session.ListTools(ctx, nil)
	testbed.Check(t, err)
	if len(catalogue.Tools) != 7 {
		t.Fatalf("%d tools are listed", len(catalogue.Tools))
	}
	call := func(tool string, arguments map[string]any) (string, testbed.Structured) {
		t.Helper()
		result, err := session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
		testbed.Check(t, err)
		text := result.Content[0].(*mcp.TextContent).Text
		if result.IsError {
			t.Fatalf("%s: %s", tool, text)
		}
		encoded, err := json.Marshal(result.StructuredContent)
		testbed.Check(t, err)
		testbed.Omits(t, text+string(encoded), standin.TenantID, standin.UserID)
		var data testbed.Structured
		testbed.Check(t, json.Unmarshal(encoded, &data))
		return text, data
	}

	_, created := call("gtd_task_create", map[string]any{"title": "Oil the gate", "priority": "high", "labels": []string{"home"}})
	stored := army.Tasks()[1]
	if stored.ID != created.TaskID || stored.Priority != "high" || len(stored.Labels) != 1 {
		t.Errorf("created %s, and Bot Army holds %+v", created.TaskID, stored)
	}
	testbed.Contains(t, stored.Description, "## Verification")

	if text, listed := call("gtd_task_list", nil); listed.Total != 2 || len(listed.Tasks) != 2 || listed.Tasks[0].ID != stored.ID {
		t.Errorf("list: %s", text)
	}
	if text, found := call("gtd_task_search", map[string]any{"query": "rent"}); len(found.Tasks) != 1 || found.Tasks[0].Title != seededTitle {
		t.Errorf("search: %s", text)
	}
	answer, _ := call("bridge_chat", map[string]any{"query": "What about the gate?"})
	testbed.Contains(t, answer, "Oil the gate (high)")

	call("gtd_task_complete", map[string]any{"task_id": stored.ID})
	if status := army.Tasks()[1].Status; status != "completed" {
		t.Errorf("the task is %s", status)
	}
	if text, docs := call("internal_docs_query", map[string]any{"query": "restore a backup", "limit": 1}); len(docs.Results) != 1 || docs.Results[0].Title != "Restoring a backup" {
		t.Errorf("docs: %s", text)
	}
	if text, roll := call("random_roll", map[string]any{"notation": "2d6+1"}); len(roll.Rolls) != 2 || roll.Total != roll.Rolls[0]+roll.Rolls[1]+1 {
		t.Errorf("roll: %s", text)
	}
}
