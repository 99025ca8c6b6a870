package tools_test

import (
	"fmt"
	"regexp"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/nats-io/nats.go"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

const (
	invalid     = "invalid_arguments"
	unavailable = "unavailable"
	notFound    = "not_found"
	ambiguous   = "ambiguous"
	rejected    = "rejected"
	timeout     = "timeout"
	badReply    = "bad_reply"
	unknown     = "outcome_unknown"
)

// proof is what each tool takes for success under "data".
var proof = map[string]string{
	chat:     `{"response":"Oil the gate."}`,
	list:     `{"tasks":[{"id":"` + taskID + `","title":"Oil the gate"}]}`,
	search:   `{"tasks":[{"id":"` + taskID + `","title":"Oil the gate"}]}`,
	create:   `{"task_id":"` + taskID + `"}`,
	complete: `{}`,
	docs:     `{"results":[{"heading":"Restores","content":"Stop the writer first."}]}`,
	roll:     `{"total":7}`,
}

// fill puts real values in a reply. PRIVATE is what Bot Army's errors can echo.
func fill(body, tool string) string {
	return strings.NewReplacer("PROOF", proof[tool], "OTHER_ID", otherID, "UPPER_ID", strings.ToUpper(taskID), "TASK_ID", taskID,
		"PRIVATE", privateHost+" "+standin.TenantID).Replace(body)
}

const privateHost = "db7.internal"

type doubtfulReply struct {
	only        string // the tools that it is sent to; "" for all
	body        string
	header      nats.Header
	silent      bool
	read, write string // the outcomes
}

var doubtfulReplies = []doubtfulReply{
	// Empty.
	{body: ``, read: badReply, write: unknown},
	{body: " \n", read: badReply, write: unknown},
	{body: `ok`, read: badReply, write: unknown},
	{body: `"ok"`, read: badReply, write: unknown},
	{body: `true`, read: badReply, write: unknown},
	{body: `null`, read: badReply, write: unknown},
	{body: `[]`, read: badReply, write: unknown},
	{body: `{}`, read: badReply, write: unknown},
	{body: `{"ok":true}`, read: badReply, write: unknown},
	{body: `{"status":"ok"}`, read: badReply, write: unknown},
	{body: `{"ok":true,"data":null}`, read: badReply, write: unknown},
	{body: `{"ok":true,"data":""}`, read: badReply, write: unknown},
	{only: chat + list + search + create + docs + roll, body: `{"ok":true,"data":{}}`, read: badReply, write: unknown},
	{only: list + search + complete + docs + roll, body: `{"data":PROOF}`, read: badReply, write: unknown},
	{only: list + search + complete + docs + roll, body: `{"OK":true,"data":PROOF}`, read: badReply, write: unknown},

	// Wrongly typed.
	{body: `{"ok":"true","data":PROOF}`, read: badReply, write: unknown},
	{body: `{"ok":1,"data":PROOF}`, read: badReply, write: unknown},
	{body: `{"ok":true,"data":7}`, read: badReply, write: unknown},
	{body: `{"ok":true,"data":true}`, read: badReply, write: unknown},
	{body: `{"ok":true,"data":[PROOF]}`, read: badReply, write: unknown},
	{body: `[{"ok":true,"data":PROOF}]`, read: badReply, write: unknown},

	// Truncated, or more than one reply.
	{body: `{"ok":true,"data":`, read: badReply, write: unknown},
	{body: `{"ok":true,"data":PROOF`, read: badReply, write: unknown},
	{body: `{"ok":true,"data":PROOF}{"ok":false}`, read: badReply, write: unknown},
	{body: `{"ok":false,"code":"validation_error"`, read: badReply, write: unknown},

	// Contradictory.
	{body: `{"ok":false,"ok":true,"data":PROOF}`, read: badReply, write: unknown},
	{body: `{"ok":true,"data":PROOF,"error":":not_found"}`, read: badReply, write: unknown},
	{body: `{"ok":true,"data":PROOF,"errors":["PRIVATE"]}`, read: badReply, write: unknown},
	{body: `{"ok":true,"data":PROOF,"code":"validation_error"}`, read: badReply, write: unknown},
	{body: `{"ok":true,"success":false,"data":PROOF}`, read: badReply, write: unknown},
	{body: `{"ok":true,"status":"failed","data":PROOF}`, read: rejected, write: unknown},
	{body: `{"ok":false,"data":PROOF}`, read: rejected, write: unknown},

	// A status that is not on the allowlist.
	{body: `{"ok":true,"status":"rejected","data":PROOF}`, read: rejected, write: unknown},
	{body: `{"ok":true,"status":"queued","data":PROOF}`, read: badReply, write: unknown},
	{body: `{"ok":true,"status":"partial","data":PROOF}`, read: badReply, write: unknown},
	{only: chat, body: `{"ok":true,"status":"queued","response":"Working"}`, read: badReply},
	{only: create, body: `{"status":"rejected","task_id":"TASK_ID"}`, write: unknown},
	{only: create, body: `{"ok":true,"data":{"task":{"id":"TASK_ID","status":"deleted"}}}`, write: unknown},
	{only: complete, body: `{"ok":true,"data":{"task":{"id":"TASK_ID","status":"active"}}}`, write: unknown},

	// A rejection inside a success.
	{body: `{"ok":true,"data":{"ok":false}}`, read: rejected, write: unknown},
	{body: `{"ok":true,"data":{"ok":false,"data":PROOF}}`, read: rejected, write: unknown},
	{body: `{"ok":true,"data":{"error":"PRIVATE"}}`, read: rejected, write: unknown},
	{body: `{"ok":true,"data":{"error":{"host":"PRIVATE"}}}`, read: rejected, write: unknown},
	{body: `{"ok":true,"data":{"code":"complete_failed"}}`, read: rejected, write: unknown},
	{body: `{"ok":true,"data":{"ok":false,"error":"PRIVATE","code":"validation_error"}}`, read: rejected, write: rejected},
	{only: complete, body: `{"ok":true,"data":{"ok":true,"data":{"error":":not_found"}}}`, write: unknown},
	{body: strings.Repeat(`{"ok":true,"data":`, 9) + `{"ok":false}` + strings.Repeat("}", 9), read: badReply, write: unknown},

	// Refusals after which nothing was done.
	{body: `{"ok":false,"error":"PRIVATE","code":"validation_error"}`, read: rejected, write: rejected},
	{body: `{"ok":false,"error":"{:validation_error, PRIVATE}","code":"create_failed"}`, read: rejected, write: rejected},
	{body: `{"ok":false,"error":":no_responders","code":"upstream_error"}`, read: unavailable, write: unavailable},
	{body: `{"ok":false,"error":":not_connected","code":"upstream_error"}`, read: unavailable, write: unavailable},
	{body: `{"ok":false,"error":"{:circuit_open, 30}","code":"upstream_error"}`, read: unavailable, write: unavailable},
	{body: `{"ok":false,"error":"{:kill_switch_engaged, PRIVATE}","code":"upstream_error"}`, read: unavailable, write: unavailable},

	// Refusals after which a write may have happened.
	{body: `{"ok":false}`, read: rejected, write: unknown},
	{body: `{"ok":false,"error":"PRIVATE","code":"decode_error"}`, read: rejected, write: unknown},
	{only: list + create + complete, body: `{"ok":false,"error":":not_found","code":"create_failed"}`, read: rejected, write: unknown},
	{only: list + docs + roll, body: `{"ok":false,"error":":not_leader"}`, read: unavailable},
	{only: chat, body: `{"ok":false,"error":":not_leader"}`, read: timeout},
	{only: create + complete, body: `{"ok":false,"error":":not_leader","code":"create_failed"}`, write: unknown},
	{body: `{"ok":false,"error":":timeout","code":"upstream_error"}`, read: timeout, write: unknown},
	{body: `{"ok":false,"error":":timeout","code":"validation_error"}`, read: timeout, write: unknown},
	{body: `{"ok":false,"error":"{:database_unavailable, PRIVATE}","code":"create_failed"}`, only: list + search + create + complete, read: unavailable, write: unknown},
	{body: `{"ok":false,"error":"PRIVATE","code":"PRIVATE"}`, read: rejected, write: unknown},
	{body: `{"ok":false,"error":"{:exit, title: :not_found}","code":"upstream_error"}`, read: rejected, write: unknown},
	{body: `{"ok":false,"error":":not_found_yet"}`, read: rejected, write: unknown},
	{body: `{"ok":false,"error":":not_connected","code":"create_failed"}`, read: rejected, write: unknown},
	{body: `{"ok":false,"code":"validation_error","data":{"task_id":"OTHER_ID"}}`, read: rejected, write: unknown},

	// Service errors, and silence.
	{header: nats.Header{"Nats-Service-Error": {privateHost}, "Nats-Service-Error-Code": {"500"}}, read: badReply, write: unknown},
	{header: nats.Header{"Nats-Service-Error-Code": {"503"}}, body: `{"ok":true,"data":PROOF}`, read: badReply, write: unknown},
	{only: list + search + create + complete + roll, silent: true, read: timeout, write: unknown},
	{only: chat + docs, silent: true, read: stillWorking},

	// Near misses of each tool's own evidence.
	{only: chat, body: `{"ok":true,"data":{"response":" \n\u200b"}}`, read: badReply},
	{only: chat, body: `{"ok":true,"data":{"response":7}}`, read: badReply},
	{only: chat, body: `{"status":"accepted","response":"Working on it"}`, read: badReply},
	{only: chat, body: `{"job_id":" ","status":"accepted"}`, read: badReply},
	{only: chat, body: `{"job_id":"` + strings.Repeat("j", 257) + `","status":"accepted"}`, read: badReply},
	{only: list + search, body: `{"ok":true,"data":{"tasks":null,"total_count":0}}`, read: badReply},
	{only: list + search, body: `{"ok":true,"data":{"tasks":{}}}`, read: badReply},
	{only: list + search, body: `{"ok":true,"data":[]}`, read: badReply},
	{only: list + search, body: `{"ok":true,"tasks":[]}`, read: badReply},
	{only: list + search, body: `{"ok":true,"data":{"tasks":[null]}}`, read: badReply},
	{only: list + search, body: `{"ok":true,"data":{"tasks":["Oil the gate"]}}`, read: badReply},
	{only: list + search, body: `{"ok":true,"data":{"tasks":[{"title":"No id"}]}}`, read: badReply},
	{only: list + search, body: `{"ok":true,"data":{"tasks":[{"id":"TASK_ID","title":7}]}}`, read: badReply},
	{only: list + search, body: `{"ok":true,"data":{"tasks":[{"id":"TASK_ID","id":"another"}]}}`, read: badReply},
	{only: list + search, body: `{"ok":true,"data":{"tasks":[{"id":"TASK_ID","labels":["ho`, read: badReply},
	{only: list + search, body: `{"ok":true,"data":{"tasks":[],"total_count":3}}`, read: badReply},
	{only: list + search, body: `{"ok":true,"data":{"tasks":[{"id":"TASK_ID"}],"offset":40}}`, read: badReply},
	{only: docs, body: `{"ok":true,"count":2}`, read: badReply},
	{only: docs, body: `{"ok":true,"count":2,"results":[]}`, read: badReply},
	{only: docs, body: `{"ok":true,"results":"none"}`, read: badReply},
	{only: docs, body: `{"ok":true,"results":[{}]}`, read: badReply},
	{only: roll, body: `{"ok":true,"data":{"rolls":[3,4]}}`, read: badReply},
	{only: roll, body: `{"ok":true,"data":{"total":"7"}}`, read: badReply},
	{only: roll, body: `{"ok":true,"data":{"total":null}}`, read: badReply},
	{only: roll, body: `{"ok":true,"data":{"total":1e999}}`, read: badReply},
	{only: create + complete, body: `{"ok":true,"data":{"task_id":""}}`, write: unknown},
	{only: create + complete, body: `{"ok":true,"data":{"task_id":"unknown"}}`, write: unknown},
	{only: create + complete, body: `{"ok":true,"data":{"task_id":7}}`, write: unknown},
	{only: create + complete, body: `{"ok":true,"data":{"task_id":"00000000-0000-0000-0000-000000000000"}}`, write: unknown},
	{only: create + complete, body: `{"ok":true,"data":{"task_id":"TASK_ID","task":{"id":"OTHER_ID"}}}`, write: unknown},
	{only: create + complete, body: `{"ok":true,"task_id":"OTHER_ID","data":{"id":"TASK_ID"}}`, write: unknown},
	{only: create + complete, body: `{"ok":true,"id":"TASK_ID"}`, write: unknown},
	{only: create, body: `{"ok":true,"data":{"task_id":null,"task":null}}`, write: unknown},
	{only: create, body: `{"data":PROOF}`, write: unknown},
	{only: complete, body: `{"ok":true,"data":{"task_id":"OTHER_ID"}}`, write: unknown},
	{only: complete, body: `{"ok":true,"data":{"task_id":"TASK_ID","status":"active"}}`, write: unknown},
	{only: complete, body: `{"ok":true,"status":"accepted","data":{}}`, write: unknown},
	{only: complete, body: `{"ok":true,"data":"done"}`, write: unknown},
	{only: complete, body: `{"ok":false,"error":":not_found","data":{"task_id":"TASK_ID"}}`, write: unknown},
}

var elixirTerm = regexp.MustCompile(`[ ({]:[a-z_]{4,}`)

func wantNothingPrivate(t *testing.T, text string) {
	t.Helper()
	for _, private := range []string{privateHost, standin.TenantID, standin.UserID} {
		if strings.Contains(text, private) {
			t.Fatalf("%q got out in %s", private, text)
		}
	}
	if term := elixirTerm.FindString(text); term != "" {
		t.Fatalf("%q got out in %s", term, text)
	}
}

func doubtfulRepliesTo(tool string) []doubtfulReply {
	return slices.DeleteFunc(slices.Clone(doubtfulReplies), func(row doubtfulReply) bool {
		return row.only != "" && !strings.Contains(row.only, tool)
	})
}

func (row doubtfulReply) send(request *nats.Msg, tool, id string) {
	if !row.silent {
		body := strings.ReplaceAll(fill(row.body, tool), taskID, id)
		_ = request.RespondMsg(&nats.Msg{Header: row.header, Data: []byte(body)}) // a lost reply fails the test
	}
}

func (row doubtfulReply) check(t *testing.T, got rawResult, want string) {
	t.Helper()
	wantNothingPrivate(t, got.raw)
	if got.Outcome() != want || got.data != nil {
		t.Fatalf("after %+v: got %v, want %s and no structured content", row, got, want)
	}
}

func TestAReadNeedsEvidence(t *testing.T) {
	t.Parallel()
	for _, tool := range []string{chat, list, search, docs, roll} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			rig := startWithCallers(t, standin.Options{})
			rig.answer(tool, fill(`{"ok":true,"data":PROOF}`, tool))
			rig.caller().callUsual(tool).Want(t, "ok") // so each row fails for its own fault

			for _, row := range doubtfulRepliesTo(tool) {
				respond := func(request *nats.Msg, _ []byte) { row.send(request, tool, taskID) }
				rig.Army.Intercept(subjectOf[tool], respond)
				if tool == search { // either subject can answer for the other
					rig.Army.Intercept(standin.SubjectList, respond)
				}
				c := rig.caller()
				if row.silent {
					c = rig.impatient()
				}
				row.check(t, c.callUsual(tool), row.read)
			}
			rig.Army.Stop()
			rig.caller().callUsual(tool).Want(t, unavailable, "nothing in Bot Army listens", "safe to try again")
			wantNothingPrivate(t, rig.Stderr())
		})
	}
}

// Nobody answers a list or a search here, so a write's reply is all that the bridge has to go by.
// Each row has a task of its own, and its request is known by that task's id.
func TestAWriteNeedsEvidence(t *testing.T) {
	t.Parallel()
	for tool, argument := range map[string]string{create: "title", complete: "task_id"} {
		t.Run(tool, func(t *testing.T) {
			t.Parallel()
			rig := startWithCallers(t, standin.Options{Absent: []string{standin.SubjectList, standin.SubjectSearch}})
			rows := doubtfulRepliesTo(tool)
			sent := make([]atomic.Int64, len(rows))
			rig.Army.Intercept(subjectOf[tool], func(request *nats.Msg, _ []byte) {
				for n, row := range rows {
					if !strings.Contains(string(request.Data), numbered(n+1)) {
						continue
					}
					if sent[n].Add(1) > 1 {
						row = doubtfulReply{body: `{"ok":true,"data":PROOF}`}
					}
					row.send(request, tool, numbered(n+1))
				}
			})
			var starting sync.Mutex
			atOnce(t, rows, func(t *testing.T, n int, row doubtfulReply) {
				c := rig.caller()
				if row.write == unknown {
					c = rig.impatient()
				}
				c.t = t
				arguments := fmt.Sprintf(`{%q:%q}`, argument, numbered(n+1))
				// One row is sent at a time, so that none runs out of time in a queue.
				starting.Lock()
				started := sync.OnceFunc(starting.Unlock)
				defer started()
				stream := c.Open()
				stream.Send(testbed.CallRequest(1, tool, arguments))
				testbed.Eventually(t, "the write is sent", func() bool { return sent[n].Load() > 0 })
				started()
				row.check(t, rawResultOf(t, stream.Next()), row.write)

				// A repeat goes out only if the first write certainly did not happen.
				if row.write == unknown {
					c.Call(tool, arguments).Want(t, unknown, "may have happened", "was not sent again")
				} else {
					c.Call(tool, arguments).Want(t, "ok")
				}
			})
			wantNothingPrivate(t, rig.Stderr())
		})
	}
}
