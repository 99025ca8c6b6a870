//go:build external

package tools_test

import (
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

// A cost is what a model spends on one request. A host gives it the text, or the
// whole result with its structuredContent.
type cost struct{ calls, text, whole int }

func (c *cost) add(other cost) {
	*c = cost{c.calls + other.calls, c.text + other.text, c.whole + other.whole}
}

func (c cost) String() string { return fmt.Sprintf("%d | %d | %d", c.calls, c.text, c.whole) }

// A model calls tools, and counts what that costs.
type model struct {
	t      *testing.T
	client *testbed.Client
	cost
}

func (m *model) call(tool, arguments string) testbed.Result {
	message := m.client.RPC("tools/call", fmt.Sprintf(`{"name":%q,"arguments":%s}`, tool, arguments))
	result := message.ToolResult(m.t)
	m.add(cost{1, len(result.Text), len(message.Result)})
	return result
}

// With -v, this prints what each request costs here and through a thin bridge,
// the peer in bench/peers/gosdk, which passes each call to Bot Army as it is.
func TestCostAgainstAThinBridge(t *testing.T) {
	rig := startRig(t, tasks(ordinaries))
	thin := startThinBridge(t, rig.Client(testbed.Token).RPC("tools/list", "{}").Result)
	var table strings.Builder
	table.WriteString("\n| Request | Calls | Text | Whole result | Thin: calls | Text | Whole result |\n|---|--:|--:|--:|--:|--:|--:|\n")
	var ourSum, theirSum cost
	var ratios []float64
	for _, r := range requests {
		if r.want.repeat || r.want.outcome == "invalid_arguments" || r.tool == roll {
			continue // a thin bridge has no right answer to these
		}
		ours, theirs := model{t: t, client: rig.Client(testbed.Token)}, model{t: t, client: thin}
		ours.call(r.tool, r.arguments)
		theirs.serveThinly(r)
		fmt.Fprintf(&table, "| %s | %v | %v |\n", r.said, ours.cost, theirs.cost)
		ourSum.add(ours.cost)
		theirSum.add(theirs.cost)
		ratios = append(ratios, float64(ours.text)/float64(theirs.text))
	}
	slices.Sort(ratios)
	halved, _ := slices.BinarySearch(ratios, 0.5)
	t.Logf("%s| All %d | %v | %v |\n\nText against the thin bridge's: median %.2f, worst %.2f, under half for %d requests.",
		&table, len(ratios), ourSum, theirSum, ratios[len(ratios)/2], ratios[len(ratios)-1], halved)
	if 2*ourSum.text > theirSum.text || 2*ourSum.whole > theirSum.whole {
		t.Error("a model reads more than half of what it would through a thin bridge")
	}
}

// serveThinly makes the fewest calls that give a model the answer through a thin
// bridge. The model is given luck: it knows when a search has missed, it trusts a
// search that rightly finds nothing, and it reads the list in one page of 500.
func (m *model) serveThinly(r request) {
	var given struct {
		Query    string `json:"query"`
		Title    string `json:"title"`
		TaskID   string `json:"task_id"`
		Priority string `json:"priority"`
		Label    string `json:"label"`
		Context  string `json:"context"`
		DueBy    string `json:"due_by"`
		DueOn    string `json:"due_on"`
	}
	testbed.Check(m.t, json.Unmarshal([]byte(r.arguments), &given))
	var needed []string
	for _, task := range named {
		if slices.Contains(r.want.says, task.Title) {
			needed = append(needed, task.Title)
		}
	}
	find := func(arguments string) testbed.Result {
		result := m.call(search, arguments).Want(m.t, "ok")
		if slices.ContainsFunc(needed, func(title string) bool { return !slices.Contains(titlesOf(result), title) }) {
			return m.call(list, `{"limit":500}`).Want(m.t, "ok")
		}
		return result
	}
	switch {
	case r.tool == list && given.Priority+given.Label+given.DueBy+given.DueOn != "":
		m.call(list, `{"limit":500}`).Want(m.t, "ok")
	case r.tool == list && given.Context != "":
		find(fmt.Sprintf(`{"query":"*","context":%q}`, given.Context))
	case r.tool == search:
		find(r.arguments)
	case r.tool == complete && given.Title != "":
		find(fmt.Sprintf(`{"query":%q}`, given.Title))
		if r.want.completed != "" {
			m.call(complete, fmt.Sprintf(`{"task_id":%q}`, id(r.want.completed))).Want(m.t, "ok")
		}
	case r.tool == complete && r.want.completed != "":
		m.call(complete, fmt.Sprintf(`{"task_id":%q}`, id(r.want.completed))).Want(m.t, "ok")
	case r.tool == create: // it drops the due date, and its schema may not know medium
		m.call(create, fmt.Sprintf(`{"title":%q}`, given.Title)).Want(m.t, "ok")
	default:
		m.call(r.tool, r.arguments).Want(m.t, "ok")
	}
}

// startThinBridge gives the peer a Bot Army of its own, with the same tasks.
func startThinBridge(t *testing.T, catalogue []byte) *testbed.Client {
	program := filepath.Join(t.TempDir(), "thin")
	if output, err := exec.Command("go", "build", "-C", filepath.Join(testbed.Root(t), "bench"), "-o", program, "./peers/gosdk").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	rig := testbed.StartRig(t, testbed.Options{Army: standin.Options{Tasks: tasks(ordinaries)}, NoBridge: true})
	cmd := exec.Command(program)
	cmd.Env = []string{"NATS_URL=" + rig.Broker.URL, "AIPI_BRIDGE_MCP_TOKEN=" + testbed.Token, "BENCH_CATALOGUE=" + testbed.TempFile(t, string(catalogue))}
	return testbed.NewClient(t, "http://"+testbed.Start(t, cmd).AwaitLog("listening")["public"], testbed.Token)
}
