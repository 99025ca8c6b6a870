package tools

import (
	"cmp"
	"fmt"
	"strconv"
	"time"

	"aipibridge/internal/botarmy"
)

var (
	pageLimit  = &param{name: "limit", about: "How many tasks to return", kind: number, least: 1, most: 500, fallback: 20}
	pageOffset = &param{name: "offset", about: "How many tasks to skip", kind: number, most: 1_000_000}
)

// A taskPage is the result of a list or a search.
type taskPage struct {
	tasks       []*botarmy.Task
	offset      int
	total       *int   // nil when Bot Army does not say
	more        bool   // further tasks follow these
	nearMisses  bool   // nothing matched, and the tasks only come close
	description string // the first task's, in full, when it is the only one that fits
	gap         string // why tasks may be missing, or ""
	now         time.Time
}

// fieldWidth holds any title that Bot Army can store.
const fieldWidth = 4 * columnWidth

// leastBytes is a lower bound on what a task adds to the response.
func (c *call) leastBytes(t *botarmy.Task) int {
	title := min(len(t.Title), fieldWidth)
	size := title + len(`\n-  id 7f3c2a10`)
	if c.Grant.TextOnly {
		return size
	}
	size += title + len(`{"id":"7f3c2a10-5b1e-4c6d-9a42-0c1d2e3f4a5b","title":""}`)
	for _, field := range [...]string{t.Status, t.Priority, t.Context} {
		if field != "" {
			size += len(`,"status":""`) + min(len(field), readableWidth)
		}
	}
	return size
}

// showPage starts from the tasks that could fit, so that a long page is not encoded in vain.
func (c *call) showPage(p *taskPage, read *botarmy.Listing) answer {
	if p.gap = cmp.Or(read.Gap, p.gap); p.gap != "" {
		c.warn("This may be incomplete: %s.", p.gap)
	}
	if read.Unreadable > 0 {
		p.gap = "some tasks could not be read"
		c.warn("This may be incomplete: %s could not be read.", counted(read.Unreadable, "task"))
	}
	p.now = time.Now()
	count := 0
	for room := c.room; count < len(p.tasks) && room > 0; count++ {
		room -= c.leastBytes(p.tasks[count])
	}
	return answer{items: count, width: max(fieldWidth, len(p.description)), render: p.render}
}

// A shownPage is the part of a page that a result has room for.
type shownPage struct {
	*taskPage
	shown      []*botarmy.Task
	width      int
	nextOffset int // 0 after the last task
}

func (p *taskPage) render(count, width int) Result {
	s := &shownPage{taskPage: p, shown: p.tasks[:count], width: width}
	if count > 0 && !p.nearMisses && (p.more || count < len(p.tasks)) {
		s.nextOffset = p.tasks[count-1].Position + 1
	}
	return Result{Text: s.text(), Data: s}
}

func (s *shownPage) text() string {
	const usualLineBytes = 96
	text := append(make([]byte, 0, usualLineBytes*(len(s.shown)+1)), s.heading()...)
	for i := range s.shown {
		t := shorten(*s.shown[i], s.width)
		text = appendTask(append(text, "\n- "...), &t, s.now)
		if i == 0 && s.description != "" {
			t.Description = oneLine(cut(s.description, s.width))
		}
		if t.Description != "" {
			text = append(append(text, "\n  "...), t.Description...)
		}
	}
	if s.nextOffset > 0 {
		text = fmt.Appendf(text, "\nFor more, repeat the call with offset %d.", s.nextOffset)
	}
	return string(text)
}

func (s *shownPage) heading() string {
	first, last := s.offset+1, s.offset+len(s.shown)
	switch {
	case s.nearMisses && len(s.shown) > 0:
		return "No tasks match. Near misses:"
	case s.nearMisses:
		return "No tasks match."
	case len(s.shown) == 0 && s.offset == 0:
		return "No tasks."
	case len(s.shown) == 0:
		return fmt.Sprintf("No tasks from offset %d on.", s.offset)
	case s.total == nil:
		return fmt.Sprintf("Tasks %d to %d:", first, last)
	case first == 1 && last == *s.total:
		return counted(last, "task") + ":"
	}
	return fmt.Sprintf("Tasks %d to %d of %d:", first, last, *s.total)
}

// AppendJSON is written out by hand. With reflection, a list takes 12% more CPU.
func (s *shownPage) AppendJSON(to []byte) []byte {
	to = append(to, `{"tasks":[`...)
	if s.nearMisses && len(s.shown) > 0 {
		to = append(to, `],"near_misses":[`...)
	}
	for i := range s.shown {
		t := shorten(*s.shown[i], s.width)
		if i > 0 {
			to = append(to, ',')
		}
		to = appendMembers(append(to, '{'), &t)
		if i == 0 && s.description != t.Description {
			to = appendMember(to, `,"description":`, cut(s.description, s.width))
		}
		to = append(to, '}')
	}
	to = append(to, ']')
	if s.total != nil {
		to = strconv.AppendInt(append(to, `,"total":`...), int64(*s.total), 10)
	}
	if s.nextOffset > 0 {
		to = strconv.AppendInt(append(to, `,"next_offset":`...), int64(s.nextOffset), 10)
	}
	if s.gap != "" {
		to = append(to, `,"may_be_incomplete":true`...)
	}
	return append(to, '}')
}
