package tools

import (
	"context"
	"fmt"
	"strings"
	"unicode/utf8"

	"aipibridge/internal/access"
	"aipibridge/internal/botarmy"
	"aipibridge/internal/outcome"
)

var (
	docsQuestion = &param{name: "query", about: "What to look for", required: true}
	docsLimit    = &param{name: "limit", about: "How many passages to return", kind: number, most: 50, fallback: 5}
)

var docsQueryTool = Tool{
	Set: access.DocsQuery, Name: "internal_docs_query", Title: "Search the documents",
	Description: "Search Bot Army's internal documents and return the passages that match best. It does not search tasks.",
	Hints:       Hints{ReadOnly: true, Idempotent: true},
	params:      []*param{docsQuestion, docsLimit},
	run:         queryDocs,
}

func queryDocs(ctx context.Context, c *call) (answer, *outcome.Failure) {
	question := c.text(docsQuestion)
	limit := c.number(docsLimit)
	send := func(army *botarmy.Requester) (botarmy.Job, *outcome.Failure) { return army.AskDocs(question, limit) }
	var passages botarmy.Passages
	failed := c.followJob(ctx, fmt.Sprint(limit, " ", question), send, func(result []byte) (failed *outcome.Failure) {
		passages, failed = c.box.army.ReadPassages(result, limit)
		return failed
	})
	if failed != nil {
		return answer{}, failed
	}
	if passages.Loose {
		c.warn("Bot Army's search by meaning failed, so it used loose keyword matches: passages may be unrelated or missing.")
	}
	if passages.Unreadable > 0 {
		c.warn("%s could not be read.", counted(passages.Unreadable, "passage"))
	}
	for i, p := range passages.Found {
		if utf8.RuneCountInString(p.Content) == botarmy.PassageLength {
			passages.Found[i].Content += cutMark
		}
	}
	return answer{len(passages.Found), func(count, width int) Result { return showPassages(passages.Found, count, width) }}, nil
}

func showPassages(found []botarmy.Passage, count, width int) Result {
	shown := make([]botarmy.Passage, count)
	var text strings.Builder
	fmt.Fprintf(&text, "Passages found: %d.", len(found))
	for i := range shown {
		shown[i] = botarmy.Passage{Title: cut(found[i].Title, width), Content: cut(found[i].Content, width)}
		fmt.Fprintf(&text, "\n\n%d. %s", i+1, strings.TrimSpace(oneLine(shown[i].Title)+"\n"+shown[i].Content))
	}
	result := Result{Text: text.String(), Data: struct {
		Results []botarmy.Passage `json:"results"`
	}{shown}}
	if count < len(found) {
		result.warnings = []string{fmt.Sprintf("The other %d did not fit: ask a narrower question.", len(found)-count)}
	}
	return result
}
