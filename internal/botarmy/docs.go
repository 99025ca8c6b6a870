package botarmy

import (
	"cmp"
	"context"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/outcome"
)

// PassageLength is where the docs bot cuts a passage, in characters. It leaves no mark.
const PassageLength = 500

// A Passage is a part of a document.
type Passage struct {
	Title   string `json:"title"`
	Content string `json:"content"`
}

// Passages are what a query of the documents found.
type Passages struct {
	Found      []Passage
	Unreadable int  // results that were left out
	Loose      bool // the semantic search failed, and these only hold some letters of the query
}

type docsReply struct {
	Results  []storedPassage `json:"results"`
	Count    int             `json:"count"`
	Fallback *jsontext.Value `json:"fallback"`
}

// A storedPassage is blank if it cannot be read.
type storedPassage Passage

func (p *storedPassage) UnmarshalJSON(result []byte) error {
	var fields struct {
		Heading string `json:"heading"`
		Title   string `json:"title"`
		Path    string `json:"path"`
		Content string `json:"content"`
		Summary string `json:"summary"`
	}
	if json.Unmarshal(result, &fields, lenientText) == nil {
		*p = storedPassage{cmp.Or(fields.Heading, fields.Title, fields.Path), cmp.Or(fields.Content, fields.Summary)}
	}
	return nil
}

// docsTime is how long the first reply may take. Bot Army's own callers allow it 20 seconds.
const docsTime = 30 * time.Second

// AskDocs sends a query of the documents, and waits for the first reply.
func (r *Requester) AskDocs(query string, limit int) (Job, *outcome.Failure) {
	ctx, cancel := context.WithTimeout(context.Background(), docsTime)
	defer cancel()
	first, failed := r.askLeader(ctx, SubjectDocsQuery, question{query, limit})
	if failed != nil {
		return Job{}, failed
	}
	return r.Client.jobIn(SubjectDocsQuery, first), nil
}

// ReadPassages reads at most limit passages from the result of a query's job.
func (c *Client) ReadPassages(result []byte, limit int) (passages Passages, failed *outcome.Failure) {
	failed = read(c, SubjectDocsQuery, result, succeeded|finished, func(r *reply[docsReply]) *outcome.Failure {
		return passages.take(r, limit)
	})
	return passages, failed
}

func (p *Passages) take(r *reply[docsReply], limit int) *outcome.Failure {
	stored := storedPassages(r)
	if stored == nil {
		return noEvidence("a list of results")
	}
	for _, s := range stored[:min(len(stored), limit)] {
		if Blank(s.Title) && Blank(s.Content) {
			p.Unreadable++
		} else {
			p.Found = append(p.Found, Passage(s))
		}
	}
	if p.Found == nil && p.Unreadable > 0 {
		return noEvidence("the text of its results")
	}
	for layer := range r.layers() {
		p.Loose = p.Loose || textOf(layer.Fields.Fallback) != ""
	}
	return nil
}

// storedPassages finds the results: beside "ok", under "data", or as "data".
func storedPassages(r *reply[docsReply]) (stored []storedPassage) {
	if !r.saysOK() {
		return nil
	}
	var data jsontext.Value // of the innermost envelope
	for layer := range r.layers() {
		data = layer.Data.other
		switch found := layer.Fields; {
		case found.Results == nil:
		case len(found.Results) == 0 && found.Count > 0:
			return nil
		default:
			return found.Results
		}
	}
	if err := json.Unmarshal(data, &stored, lenientText); err != nil {
		return nil
	}
	return stored
}
