package tools

import (
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/botarmy"
)

// AppendJSON writes the tasks by hand, since reflection costs a list over a tenth of its CPU.
func (p *taskPage) AppendJSON(to []byte) []byte {
	to = append(to, `{"tasks":[`...)
	if p.noMatch && len(p.tasks) > 0 {
		to = append(to, `],"near_misses":[`...)
	}
	for i := range p.tasks {
		if i > 0 {
			to = append(to, ',')
		}
		t := shorten(*p.tasks[i], p.width)
		to = appendMembers(to, &t, p.now)
		if i == 0 && p.description != t.Description {
			to = appendMember(to, `,"description":`, p.description)
		}
		to = append(to, '}')
	}
	return addMembers(append(to, "]}"...), &p.pageSummary)
}

// appendMembers writes a task for structuredContent, without its closing brace.
func appendMembers(to []byte, t *botarmy.Task, now time.Time) []byte {
	to = appendQuoted(to, `{"id":`, t.ID)
	to = appendQuoted(to, `,"title":`, t.Title)
	to = appendMember(to, `,"status":`, t.Status)
	to = appendMember(to, `,"priority":`, t.Priority)
	to = appendMember(to, `,"context":`, t.Context)
	if len(t.Labels) > 0 {
		to = appendQuoted(to, `,"labels":[`, t.Labels[0])
		for _, label := range t.Labels[1:] {
			to = appendQuoted(to, ",", label)
		}
		to = append(to, ']')
	}
	if !t.Due.IsZero() {
		to = append(t.Due.AppendISO(append(to, `,"due_date":"`...)), '"')
	}
	to = appendMember(to, `,"due_time":`, t.Due.Time())
	to = appendMember(to, `,"completed_on":`, completedOn(t, now).ISO())
	return appendMember(to, `,"excerpt":`, t.Description)
}

// appendMember leaves out a member that is empty.
func appendMember(to []byte, name, value string) []byte {
	if value == "" {
		return to
	}
	return appendQuoted(to, name, value)
}

func appendQuoted(to []byte, before, value string) []byte {
	to, _ = jsontext.AppendQuote(append(to, before...), value) // invalid UTF-8 is replaced
	return to
}
