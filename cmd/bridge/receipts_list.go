package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"

	"aipibridge/internal/ledger/receipts"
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
	writes, err := receipts.List(c.Folder.path(), since)
	if err != nil {
		return fmt.Errorf("%w: name the folder that holds the journal", err)
	}
	out := bufio.NewWriter(os.Stdout)
	listed, unreadable := 0, 0
	for w, err := range writes {
		switch {
		case errors.Is(err, receipts.ErrNotReceipt):
			unreadable++
		case err != nil:
			return errors.Join(err, out.Flush())
		case !w.Time.Before(since) && c.wants(w):
			listed++
			c.print(out, w)
		}
	}
	if unreadable > 0 {
		fmt.Fprintf(os.Stderr, "note: left out %d of the journal's lines, which cannot be read\n", unreadable)
	}
	if listed == 0 {
		fmt.Fprintf(os.Stderr, "no such writes in %s\n", c.Folder.path())
	}
	return out.Flush()
}

func (c *receiptsListCmd) wants(w receipts.Write) bool {
	if c.Unknown && w.Outcome != receipts.Unknown {
		return false
	}
	return c.Caller == "" || strings.EqualFold(w.Caller, c.Caller)
}

// print leaves errors to out's Flush. Its columns have fixed widths, so that no line waits for a later one.
func (c *receiptsListCmd) print(out *bufio.Writer, w receipts.Write) {
	task := cmp.Or(w.TaskID, w.Completes)
	if c.JSON {
		line, _ := json.Marshal(listedWrite{w.Time, w.Caller, w.Tool, w.Outcome, w.Reason, task, w.CorrelationID, w.Settled}) // it was read from JSON
		fmt.Fprintf(out, "%s\n", line)
		return
	}
	ended := string(w.Outcome)
	if w.Reason != "" {
		ended += " (" + w.Reason + ")"
	} else if !w.Settled.IsZero() {
		ended += " (late)"
	}
	fmt.Fprintf(out, "%s  %-10s  %-17s  %-11s  %-36s  ref %s\n", w.Time.Local().Format(time.RFC3339),
		cell(w.Caller), cell(w.Tool), cell(ended), cell(cmp.Or(task, "-")), cell(w.CorrelationID))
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
