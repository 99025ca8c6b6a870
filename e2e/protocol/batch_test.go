package protocol

import (
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

func batch(messages ...string) string { return "[" + strings.Join(messages, ",") + "]" }

func rolls(n int) (requests []string) {
	for id := range n {
		requests = append(requests, roll(id))
	}
	return requests
}

func unbatch(t *testing.T, text string, want int) (messages []testbed.Message) {
	t.Helper()
	var elements []jsontext.Value
	if err := json.Unmarshal([]byte(text), &elements); err != nil || len(elements) != want {
		t.Fatalf("want %d responses: %s", want, text)
	}
	for _, element := range elements {
		messages = append(messages, testbed.ParseMessage(t, string(element)))
	}
	return messages
}

func TestEachElementOfABatchIsCheckedAlone(t *testing.T) {
	s, reader := startRig(t, testbed.Options{Callers: map[string]string{"reader": "tools: read-only"}}), testbed.TokenOf("reader")
	body := batch(ping, initialized, roll(2), `7`, testbed.CallRequest(3, "gtd_task_create", `{"title":"Not granted"}`),
		testbed.CallRequest(4, "random_roll", `{}`), batch(roll(5)), testbed.Request(6, "tools/call", `[]`))

	stream := openStream(s)
	endpoint, _ := stream.event("endpoint")
	clientOf(s).Do(http.MethodPost, endpoint, strings.Replace(body, "gtd_task_create", "gtd_task_update", 1))
	onStream, _ := stream.event("message")
	for _, text := range []string{onStream, post(s, body, version, "", "Authorization", reader).Body} {
		answers := unbatch(t, text, 7)
		equal(t, "ping", answers[0].Raw, pong)
		equal(t, "a roll", answers[1].ToolResult(t).Outcome(), "ok")
		wantError(t, "a number", answers[2], -32600, "")
		wantError(t, "a tool that the caller lacks", answers[3], -32602, "3")
		equal(t, "bad arguments", answers[4].ToolResult(t).Outcome(), "invalid_arguments")
		wantError(t, "a batch within", answers[5], -32600, "")
		wantError(t, "bad params", answers[6], -32602, "6")
	}
	equal(t, "rolls", s.Army.Handled(standin.SubjectRoll), 2)
	equal(t, "creates", s.Army.Handled(standin.SubjectCreate), 0)
	equal(t, "only notifications", post(s, batch(initialized, initialized), version, "").Status, http.StatusAccepted)
}

func TestABatchThatIsRefusedRunsNothing(t *testing.T) {
	s := startPatient(t, nil)
	for name, r := range map[string]testbed.Response{
		"empty":              post(s, batch(), version, ""),
		"too long":           post(s, batch(rolls(17)...), version, ""),
		"with initialize":    post(s, batch(roll(1), testbed.InitializeRequest(2, "2025-03-26")), version, ""),
		"with 2026-07-28":    post(s, batch(roll(1), statelessRequest("tools/list")), version, ""),
		"under 2025-06-18":   post(s, batch(roll(1)), version, "2025-06-18"),
		"in a newer session": clientOf(s).Connect().Post(batch(roll(1))),
	} {
		wantRefusal(t, name, r, http.StatusBadRequest, "bad_batch")
		wantError(t, name, testbed.ParseMessage(t, r.Body), -32600, "")
	}
	equal(t, "rolls", s.Army.Handled(standin.SubjectRoll), 0)
	for id, answer := range unbatch(t, post(s, batch(rolls(16)...), version, "2025-03-26").Body, 16) {
		equal(t, "the longest batch", string(answer.ID)+answer.ToolResult(t).Outcome(), strconv.Itoa(id)+"ok")
	}
}

func TestEachElementCountsAgainstTheRate(t *testing.T) {
	s := startPatient(t, testbed.Env{"RATE_LIMIT": "1"}) // so at most three at once
	r := post(s, batch(roll(1), initialized, initialized, initialized), version, "")
	wantRefusal(t, "four at once", r, http.StatusBadRequest, "bad_batch")
	equal(t, "a wait that cannot help", r.Header.Get("Retry-After"), "")
	testbed.Contains(t, r.Body, "at most 3 messages")
	equal(t, "rolls", s.Army.Handled(standin.SubjectRoll), 0)
	began := time.Now()
	unbatch(t, post(s, batch(rolls(2)...), version, "").Body, 2) // the refused batch cost one

	sent := time.Now()
	r = post(s, batch(rolls(3)...), version, "")
	// Two seconds after the last batch that was served, there may rightly be room for three.
	for r.Status == http.StatusOK && time.Since(began) >= 2*time.Second {
		began = sent
		sent = time.Now()
		r = post(s, batch(rolls(3)...), version, "")
	}
	wantRefusal(t, "three more", r, http.StatusTooManyRequests, "rate_limited")
	time.Sleep(time.Duration(testbed.Must(strconv.Atoi(r.Header.Get("Retry-After")))) * time.Second)
	unbatch(t, post(s, batch(rolls(3)...), version, "").Body, 3)
}

func TestEachElementCountsAgainstTheWrites(t *testing.T) {
	s := startPatient(t, testbed.Env{"WRITE_LIMIT": "1"})
	body := batch(testbed.CallRequest(1, "gtd_task_create", `{"title":"A"}`), testbed.CallRequest(2, "gtd_task_create", `{"title":"B"}`))
	var outcomes []string
	for _, answer := range unbatch(t, post(s, body, version, "").Body, 2) {
		outcomes = append(outcomes, answer.ToolResult(t).Outcome())
	}
	slices.Sort(outcomes)
	equal(t, "outcomes", strings.Join(outcomes, " "), "ok rate_limited")
	equal(t, "tasks", len(s.Army.Tasks()), 1)
}

func TestAChatAnswerInABatchIsDeliveredOnce(t *testing.T) {
	s := startPatient(t, nil)
	for range 2 {
		answers := unbatch(t, post(s, batch(testbed.CallRequest(1, "bridge_chat", `{"query":"News?"}`), ping), version, "").Body, 2)
		equal(t, "chat", answers[0].ToolResult(t).Outcome(), "ok")
	}
	equal(t, "questions put to Bot Army", s.Army.Handled(standin.SubjectChat), 2)
}
