package botarmy

import (
	"regexp"
	"strings"
	"time"

	"github.com/google/uuid"

	"aipibridge/internal/due"
)

// A description holds the person's own text, then the bridge's Due and Ref lines,
// then the Verification block that Bot Army expects.
const (
	dueLabel     = "Due: "
	refLabel     = "Ref: "
	usualHeading = "## Verification\n"
	updatedLabel = "Verification updated:" // the block's last line
	backlogMark  = "[PUSHED_TO_BACKLOG"    // starts the line that Bot Army appends to a task a week old

	// Bot Army's search finds the block's words in every task, so they are few. It
	// has no "Test command:" line, since the owner's tooling may run one.
	standardBlock = usualHeading + "Acceptance Criteria: as titled\nTest case: manual\n" + updatedLabel + " "
)

var (
	blockHeading = regexp.MustCompile(`(?i)^ {0,3}##[ \t]+verification[ \t#:]*\r?\n?$`)
	leadingDate  = regexp.MustCompile(`^[\d-]+(?: (?:\d\d:\d\d|morning|afternoon|evening)\s*$)?`)
)

// ComposeDescription returns the description of a new task, whose due date may be
// zero. It keeps the person's own Verification block if the text has one.
func ComposeDescription(own string, date due.Date, correlationID string, now time.Time) string {
	text, block := cutAtBlock(own)
	if block == "" {
		block = standardBlock + now.Format(time.DateOnly)
	}
	text = paragraph(text)
	if !date.IsZero() {
		text += dueLabel + date.String() + "\n"
	}
	return text + paragraph(refLabel+correlationID) + block
}

// paragraph ends text with an empty line.
func paragraph(text string) string {
	text = strings.TrimRight(text, "\r\n")
	if text == "" {
		return ""
	}
	return text + "\n\n"
}

type descriptionParts struct {
	own string // the person's text
	due due.Date
	ref uuid.UUID // the correlation id of the create that made the task
}

// readDescription looks for the bridge's lines only where ComposeDescription puts
// them, so nothing in the person's text can override them.
func readDescription(text string) descriptionParts {
	var parts descriptionParts
	text, block := cutAtBlock(text)
	if strings.Contains(text, backlogMark) {
		text = ownLines(text)
	}

	before, value := cutLastLine(text, refLabel)
	if ref, err := uuid.Parse(value); err == nil && block != "" {
		parts.ref = ref
		text = before
	}
	before, value = cutLastLine(text, dueLabel)
	if date, ok := due.ParseStored(value); ok {
		parts.due = date
		text = before
	}
	// A person may have written a Due line higher up, or with more words after the day.
	for line := range strings.Lines(text) {
		if value, ok := strings.CutPrefix(line, dueLabel); ok && parts.due.IsZero() {
			parts.due, _ = due.ParseStored(leadingDate.FindString(value))
		}
	}
	parts.own = strings.TrimSpace(paragraph(text) + strings.TrimSpace(ownLines(block)))
	return parts
}

// cutLastLine returns what follows the label on the last line that is not blank, or "".
func cutLastLine(text, label string) (before, value string) {
	text = strings.TrimSpace(text)
	start := strings.LastIndexByte(text, '\n') + 1
	if value, ok := strings.CutPrefix(text[start:], label); ok {
		return text[:start], value
	}
	return text, ""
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
	if line == usualHeading { // nearly every task has it, and the pattern is slow
		return true
	}
	return strings.Contains(line, "##") && blockHeading.MatchString(line)
}

// ownLines drops Bot Army's marks and the Verification blocks, each of which ends
// with its date or at the next heading.
func ownLines(text string) string {
	var own strings.Builder
	inBlock := false
	for line := range strings.Lines(text) {
		heading := strings.HasPrefix(line, "# ") || strings.HasPrefix(line, "## ")
		switch {
		case startsBlock(line):
			inBlock = true
		case inBlock && !heading:
			inBlock = !strings.HasPrefix(line, updatedLabel)
		case !strings.HasPrefix(line, backlogMark):
			inBlock = false
			own.WriteString(line)
		}
	}
	return own.String()
}
