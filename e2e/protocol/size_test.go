package protocol

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

// withLongestID is a request in this revision, with the headers that it needs.
func withLongestID(revision, method, tool, arguments string) (body string, headers []string) {
	params := fmt.Sprintf(`"name":%q,"arguments":%s`, tool, arguments)
	if revision == stateless {
		params += "," + meta(stateless)
	}
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%q,"method":%q,"params":{%s}}`, strings.Repeat("i", 256), method, params),
		[]string{version, revision, "Mcp-Method", method, "Mcp-Name", tool}
}

var revisions = []string{"2024-11-05", "2025-03-26", "2025-06-18", "2025-11-25", stateless}

func TestTheCatalogueFitsAVoiceCloud(t *testing.T) {
	s := startPatient(t, nil)
	for _, revision := range revisions {
		body, headers := withLongestID(revision, "tools/list", "", `{}`)
		list := post(s, body, headers...).Body
		if tools := strings.Count(list, `"inputSchema"`); len(list) >= 8000 || tools != 7 {
			t.Errorf("%s: %d tools in %d bytes", revision, tools, len(list))
		}
	}
}

func TestAWholeResponseFitsMaxResultBytes(t *testing.T) {
	t.Parallel()
	// Characters that grow when they are encoded.
	text := func(n int) string { return strings.Repeat("\"é\u2028\\\x01", n) }
	var tasks []standin.Task
	for range 60 {
		tasks = append(tasks, standin.Task{Title: "gate " + text(40), Description: text(400), Labels: []string{text(10), text(10)}})
	}
	for _, limit := range []int{1024, 8000} {
		t.Run(fmt.Sprint(limit), func(t *testing.T) {
			s := startPatient(t, testbed.Env{"MAX_RESULT_BYTES": fmt.Sprint(limit)}, tasks...)
			s.Army.Intercept(standin.SubjectChat, standin.Replace(`{"response":"`+strings.Repeat(`\"\u2028é`, 5000)+`"}`))
			for _, revision := range revisions {
				for tool, arguments := range map[string]string{
					"gtd_task_list": `{"limit":60}`, "gtd_task_search": `{"query":"gate"}`, "bridge_chat": `{"query":"News?"}`,
					"internal_docs_query": `{"query":"backup bot token"}`, "random_roll": `{"notation":"100d1000"}`,
					"gtd_task_create": `{"title":"` + strings.Repeat(`\"`, 250) + `","` + strings.Repeat("k", 2000) + `":1}`,
				} {
					body, headers := withLongestID(revision, "tools/call", tool, arguments)
					answer := post(s, body, headers...).Body
					if len(answer) > limit || testbed.ParseMessage(t, answer).ToolResult(t).IsError {
						t.Errorf("%s in %s: %d bytes: %s", tool, revision, len(answer), answer)
					}
				}
			}
			stream := openStream(s)
			endpoint, _ := stream.event("endpoint")
			clientOf(s).Do(http.MethodPost, endpoint, testbed.CallRequest(1, "bridge_chat", `{"query":"News?"}`))
			if event := stream.block(); len(event) < limit/2 || len(event) >= limit+192 {
				t.Errorf("with its framing, an event has %d bytes", len(event))
			}
		})
	}
}
