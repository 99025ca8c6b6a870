package main

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/go-json-experiment/json"

	"aipibridge/internal/receipts"
	"aipibridge/internal/sseauth/callers"
)

type receiptsListCmd struct {
	Folder  journalFolder `embed:""`
	Caller  string        `placeholder:"NAME" help:"Only this caller's writes."`
	Since   string        `placeholder:"AGE" help:"Only writes this recent, such as 7d or 90m, or from a day such as 2027-01-08."`
	Unknown bool          `help:"Only writes whose outcome is still unknown."`
	JSON    bool          `name:"json" help:"Print one JSON object a line."`
}

// listedWrite is a line of the output.
type listedWrite struct {
	Time          time.Time      `json:"time"`
	Caller        string         `json:"caller"`
	Tool          string         `json:"tool"`
	Outcome       receipts.Event `json:"outcome"`
	Reason        string         `json:"reason,omitzero"`
	TaskID        string         `json:"task_id,omitzero"`
	CorrelationID string         `json:"correlation_id"`
	Settled       time.Time      `json:"settled,omitzero"`
}

func (c *receiptsListCmd) Run(context.Context) error {
	since, err := parseSince(c.Since, time.Now())
	if err != nil {
		return err
	}
	writes, unreadable, err := receipts.List(c.Folder.path(), since)
	if err != nil {
		return fmt.Errorf("%w: name the folder that holds the journal", err)
	}
	writes = slices.DeleteFunc(writes, func(w receipts.Write) bool {
		return c.Caller != "" && !strings.EqualFold(w.Caller, c.Caller) || c.Unknown && w.Outcome != receipts.Unknown
	})
	if unreadable > 0 {
		fmt.Fprintf(os.Stderr, "note: left out %d of the journal's lines, which cannot be read\n", unreadable)
	}
	if len(writes) == 0 {
		fmt.Fprintf(os.Stderr, "no such writes in %s\n", c.Folder.path())
		return nil
	}
	out := bufio.NewWriter(os.Stdout)
	if c.JSON {
		return cmp.Or(printWritesAsJSON(out, writes), out.Flush())
	}
	return cmp.Or(printWrites(out, writes), out.Flush())
}

func printWritesAsJSON(out io.Writer, writes []receipts.Write) error {
	for _, w := range writes {
		line, err := json.Marshal(listedWrite{w.Time, w.Caller, w.Tool, w.Outcome, w.Reason, cmp.Or(w.TaskID, w.Completes), w.CorrelationID, w.Settled})
		if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s\n", line)
	}
	return nil
}

func printWrites(out io.Writer, writes []receipts.Write) error {
	table := tabwriter.NewWriter(out, 0, 0, 2, ' ', 0)
	for _, w := range writes {
		ended := string(w.Outcome)
		if w.Reason != "" {
			ended += " (" + w.Reason + ")"
		} else if !w.Settled.IsZero() {
			ended += " (late)"
		}
		fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\tref %s\n", w.Time.Local().Format(time.RFC3339),
			cell(w.Caller), cell(w.Tool), cell(ended), cell(cmp.Or(w.TaskID, w.Completes, "-")), cell(w.CorrelationID))
	}
	return table.Flush()
}

// cell escapes what a terminal would act on. An OAuth caller's name is the issuer's choice.
func cell(text string) string {
	quoted := strconv.Quote(text)
	return quoted[1 : len(quoted)-1]
}

// parseSince returns the zero time for "".
func parseSince(text string, now time.Time) (time.Time, error) {
	text = strings.ToLower(strings.TrimSpace(text))
	if day, err := time.ParseInLocation(time.DateOnly, text, now.Location()); err == nil || text == "" {
		return day, nil
	}
	if age, err := callers.ParseSpan(text); err == nil {
		return now.Add(-age), nil
	}
	return time.Time{}, fmt.Errorf("--since %q is neither an age, such as 7d, 12h or 90m, nor a day, such as 2027-01-08", text)
}
