package main

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"
	"time"
	"unicode"

	"github.com/go-json-experiment/json"

	"aipibridge/internal/config"
	"aipibridge/internal/ledger/receipts"
	"aipibridge/internal/sseauth/callers"
)

type receiptsListCmd struct {
	Folder  journalFolder `embed:""`
	Caller  string        `placeholder:"NAME" help:"Only this caller's writes."`
	Since   string        `placeholder:"WHEN" help:"Only writes since today, yesterday or a day such as 2027-01-08 began, or as recent as 7d or 90m."`
	Unknown bool          `help:"Only writes whose outcome is still unknown."`
	JSON    bool          `name:"json" help:"Print one JSON object a line, with whole ids."`
	config.Token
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
	Title         string         `json:"title,omitzero"`
}

const (
	// titledWrites is how many of the newest writes wait in memory for their titles.
	titledWrites = 500
	// The columns have fixed widths, so that no line waits for a later one.
	receiptColumns = "%-24s  %-14s  %-17s  %-22s  %-8.8s  %-8.8s  %s\n"
)

func (c *receiptsListCmd) Run(ctx context.Context, file *config.File) error {
	since, err := parseSince(c.Since)
	if err != nil {
		return err
	}
	writes, err := receipts.List(c.Folder.path(), since)
	if err != nil {
		return fmt.Errorf("%w: name the folder that holds the journal", err)
	}
	out := bufio.NewWriter(os.Stdout) // it keeps a write's error for Flush
	if !c.JSON {
		fmt.Fprintf(out, receiptColumns, "TIME", "CALLER", "TOOL", "OUTCOME", "REF", "TASK", "TITLE")
	}
	var newest []listedWrite
	var unreadable int
	var readErr error
	for w, err := range writes {
		switch {
		case errors.Is(err, receipts.ErrNotReceipt):
			unreadable++
		case err != nil:
			readErr = cmp.Or(readErr, err)
		case !w.Time.Before(since) && c.wants(w):
			newest = append(newest, listedWrite{w.Time, w.Caller, w.Tool, w.Outcome, w.Reason, cmp.Or(w.TaskID, w.Completes), w.CorrelationID, w.Settled, ""})
		}
		if len(newest) > titledWrites {
			c.print(out, newest[0])
			newest = newest[1:]
		}
	}
	titles, titlesErr := lookUpTitles(ctx, c.Token, file, newest)
	for _, w := range newest {
		w.Title = titles[w.TaskID]
		c.print(out, w)
	}
	err = errors.Join(readErr, out.Flush())

	if unreadable > 0 {
		note("note: left out %d of the journal's lines, which cannot be read", unreadable)
	}
	if titlesErr != nil {
		note("note: titles are missing, since they come from the running bridge: %v", titlesErr)
	}
	if newest == nil && err == nil {
		note("no such writes in %s", c.Folder.path())
	}
	return err
}

func (c *receiptsListCmd) wants(w receipts.Write) bool {
	if c.Unknown && w.Outcome != receipts.Unknown {
		return false
	}
	return c.Caller == "" || strings.EqualFold(w.Caller, c.Caller)
}

func (c *receiptsListCmd) print(out *bufio.Writer, w listedWrite) {
	if c.JSON {
		line, _ := json.Marshal(w) // it was read from JSON
		fmt.Fprintf(out, "%s\n", line)
		return
	}
	ended := string(w.Outcome)
	if w.Reason != "" {
		ended += " (" + w.Reason + ")"
	} else if !w.Settled.IsZero() {
		ended += " (late)"
	}
	fmt.Fprintf(out, receiptColumns, w.Time.Local().Format("2006-01-02 15:04:05 MST"),
		cell(w.Caller), cell(w.Tool), cell(ended), cell(w.CorrelationID), cell(w.TaskID), cell(w.Title))
}

// cell blanks what a terminal would act on, since a title is a stranger's text.
func cell(text string) string {
	return strings.Map(func(r rune) rune {
		if unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			return ' '
		}
		return r
	}, cmp.Or(text, "-"))
}

// parseSince returns the zero time for "".
func parseSince(typed string) (time.Time, error) {
	now := time.Now()
	text := strings.ToLower(strings.TrimSpace(typed))
	switch text {
	case "today":
		text = now.Format(time.DateOnly)
	case "yesterday":
		text = now.AddDate(0, 0, -1).Format(time.DateOnly)
	}
	if day, err := time.ParseInLocation(time.DateOnly, text, time.Local); err == nil || text == "" {
		return day, nil
	}
	if age, err := callers.ParseSpan(text); err == nil {
		return now.Add(-age), nil
	}
	return now, fmt.Errorf("--since %q is not today, yesterday, a day such as 2027-01-08, or an age such as 7d, 12h or 90m", typed)
}
