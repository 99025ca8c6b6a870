package botarmy

import (
	"context"
	"strings"
	"time"
	"unicode"

	"aipibridge/internal/natsclient"
	"aipibridge/internal/outcome"
)

const longestJobID = 256

type chatReply struct {
	JobID    string `json:"job_id"`
	Response string `json:"response"`
}

// Chat sends a question once, and listens until ctx ends, also across a reconnect. Each
// time that patience runs out, it gives up if a later question has been answered.
// Current deployments reply with a job to poll, and older ones with the answer.
func (r *Requester) Chat(ctx context.Context, question string, patience time.Duration) (jobID, answer string, failed *outcome.Failure) {
	q, failed := r.send(ctx, natsclient.Request{Subject: SubjectChat, SurvivesReconnect: true}, struct {
		Query string `json:"query"`
	}{question})
	if failed != nil {
		return "", "", failed
	}
	body, failed := q.waitUntilLost(ctx, patience)
	if failed != nil {
		return "", "", failed
	}
	failed = read(r.Client, SubjectChat, body, succeeded|finished|working, func(r *reply[chatReply]) *outcome.Failure {
		if jobID, answer = jobOrAnswer(r); jobID == "" && answer == "" {
			return noEvidence("an answer or a job")
		}
		return nil
	})
	return jobID, answer, failed
}

func (q request) waitUntilLost(ctx context.Context, patience time.Duration) ([]byte, *outcome.Failure) {
	for {
		turn, cancel := context.WithTimeout(ctx, patience)
		body, failed := q.wait(turn)
		if cancel(); failed != errNoReply {
			return body, failed
		}
		if ctx.Err() != nil || q.client.backlog.overtaken(q.slot) {
			q.leave()
			return nil, failed
		}
	}
}

func jobOrAnswer(r *reply[chatReply]) (jobID, answer string) {
	answer = answerIn(contents[chatReply]{object: r})
	for layer := range r.layers() {
		id, state := layer.Fields.JobID, statusOf(layer.Status)
		switch {
		case len(id) > longestJobID:
			return "", ""
		case !Blank(id) && (state == working || answer == ""):
			return id, ""
		case state == working:
			return "", "" // a text would be an acknowledgement, not the answer
		}
	}
	return "", answer
}

// answerIn finds the innermost answer: a "response", or a bare text.
func answerIn(c contents[chatReply]) (answer string) {
	for c.object != nil {
		if !Blank(c.object.Fields.Response) {
			answer = c.object.Fields.Response
		}
		c = c.object.Data
	}
	if bare := textOf(&c.other); !Blank(bare) {
		return bare
	}
	return answer
}

// Blank reports whether a text shows nothing.
func Blank(text string) bool {
	return !strings.ContainsFunc(text, func(r rune) bool { return unicode.IsGraphic(r) && !unicode.IsSpace(r) })
}

type jobReply struct {
	Result contents[chatReply] `json:"result"`
}

// Poll asks after a job once. Its failure is StillWorking for an unfinished job, and
// over says that the job will never give an answer.
func (r *Requester) Poll(ctx context.Context, jobID string) (answer string, failed *outcome.Failure, over bool) {
	body, failed := r.fetch(ctx, SubjectJobStatus, struct {
		JobID string `json:"job_id"`
	}{jobID})
	if failed != nil {
		return "", failed, false
	}
	answer, failed, over = readJob(body)
	r.Client.observe(SubjectJobStatus, failed)
	return answer, failed, over
}

func readJob(body []byte) (answer string, failed *outcome.Failure, over bool) {
	r, failed := decode[jobReply](body, SubjectJobStatus, anyStatus)
	if r == nil {
		return "", failed, false
	}
	jobFailed := &outcome.Failure{Outcome: outcome.Rejected, Detail: "Bot Army's chat job failed", Advice: "Ask again, or in other words."}
	switch state, result := statusOf(r.Status), r.Fields.Result; {
	case state == refused, result.object.check(SubjectJobStatus, succeeded|finished) != nil:
		return "", jobFailed, true // the error is the job's own: a timeout in it does not mean "poll again"
	case failed != nil && failed.Outcome != outcome.Rejected:
		return "", failed, false
	case failed != nil && r.OK != nil && !*r.OK:
		return "", &outcome.Failure{Outcome: outcome.NotFound, Detail: "Bot Army no longer knows the chat job", Advice: "Ask again."}, true
	case failed != nil:
		return "", jobFailed, true
	case r.saysOK() && state == finished:
		if answer = answerIn(result); answer == "" {
			return "", noEvidence("an answer"), true
		}
		return answer, nil, false
	case state == working, r.saysOK() && r.Status != "":
		return "", StillWorking(), false
	}
	return "", noEvidence("the job's status"), false
}

// StillWorking is the failure of a question whose answer is not ready.
func StillWorking() *outcome.Failure {
	return outcome.Fail(outcome.StillWorking, "Bot Army has not finished its answer")
}
