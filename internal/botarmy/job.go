package botarmy

import (
	"bytes"
	"context"
	"fmt"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/natsclient"
	"aipibridge/internal/outcome"
)

const (
	// JobLifetime is when Bot Army abandons a job.
	JobLifetime = 15 * time.Minute

	// Quick results are fetched quickly, and slow ones as rarely as Bot Army's own callers do.
	firstPoll = 100 * time.Millisecond
	lastPoll  = time.Second

	longestJobID = 256
)

// A Job is Bot Army's first reply to a read: the id of a job to poll, or else the result itself.
type Job struct {
	id     string
	result []byte
}

type jobFields struct {
	ID string `json:"job_id"`
}

func (c *Client) jobIn(subject string, first []byte) Job {
	if !bytes.Contains(first, []byte("job_id")) { // spares most replies a second decoding
		return Job{result: first}
	}
	r, failed := decode[jobFields](first, subject, succeeded|finished|working)
	for layer := range r.layers() {
		id := layer.Fields.ID
		if failed == nil && statusOf(layer.Status) == working && !Blank(id) && len(id) <= longestJobID {
			c.monitor.BotArmyState(subject, "")
			return Job{id: id}
		}
	}
	return Job{result: first}
}

// Await polls a job until it ends or ctx does, and calls progress after each poll that
// did not end it. The result is unread, and has the form of a direct reply.
func (r *Requester) Await(ctx context.Context, job Job, progress func()) ([]byte, *outcome.Failure) {
	if job.id == "" {
		return job.result, nil
	}
	latest := StillWorking() // what the caller is told if time runs out now
	for pause := firstPoll; natsclient.Sleep(ctx, pause); pause = min(pause+pause/4, lastPoll) {
		result, failed := r.poll(ctx, job)
		if failed == nil {
			return result, nil
		}
		switch failed.Outcome {
		case outcome.Rejected, outcome.NotFound, outcome.BadReply:
			return nil, failed
		case outcome.StillWorking:
			latest = failed
		default:
			cutShort := ctx.Err() != nil && pause > firstPoll
			if !cutShort { // not "unavailable": the request itself did reach Bot Army
				latest = outcome.Fail(outcome.Timeout, "the answer could not be fetched: "+failed.Detail)
			}
		}
		progress()
	}
	return nil, latest
}

func (r *Requester) poll(ctx context.Context, job Job) ([]byte, *outcome.Failure) {
	body, failed := r.askLeader(ctx, SubjectJobStatus, jobFields{job.id})
	if failed != nil {
		return nil, failed
	}
	result, failed := readJobStatus(body)
	r.Client.observe(SubjectJobStatus, failed)
	return result, failed
}

type jobStatus struct {
	Result jsontext.Value `json:"result"`
}

var errJobFailed = &outcome.Failure{Outcome: outcome.Rejected, Detail: "Bot Army's job failed", Advice: "Ask again, or in other words."}

func readJobStatus(body []byte) ([]byte, *outcome.Failure) {
	r, failed := decode[jobStatus](body, SubjectJobStatus, anyStatus)
	if r == nil {
		return nil, failed
	}
	state := statusOf(r.Status)
	switch {
	case state == refused:
		return nil, errJobFailed // the error is the job's own: a timeout in it does not mean "poll again"
	case failed != nil && failed.Outcome == outcome.Rejected:
		return nil, &outcome.Failure{Outcome: outcome.NotFound, Detail: "Bot Army no longer knows the job", Advice: "Ask again."}
	case failed != nil:
		return nil, failed
	case r.saysOK() && state == finished:
		result := fmt.Appendf(nil, `{"ok":true,"data":%s}`, r.Fields.Result)
		if wrapped, failed := decode[struct{}](result, SubjectJobStatus, succeeded|finished); wrapped != nil && failed != nil {
			return nil, errJobFailed
		}
		return result, nil
	case state == working, r.saysOK() && r.Status != "":
		return nil, StillWorking()
	}
	return nil, noEvidence("the job's status")
}

// StillWorking is the failure of a question whose answer is not ready.
func StillWorking() *outcome.Failure {
	return outcome.Fail(outcome.StillWorking, "Bot Army has not finished its answer")
}
