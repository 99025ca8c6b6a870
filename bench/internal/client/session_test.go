package client

import (
	"fmt"
	"strings"
	"testing"

	"aipibridge/bench/internal/backend"
)

// scripted answers each request with a template that takes its id.
type scripted struct {
	template string
	id       int64
}

func (s *scripted) send(m message) error     { s.id = m.id; return nil }
func (s *scripted) receive() ([]byte, error) { return fmt.Appendf(nil, s.template, s.id), nil }
func (s *scripted) close()                   {}

// A server must not gain speed by failing or by leaving something out, even
// after a right answer has been remembered.
func TestOnlyAWholeSuccessCounts(t *testing.T) {
	job := backend.List(1, backend.ASCII)
	want := job.Want(0).Fields.Tasks[0]
	task := fmt.Sprintf(`{"id":%q,"title":%q,"status":"active","priority":"low","context":"next","labels":["home","oil"],"due_date":%q}`,
		want.ID, want.Title, want.DueDate)
	id := want.ID[:8]
	right := `{"id":%d,"result":{"content":[{"text":"- ` + want.Title + ` (low priority, context next, labels home, oil) id ` + id + `"}],` +
		`"structuredContent":{"tasks":[` + task + `],"total":1}}}`
	for name, edit := range map[string][2]string{
		"a failure":              {`"result":{`, `"result":{"isError":true,`},
		"a protocol error":       {`"result"`, `"error"`},
		"another call's answer":  {`%d`, `1%d`},
		"a dropped task":         {task, ``},
		"a dropped field":        {`"priority":"low",`, ``},
		"a shorter text":         {`) id ` + id, `)`},
		"no structuredContent":   {`structuredContent`, `other`},
		"a merged repeat":        {`"total":1`, `"total":1,"repeat":true`},
		"an answer that was cut": {`}}}`, `}}`},
	} {
		t.Run(name, func(t *testing.T) {
			server := &scripted{template: right}
			session := &Session{transport: server}
			for range 2 {
				if err := session.Call(job); err != nil {
					t.Fatalf("the right answer: %v", err)
				}
			}
			server.template = strings.Replace(right, edit[0], edit[1], 1)
			if session.Call(job) == nil {
				t.Errorf("accepted %s", server.template)
			}
		})
	}
}
