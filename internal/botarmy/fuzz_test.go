package botarmy

import (
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/monitor"
	"aipibridge/internal/natsclient"
)

const seedID = "7f3c2a10-5b1e-4c6d-9a42-0c1d2e3f4a5b"

func FuzzReplies(f *testing.F) {
	for _, seed := range []string{
		`{"ok":true,"data":{}}`,
		`{"ok":true,"data":`,
		`{"ok":true,"data":{"task_id":"` + seedID + `","task":{"id":"` + seedID + `"}}}`,
		`{"ok":true,"data":{"ok":false,"error":"{:circuit_open, 3}","code":"upstream_error"}}`,
		`{"ok":false,"error":":not_found","code":"complete_failed"}`,
		`{"ok":true,"data":{"tasks":[{"id":"a","title":"T","labels":["x"]},7,{"id":"b"}],"total_count":9,"limit":2,"offset":1}}`,
		`{"ok":true,"count":1,"results":[{"heading":"H","content":"C","summary":null}]}`,
		`{"ok":true,"data":[{"title":"T","path":"p","content":"C"}]}`,
		`{"job_id":"job-1","status":"accepted"}`,
		`{"ok":true,"status":"completed","result":{"data":{"response":"A"}}}`,
	} {
		f.Add([]byte(seed), uint8(2), uint8(1))
	}
	c := New(natsclient.New(natsclient.Options{}, monitor.New(io.Discard, monitor.Build{})), monitor.New(io.Discard, monitor.Build{}))
	f.Fuzz(func(t *testing.T, body []byte, limit, offset uint8) {
		// A second, untyped reading of the body checks each claim of success.
		var plain any
		wellFormed := json.Unmarshal(body, &plain, lenientText, jsontext.AllowDuplicateNames(true)) == nil
		succeeds := func(evidence string) {
			if !wellFormed && jsontext.Value(body).IsValid(lenientText, jsontext.AllowDuplicateNames(true)) {
				return // a number beyond float64
			}
			if !wellFormed || saysNo(plain) || !strings.Contains(strings.ToLower(encode(plain)), strings.ToLower(evidence)) {
				t.Fatalf("success without %s: %s", evidence, body)
			}
		}

		if written, failed := c.readWrite(SubjectTaskCreate, body, ""); failed == nil {
			succeeds(`"` + written + `"`)
		}
		if _, failed := c.readWrite(SubjectTaskComplete, body, seedID); failed == nil {
			succeeds(`"ok":true`)
			succeeds(`"data":{`)
		} else if !ownWords.MatchString(failed.Detail) {
			t.Fatalf("%q is passed on from %s", failed.Detail, body)
		}
		p := new(page)
		if r, failed := decode[pageReply](body, "", succeeded); failed == nil && p.take(r.data(), pageRequest{Limit: int(limit) + 1, Offset: int(offset)}) == nil {
			succeeds(`"tasks":[`)
			for i := range p.tasks {
				p.tasks[i].readRest(body, false)
			}
		}
		if r, failed := decode[docsReply](body, "", succeeded); failed == nil && storedPassages(r) != nil {
			succeeds(`"ok":true`)
			succeeds(`:[`)
		}
		if job := c.jobIn(SubjectChat, body); job.id != "" {
			succeeds(encode(job.id))
		}
		if answer, failed := c.ReadAnswer(body); failed == nil {
			succeeds(encode(answer))
		}
		if result, failed := readJobStatus(body); failed == nil {
			if answer, failed := c.ReadAnswer(result); failed == nil {
				succeeds(encode(answer))
			}
		}
	})
}

var ownWords = regexp.MustCompile(`^(Bot Army|only a standby in Bot Army)[a-z', ]+([0-9hms]+)?$`)

func saysNo(reply any) bool {
	envelope, isObject := reply.(map[string]any)
	return isObject && (envelope["ok"] == false || envelope["error"] != nil || saysNo(envelope["data"]))
}

func encode(value any) string {
	encoded, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	return string(encoded)
}
