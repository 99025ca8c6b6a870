package description

import (
	"math/rand/v2"
	"strings"
	"testing"
	"time"

	"aipibridge/internal/due"
)

const (
	ref      = "0b9f1c52-7d1e-4c3a-9a55-2f6a8f0e4d11"
	otherRef = "ffffffff-7d1e-4c3a-9a55-2f6a8f0e4d11"
	block    = "## Verification\nAcceptance Criteria: as titled\nTest case: manual\nVerification updated: 2027-01-02"
	pushed   = "[PUSHED_TO_BACKLOG 2027-01-09]"
)

var (
	now       = time.Date(2027, 1, 2, 12, 0, 0, 0, time.UTC)
	friday, _ = due.ParseStored("2027-01-08 15:00")
)

func TestCompose(t *testing.T) {
	const lines = "Due: 2027-01-08 15:00\nRef: " + ref + "\n\n"
	for own, want := range map[string][2]string{ // without and with the lines
		"":                               {block, lines + block},
		" It squeaks. ":                  {" It squeaks. \n\n" + block, " It squeaks. \n\n" + lines + block},
		"See ## Verification":            {"See ## Verification\n\n" + block, "See ## Verification\n\n" + lines + block},
		"## Verification tools":          {"## Verification tools\n\n" + block, "## Verification tools\n\n" + lines + block},
		"A\r\n## verification:\r\nMine ": {"A\n\n## verification:\r\nMine ", "A\n\n" + lines + "## verification:\r\nMine "},
	} {
		if got := [2]string{Compose(own, due.Date{}, "", now), Compose(own, friday, ref, now)}; got != want {
			t.Errorf("%q: %q, want %q", own, got, want)
		}
	}
}

func TestRead(t *testing.T) {
	for text, want := range map[string]Parts{
		"":                                   {},
		block:                                {},
		block + "\n\n" + pushed:              {},
		"It squeaks.\n" + pushed:             {Own: "It squeaks."},
		"It squeaks.\n\n" + block:            {Own: "It squeaks."},
		"Due: 2027-01-08 15:00":              {Due: friday},
		"Due: 2027-01-08 15:00\nBring cash.": {Own: "Due: 2027-01-08 15:00\nBring cash.", Due: friday},
		"Due: whenever\n" + block:            {Own: "Due: whenever"},
		"Ref: invoice 4\n" + block:           {Own: "Ref: invoice 4"},
		"Ref: " + ref:                        {Own: "Ref: " + ref},
		"A\r\nDue: 2027-01-08 15:00\r\nRef: " + ref + "\r\n\r\n## Verification\r\nMine": {"A", friday, ref},
		"A\n" + block + "\n" + pushed + "\nAdded later.":                                {Own: "A\n\nAdded later."},
		"A\n## Verification\nMine\n### Steps\nMine\n## Notes\nB\n" + block:              {Own: "A\n\n## Notes\nB"},
	} {
		if got := Read(text); got != want {
			t.Errorf("%q: %+v, want %+v", text, got, want)
		}
	}
}

func TestReadCopiesNothingInTheUsualCase(t *testing.T) {
	text := Compose("It squeaks.\nUse the thin oil.", friday, ref, now) + "\n\n" + pushed
	if n := testing.AllocsPerRun(10, func() { Read(text) }); n != 0 {
		t.Errorf("%v allocations", n)
	}
}

func TestOwnTextCannotForgeTheLines(t *testing.T) {
	pieces := []string{"\n", "\n", "\n", "\r\n", " ", "word", "Ref: " + otherRef, "Due: 2030-05-05", "## Verification", "## Notes", pushed, block}
	random := rand.New(rand.NewPCG(1, 2))
	for range 20000 {
		own := ""
		for range random.IntN(8) {
			own += pieces[random.IntN(len(pieces))]
		}
		date, given := []due.Date{{}, friday}[random.IntN(2)], []string{"", ref}[random.IntN(2)]
		text := Compose(own, date, given, now)
		if got := Read(text + "\n\n" + pushed); got.Ref != given || !date.IsZero() && got.Due != date {
			t.Fatalf("%q was read as %+v", text, got)
		}
		if strings.Count(text, "word") != strings.Count(own, "word") {
			t.Fatalf("%q lost text", text)
		}
	}
}

func TestHoldsTestCommand(t *testing.T) {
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
func BenchmarkSlowInputs(b *testing.B) {
	for _, piece := range []string{"<!--a>", "<!---->", "<p ", "<p>", "](", "](<a>", "&amp", "test command (", "test command 1", "\n", "## a\n", "\ufdfa"} {
		text := "command<" + strings.Repeat(piece, 64<<10/len(piece))
		b.Run(piece, func(b *testing.B) {
			for b.Loop() {
				HoldsTestCommand(text)
				Read(Compose(text, friday, ref, now))
			}
		})
	}
}

func BenchmarkRead(b *testing.B) {
	text := Compose(strings.Repeat("Ask whether they will deliver the gravel before Friday.\n", 70), friday, ref, now)
	for b.Loop() {
		Read(text)
	}
}

func TestADueLineInAPersonsOwnFormGivesItsDayAndStaysInTheText(t *testing.T) {
	for line, want := range map[string]string{
		"Due: 2027-01-08 at 3pm": "2027-01-08", "Due: 2027-01-08, or sooner": "2027-01-08", "Due: 2027-01-081": "", "Due: when it rains": "",
	} {
		if got := Read(line); got.Due.ISO() != want || got.Own != line {
			t.Errorf("%q gives %+v", line, got)
		}
	}
}
