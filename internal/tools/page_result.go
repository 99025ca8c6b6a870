package tools

import (
	"fmt"
	"slices"
	"strings"
)

// fieldWidth holds any title that Bot Army can store.
const fieldWidth = 4 * columnWidth

// answer starts from the tasks that could fit, so that a long page is not encoded in vain.
func (p *page) answer(room int) answer {
	count := 0
	for ; count < len(p.tasks) && room > 0; count++ {
		room -= min(len(p.tasks[count].id), fieldWidth) + min(len(p.tasks[count].title), fieldWidth)
	}
	return answer{items: count, width: fieldWidth, render: p.render}
}

// A shownPage is the part of a page that a result has room for.
type shownPage struct {
	*page
	shown      []task
	nextOffset int // 0 after the last task
}

func (p *page) render(count, width int) Result {
	s := &shownPage{page: p, shown: slices.Clone(p.tasks[:count])}
	for i := range s.shown {
		s.shown[i].shorten(width)
	}
	if p.more || count < len(p.tasks) {
		s.nextOffset = p.offset + count
	}
	return Result{Text: s.text(), Data: s}
}

func (s *shownPage) text() string {
	var text strings.Builder
	count := len(s.shown)
	text.Grow(128 * (count + 1))
	switch {
	case count == 0 && s.offset == 0:
		text.WriteString("No tasks.")
	case count == 0:
		fmt.Fprintf(&text, "No tasks from offset %d on.", s.offset)
	case s.total == nil:
		fmt.Fprintf(&text, "Tasks %d to %d:", s.offset+1, s.offset+count)
	default:
		fmt.Fprintf(&text, "Tasks %d to %d of %d:", s.offset+1, s.offset+count, *s.total)
	}
	for i := range s.shown {
		s.shown[i].writeLine(&text)
	}
	if s.nextOffset > 0 {
		fmt.Fprintf(&text, "\nFor more, call again with offset %d.", s.nextOffset)
	}
	text.WriteString(s.caveats)
	return text.String()
}

func (s *shownPage) AppendJSON(to []byte) []byte {
	to = append(to, `{"tasks":[`...)
	for i := range s.shown {
		if i > 0 {
			to = append(to, ',')
		}
		to = s.shown[i].appendJSON(to)
	}
	to = append(to, ']')
	if s.total != nil {
		to = fmt.Appendf(to, `,"total":%d`, *s.total)
	}
	if s.nextOffset > 0 {
		to = fmt.Appendf(to, `,"next_offset":%d`, s.nextOffset)
	}
	if s.caveats != "" {
		to = append(to, `,"may_be_incomplete":true`...)
	}
	return append(to, '}')
}
