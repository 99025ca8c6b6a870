package tools

import "github.com/go-json-experiment/json/jsontext"

// appendJSON writes the tasks by hand, since reflection costs a list over a tenth of its CPU.
func (p *taskPage) appendJSON(to []byte) []byte {
	to = append(to, `{"tasks":[`...)
	if p.noMatch && len(p.tasks) > 0 {
		to = append(to, `],"near_misses":[`...)
	}
	quoted := func(before, value string) {
		to, _ = jsontext.AppendQuote(append(to, before...), value) // invalid UTF-8 is replaced
	}
	optional := func(before, value string) {
		if value != "" {
			quoted(before, value)
		}
	}
	for i, t := range p.tasks {
		if i > 0 {
			to = append(to, ',')
		}
		quoted(`{"id":`, t.ID)
		quoted(`,"title":`, t.Title)
		optional(`,"status":`, t.Status)
		optional(`,"priority":`, t.Priority)
		optional(`,"context":`, t.Context)
		if len(t.Labels) > 0 {
			quoted(`,"labels":[`, t.Labels[0])
			for _, label := range t.Labels[1:] {
				quoted(",", label)
			}
			to = append(to, ']')
		}
		optional(`,"due_date":`, t.Due.ISO())
		optional(`,"due_time":`, t.Due.Time())
		optional(`,"completed_on":`, completedOn(t).ISO())
		optional(`,"excerpt":`, t.Description)
		if i == 0 && p.description != t.Description {
			optional(`,"description":`, p.description)
		}
		to = append(to, '}')
	}
	return addMembers(append(to, "]}"...), p)
}
