package botarmy

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"github.com/google/uuid"

	"aipibridge/internal/due"
)

const (
	ownRef     = "0b9f1c52-7d1e-4c3a-9a55-2f6a8f0e4d11"
	otherRef   = "ffffffff-7d1e-4c3a-9a55-2f6a8f0e4d11"
	usualBlock = "## Verification\nAcceptance Criteria: as titled\nTest case: manual\nVerification updated: 2027-01-02"
	pushedLine = "[PUSHED_TO_BACKLOG 2027-01-09]"
)

var (
	composedAt = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
	friday, _  = due.ParseStored("2027-01-08 15:00")
)

func TestReadingADescription(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]descriptionParts{
		"":                                   {},
		usualBlock:                           {},
		usualBlock + "\n\n" + pushedLine:     {},
		"It squeaks.\n" + pushedLine:         {own: "It squeaks."},
		"It squeaks.\n\n" + usualBlock:       {own: "It squeaks."},
		"Due: 2027-01-08 15:00":              {due: friday},
		"Due: 2027-01-08 15:00\nBring cash.": {own: "Due: 2027-01-08 15:00\nBring cash.", due: friday},
		"Due: whenever\n" + usualBlock:       {own: "Due: whenever"},
		"Ref: invoice 4\n" + usualBlock:      {own: "Ref: invoice 4"},
		"Ref: " + ownRef:                     {own: "Ref: " + ownRef},
		"A\r\nDue: 2027-01-08 15:00\r\nRef: " + ownRef + "\r\n\r\n## Verification\r\nMine": {"A", friday, uuid.MustParse(ownRef)},
		"A\n" + usualBlock + "\n" + pushedLine + "\nAdded later.":                          {own: "A\n\nAdded later."},
		"A\n## Verification\nMine\n### Steps\nMine\n## Notes\nB\n" + usualBlock:            {own: "A\n\n## Notes\nB"},
	} {
		if got := readDescription(text); got != want {
			t.Errorf("%q: %+v, want %+v", text, got, want)
		}
	}
}

func TestOwnTextCannotForgeTheLines(t *testing.T) {
	t.Parallel()
	pieces := []string{"\n", "\n", "\n", "\r\n", " ", "word", "Ref: " + otherRef, "Due: 2030-05-05", "## Verification", "## Notes", pushedLine, usualBlock}
	random := rand.New(rand.NewPCG(1, 2))
	for range 3000 {
		own := ""
		for range random.IntN(8) {
			own += pieces[random.IntN(len(pieces))]
		}
		date := []due.Date{{}, friday}[random.IntN(2)]
		text := ComposeDescription(own, date, ownRef, composedAt)
		if got := readDescription(text + "\n\n" + pushedLine); got.ref.String() != ownRef || !date.IsZero() && got.due != date {
			t.Fatalf("%q was read as %+v", text, got)
		}
		if strings.Count(text, "word") != strings.Count(own, "word") {
			t.Fatalf("%q lost text", text)
		}
	}
}

func TestHoldsTestCommand(t *testing.T) {
	t.Parallel()
	for want, texts := range map[bool][]string{
		true: {
			"Test command: make", "TEST COMMAND:make", "test   command : make", "Test\tcommand: make", "TestCommand: make", "unitTestCommand: make",
			"test_command: make", "test-command = make", "test.command=make", "Test\ncommand: make", "Test command\r\n: make", "T e s t c o m m a n d: make",
			"**Test command:** make", "**Test command**: make", "- _Test_ `command`: make", "> ~~Test command~~: make", `Test command\: make`,
			"| Test command | make |", "### Test command\nmake", "1. Test command\n\n```\nmake\n```", `{"test_command": "make"}`, "Then run the test command: make",
			"<b>Test</b> <i>command</i>: make", "Test<!-- a > b --> command: make", "<!-- Test command: make -->", "Te<b>st</b> command: make",
			"[Test](https://example.com) command: make", "[Test][1] command: make", "[Test command]: make",
			"Test&nbsp;command&#58; make", "&#84;est command&colon; make",
			"Test\u00a0command: make", "Te\u200bst com\u00admand: make", "Ｔｅｓｔ ｃｏｍｍａｎｄ： make", "𝐓𝐞𝐬𝐭 command: make", "Teſt cómmand: make",
			"## Verification\nAcceptance Criteria: none\nTest command: make",
			"Test commands:", "Test command(s): make", "Test command (bash): make", "Test command [CI]: make", "Test command #2: make", "Test cmd: make",
			"Test command to run: make", "Test command — make", "## Test commands (bash)\nmake", "Notes\u2028Test command\u2028make",
			"<h2>Test command</h2><pre>x</pre>", "<p>A</p><dt>Test command</dt><dd>x</dd>", "<tr><td>Test command</td><td>x</td></tr>",
		},
		false: {
			"Fix the test command", "Test command", "Test the command: it hangs", "Test case: manual", "Command: test", "Test commander: Ada",
			"Find the fastest command: rsync or scp", "Latest commands: a list", "CONTEST COMMAND: go", "Protest command = none",
			"Dog obedience test. Command: sit", "Dog test, command: sit", "Dog test - Command: sit", "Passed the test! Command: stay", "Test: command = sit",
			"Test command line parsing: edge cases", "Test command-line flags", "Fix the test command\nIt hangs.", "Fix the test command - it hangs",
			"Fix the test command (it hangs)", "<p>Fix the test command</p><p>It hangs.</p>",
		},
	} {
		for _, text := range texts {
			if HoldsTestCommand(text) != want {
				t.Errorf("%q: want %t", text, want)
			}
		}
	}
}

// Each input is a piece repeated to the size of the largest request.
func BenchmarkSlowDescriptions(b *testing.B) {
	for _, piece := range []string{"<!--a>", "<!---->", "<p ", "<p>", "](", "](<a>", "&amp", "test command (", "test command 1", "\n", "## a\n", "\ufdfa"} {
		text := "command<" + strings.Repeat(piece, 64<<10/len(piece))
		b.Run(piece, func(b *testing.B) {
			for b.Loop() {
				HoldsTestCommand(text)
				readDescription(ComposeDescription(text, friday, ownRef, composedAt))
			}
		})
	}
}

func BenchmarkReadingADescription(b *testing.B) {
	text := ComposeDescription(strings.Repeat("Ask whether they will deliver the gravel before Friday.\n", 70), friday, ownRef, composedAt)
	for b.Loop() {
		readDescription(text)
	}
}

func TestADueLineInAPersonsOwnFormGivesItsDayAndStaysInTheText(t *testing.T) {
	t.Parallel()
	for line, want := range map[string]string{
		"Due: 2027-01-08 at 3pm": "2027-01-08", "Due: 2027-01-08, or sooner": "2027-01-08", "Due: 2027-01-081": "", "Due: when it rains": "",
	} {
		if got := readDescription(line); got.due.ISO() != want || got.own != line {
			t.Errorf("%q gives %+v", line, got)
		}
	}
}
