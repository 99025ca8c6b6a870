// Package description writes and reads a task's description: the person's own
// text, the Due and Ref lines, and the Verification block that Bot Army expects.
package description

import (
	"cmp"
	"regexp"
	"strings"
	"time"

	"github.com/google/uuid"

	"aipibridge/internal/due"
)

// DueLabel starts the line that holds a due date.
const DueLabel = "Due: "

const (
	refLabel     = "Ref: "
	updatedLabel = "Verification updated:"
	backlogMark  = "[PUSHED_TO_BACKLOG"

	// Bot Army's search finds the block's words in every task, so they are few. It
	// has no "Test command:" line, since the owner's tooling may run one.
	standardBlock = "## Verification\nAcceptance Criteria: as titled\nTest case: manual\n" + updatedLabel + " "
)

var (
	blockHeading = regexp.MustCompile(`(?i)^ {0,3}##[ \t]+verification[ \t#:]*\r?\n?$`)
	dueDay       = regexp.MustCompile(`^` + DueLabel + `[\d-]+`)
)

// Compose returns the description of a new task. The date and the ref, a UUID,
// may each be absent. Their lines go directly ahead of the Verification block,
// which is the person's own if the text has one.
func Compose(own string, date due.Date, ref string, now time.Time) string {
	var lines string
	if !date.IsZero() {
		lines = DueLabel + date.String() + "\n"
	}
	if ref != "" {
		lines += refLabel + ref + "\n"
	}
	text, block := cutAtBlock(own)
	if block == "" {
		block = standardBlock + now.Format(time.DateOnly)
	}
	if _, line := cutLastLine(withoutBacklogMarks(text)); lines == "" && refIn(line) != "" {
		text = strings.ReplaceAll(text, line, " "+line) // indented, so that Read does not take it for the bridge's
	}
	return paragraph(text) + paragraph(lines) + block
}

// paragraph ends text with an empty line.
func paragraph(text string) string {
	if text = strings.TrimRight(text, "\r\n"); text == "" {
		return ""
	}
	return text + "\n\n"
}

// Parts is what a description holds.
type Parts struct {
	Own string // the person's text
	Due due.Date
	Ref string // the UUID of the write that created the task
}

// Read takes a description apart. The Ref line is the last ahead of the
// Verification block, and the Due line before it outranks any other, so nothing
// in the person's text can override those that Compose wrote.
func Read(text string) Parts {
	var parts Parts
	text, block := cutAtBlock(text)
	text = withoutBacklogMarks(text)
	before, line := cutLastLine(text)
	if ref := refIn(line); ref != "" && block != "" {
		parts.Ref, text = ref, before
		before, line = cutLastLine(text)
	}
	if parts.Due = dueIn(line); !parts.Due.IsZero() {
		text = before
	}
	for line := range strings.Lines(text) { // a person may have written one higher up, or in their own form
		if parts.Due.IsZero() && strings.HasPrefix(line, DueLabel) {
			parts.Due = cmp.Or(dueIn(line), dueIn(dueDay.FindString(line)))
		}
	}
	parts.Own = strings.TrimSpace(text)
	if more := strings.TrimSpace(afterBlock(block)); more != "" {
		parts.Own = paragraph(parts.Own) + more
	}
	return parts
}

func dueIn(line string) (date due.Date) {
	if value, ok := strings.CutPrefix(line, DueLabel); ok {
		date, _ = due.ParseStored(value)
	}
	return date
}

func refIn(line string) string {
	if ref, ok := strings.CutPrefix(line, refLabel); ok && uuid.Validate(ref) == nil {
		return ref
	}
	return ""
}

// cutLastLine cuts off the last line that is not blank.
func cutLastLine(text string) (before, line string) {
	text = strings.TrimRight(text, " \t\r\n")
	start := strings.LastIndexByte(text, '\n') + 1
	return text[:start], text[start:]
}

// cutAtBlock cuts text ahead of the first Verification heading.
func cutAtBlock(text string) (before, block string) {
	start := 0
	for line := range strings.Lines(text) {
		if startsBlock(line) {
			break
		}
		start += len(line)
	}
	return text[:start], text[start:]
}

func startsBlock(line string) bool {
	return line == "## Verification\n" || isHeading(line) && blockHeading.MatchString(line)
}

func isHeading(line string) bool {
	line = strings.TrimLeft(line, " ")
	return strings.HasPrefix(line, "# ") || strings.HasPrefix(line, "## ") || strings.HasPrefix(line, "##\t")
}

// afterBlock returns what is not part of a Verification block. A block ends
// with its date, or at the next heading.
func afterBlock(text string) string {
	var rest strings.Builder
	inside := false
	for line := range strings.Lines(text) {
		if isHeading(line) {
			inside = startsBlock(line)
		}
		if !inside && !strings.HasPrefix(line, backlogMark) && (rest.Len() > 0 || line != "\n") {
			rest.WriteString(line)
		}
		inside = inside && !strings.HasPrefix(line, updatedLabel)
	}
	return rest.String()
}

// withoutBacklogMarks removes the lines that Bot Army appends to a task a week old.
func withoutBacklogMarks(text string) string {
	if !strings.Contains(text, backlogMark) {
		return text
	}
	var rest strings.Builder
	for line := range strings.Lines(text) {
		if !strings.HasPrefix(line, backlogMark) {
			rest.WriteString(line)
		}
	}
	return rest.String()
}
