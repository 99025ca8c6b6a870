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
	return answer{len(passages.Found), func(count, width int) Result { return showPassages(passages.Found, count, width) }}, nil
}

func showPassages(found []botarmy.Passage, count, width int) Result {
	var shown struct {
		Results []botarmy.Passage `json:"results"`
	}
	text := fmt.Appendf(nil, "Passages found: %d.", len(found))
	for i, p := range found[:count] {
		if utf8.RuneCountInString(p.Content) == botarmy.PassageLength {
			p.Content += cutMark
		}
		p.Title = cut(p.Title, width)
		p.Content = cut(p.Content, width)
		shown.Results = append(shown.Results, p)
		text = fmt.Appendf(text, "\n\n%d. %s", i+1, strings.TrimSpace(oneLine(p.Title)+"\n"+p.Content))
	}
	result := Result{Text: string(text), Data: shown}
	if count < len(found) {
		result.warnings = []string{fmt.Sprintf("The other %d did not fit: ask a narrower question.", len(found)-count)}
	}
	return result
}
