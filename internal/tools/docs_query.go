package tools

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"aipibridge/internal/access"
	"aipibridge/internal/botarmy"

	"github.com/go-json-experiment/json"
)

var (
	docsQuestion = &param{name: "query", about: "What to look for", required: true}
	docsLimit    = &param{name: "limit", about: "How many passages to return", kind: number, least: 1, most: 50, fallback: 5}
)

var docsQueryTool = Tool{
	Set: access.DocsQuery, Name: "internal_docs_query", Title: "Search the documents",
	Description: "Search Bot Army's internal documents and return the passages that match best.",
	Hints:       Hints{ReadOnly: true, Idempotent: true},
	params:      []*param{docsQuestion, docsLimit},
	run:         queryDocs,
}

type docsRequest struct {
	Query string `json:"query"`
	Limit int    `json:"limit"`
}

type docsReply struct {
	Results []storedPassage `json:"results"`
	Count   int             `json:"count"`
}

type storedPassage struct {
	Heading string `json:"heading"`
	Title   string `json:"title"`
	Path    string `json:"path"`
	Content string `json:"content"`
	Summary string `json:"summary"`
}

type passage struct {
	Title   string `json:"title"`
	Content string `json:"content"`
}

type passages struct {
	Results []passage `json:"results"`
}

func queryDocs(ctx context.Context, c *call) (answer, *failure) {
	request := docsRequest{c.args.of(docsQuestion).text, c.args.of(docsLimit).number}
	r, failed := ask[docsReply](ctx, c, botarmy.SubjectDocsQuery, request)
	if failed != nil {
		return answer{}, failed
	}
	stored := storedPassages(r)
	if stored == nil {
		return answer{}, noEvidence("a list of results")
	}
	found, widest := make([]passage, min(len(stored), request.Limit)), 0
	for i := range found {
		s := stored[i]
		found[i] = passage{cmp.Or(s.Heading, s.Title, s.Path), cmp.Or(s.Content, s.Summary)}
		if blank(found[i].Title) && blank(found[i].Content) {
			return answer{}, noEvidence("the text of its results")
		}
		widest = max(widest, len(found[i].Title), len(found[i].Content))
	}
	return answer{len(found), widest, func(count, width int) Result { return showPassages(found, count, width) }}, nil
}

// storedPassages finds the results: beside "ok", under "data", or as "data".
func storedPassages(r *reply[docsReply]) (stored []storedPassage) {
	if !r.saysOK() {
		return nil
	}
	for layer := range r.layers() {
		switch found := layer.Fields; {
		case found.Results == nil:
		case len(found.Results) == 0 && found.Count > 0:
			return nil
		default:
			return found.Results
		}
	}
	if json.Unmarshal(r.core().Data.other, &stored) != nil {
		return nil
	}
	return stored
}

func showPassages(found []passage, count, width int) Result {
	shown := passages{make([]passage, count)}
	var text strings.Builder
	fmt.Fprintf(&text, "Passages found: %d.", len(found))
	for i := range shown.Results {
		shown.Results[i] = passage{cut(found[i].Title, width), cut(found[i].Content, width)}
		fmt.Fprintf(&text, "\n\n%d. %s\n%s", i+1, oneLine(shown.Results[i].Title), shown.Results[i].Content)
	}
	if count < len(found) {
		fmt.Fprintf(&text, "\n\nThe other %d did not fit: ask a narrower question.", len(found)-count)
	}
	return Result{Text: text.String(), Data: shown}
}
