package client

import (
	"fmt"
	"strings"
	"testing"

	"aipibridge/bench/internal/army"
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
	const (
		id    = "7f3c2a10-5b1e-4c6d-9a42-000000000000"
		title = "oil the garden gate and order 0"
		task  = `{"id":"` + id + `","title":"` + title + `","status":"active","priority":"low","context":"next","labels":["home","oil"],"due_date":"2026-03-01"}`
		right = `{"id":%d,"result":{"content":[{"text":"- ` + title + ` (active, low, next, home, oil, due 2026-03-01) id ` + id + `"}],` +
			`"structuredContent":{"tasks":[` + task + `],"total":1}}}`
	)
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
			session, job := &Session{transport: server}, army.List(1, army.ASCII)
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
