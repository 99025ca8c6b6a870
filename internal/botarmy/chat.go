package botarmy

import (
	"context"
	"strings"
	"unicode"

	"aipibridge/internal/natsclient"
	"aipibridge/internal/outcome"
)

// A question is the request of a chat, or of a query of the documents.
type question struct {
	Query string `json:"query"`
	Limit int    `json:"limit,omitzero"`
}

// AskChat sends a question once. It listens for the first reply for as long as a job
// can last, also across a reconnect, since older deployments reply only with the answer.
func (r *Requester) AskChat(query string) (Job, *outcome.Failure) {
	ctx, cancel := context.WithTimeout(context.Background(), JobLifetime)
	defer cancel()
	first, failed := r.roundTrip(ctx, natsclient.Request{Subject: SubjectChat, SurvivesReconnect: true}, question{Query: query})
	if failed != nil {
		return Job{}, failed
	}
	return r.Client.jobIn(SubjectChat, first), nil
}

type chatReply struct {
	Response string `json:"response"`
}

// ReadAnswer reads the result of a chat's job.
func (c *Client) ReadAnswer(result []byte) (answer string, failed *outcome.Failure) {
	failed = read(c, SubjectChat, result, succeeded|finished, func(r *reply[chatReply]) *outcome.Failure {
		// The innermost text counts: a "response", or a bare one as "data".
		for layer := range r.layers() {
			for _, text := range []string{layer.Fields.Response, textOf(&layer.Data.other)} {
				if !Blank(text) {
					answer = text
				}
			}
		}
		if answer == "" {
			return noEvidence("an answer or a job")
		}
		return nil
	})
	return answer, failed
}

// Blank reports whether a text shows nothing.
func Blank(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsGraphic(r) && !unicode.IsSpace(r) })
}
