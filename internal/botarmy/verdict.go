package botarmy

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"aipibridge/internal/outcome"
)

// A status is what the word in a reply's or a task's "status" means. Statuses
// combine with |, to say which a request accepts.
type status uint8

const (
	succeeded status = 1 << iota // or no word at all
	open                         // a task that is yet to be done
	finished                     // a task or a job
	removed                      // a task
	working                      // a job
	refused
	unfamiliar

	anyStatus = 1<<iota - 1
)

// statusOf is the allowlist of words, for every subject.
func statusOf(word string) status {
	switch word {
	case "", "ok", "success":
		return succeeded
	case "created", "active", "inbox", "next_action", "waiting_for", "someday_maybe", "reference", "claimed":
		return open
	case "done", "completed":
		return finished
	case "archived", "deleted":
		return removed
	case "accepted", "queued", "pending", "processing":
		return working
	case "failed", "error", "rejected":
		return refused
	}
	return unfamiliar
}

// A verdict is the part of an envelope that says yes or no.
type verdict struct {
	OK      *bool           `json:"ok"`
	Success *bool           `json:"success"`
	Status  string          `json:"status"`
	Code    *jsontext.Value `json:"code"`
	Error   *jsontext.Value `json:"error"`
	Errors  *jsontext.Value `json:"errors"`
}

func (v *verdict) saysOK() bool { return v.OK != nil && *v.OK }

var errorCodes = []string{
	"validation_error", "decode_error", "create_failed", "complete_failed", "list_failed", "search_failed", "upstream_error",
}

// check returns nil when nothing in the verdict says no, and its status is accepted.
func (v *verdict) check(subject string, accepted status) *outcome.Failure {
	code, state := textOf(v.Code), statusOf(v.Status)
	saysNo := v.OK != nil && !*v.OK || v.Success != nil && !*v.Success || state == refused
	holdsError := slices.Contains(errorCodes, code) || v.Error != nil || v.Errors != nil && string(*v.Errors) != "[]"
	switch {
	case !saysNo && !holdsError && state&accepted != 0:
		return nil
	case !saysNo && !holdsError:
		return outcome.Fail(outcome.BadReply, "Bot Army's reply has a status that does not mean success")
	case v.saysOK() && state != refused:
		return outcome.Fail(outcome.BadReply, "Bot Army's reply says both yes and no")
	}
	return v.refusal(subject, code)
}

// refusal puts an error in the bridge's own words, since Bot Army's can echo host
// names, ids and the request. It is certain only where Bot Army is known to refuse
// before it acts: from a later step, the same term could follow a write.
func (v *verdict) refusal(subject, code string) *outcome.Failure {
	certain := func(o outcome.Outcome, detail string) *outcome.Failure {
		return &outcome.Failure{Outcome: o, Detail: detail, Certain: true}
	}
	term, _ := v.term()
	notPassedOn := code == "upstream_error"
	switch {
	case notPassedOn && term == ":no_responders":
		return certain(outcome.Unavailable, outcome.BotDown)
	case notPassedOn && term == ":not_connected":
		return certain(outcome.Unavailable, "Bot Army's responder is not connected to the bot behind it")
	case notPassedOn && term == ":kill_switch_engaged":
		return certain(outcome.Unavailable, "Bot Army's kill switch is on")
	case notPassedOn && term == ":circuit_open":
		wait := (v.breakerTime() + time.Second - 1).Truncate(time.Second)
		failed := certain(outcome.Unavailable, fmt.Sprintf("Bot Army's circuit breaker is open for another %v", wait))
		failed.Advice = fmt.Sprintf("Nothing happened. Try again in %v.", wait)
		return failed
	case term == ":timeout":
		return outcome.Fail(outcome.Timeout, "Bot Army's responder got no answer from the bot behind it")
	case term == notLeader:
		return outcome.Fail(outcome.Unavailable, "only a standby in Bot Army answered")
	case term == ":database_unavailable":
		return &outcome.Failure{Outcome: outcome.Unavailable, Detail: "Bot Army's database is unavailable", Advice: tryLater}
	case term == ":not_found" && subject == SubjectTaskComplete:
		// An older standby says this of a task that the leader goes on to complete.
		return outcome.Fail(outcome.NotFound, "Bot Army said that it does not know this task, as a standby does too")
	case term == ":validation_error", code == "validation_error":
		return certain(outcome.Rejected, "Bot Army found the request invalid")
	}
	return &outcome.Failure{Outcome: outcome.Rejected, Detail: "Bot Army answered with an error", Advice: tryLater}
}

const tryLater = "Try again later, and tell the operator if it goes on."

// term splits a printed Elixir term, ":atom" or "{:atom, rest}".
func (v *verdict) term() (atom, rest string) {
	printed := textOf(v.Error)
	if tuple, isTuple := strings.CutPrefix(printed, "{"); isTuple {
		atom, rest, _ = strings.Cut(strings.TrimSuffix(tuple, "}"), ",")
		return atom, strings.TrimSpace(rest)
	}
	return printed, ""
}

// usualBreakerTime is how long a responder's circuit breaker stays open.
const usualBreakerTime = 30 * time.Second

// breakerTime is how much longer the circuit breaker is open, or 0.
func (v *verdict) breakerTime() time.Duration {
	atom, rest := v.term()
	if atom != ":circuit_open" {
		return 0
	}
	millis, err := strconv.ParseUint(rest, 10, 22) // about an hour at most
	if err != nil {
		return usualBreakerTime
	}
	return time.Duration(max(millis, 1)) * time.Millisecond
}

// notLeader proves nothing: the leader has the same request, and usually acts on it.
const notLeader = ":not_leader"

// fromStandby reports whether a reply is a standby's refusal.
func fromStandby(body []byte) bool {
	const longestRefusal = 1024
	if len(body) > longestRefusal || !bytes.Contains(body, []byte(notLeader)) {
		return false
	}
	r, _ := decode[struct{}](body, "", anyStatus)
	for layer := range r.layers() {
		if atom, _ := layer.term(); atom == notLeader {
			return true
		}
	}
	return false
}

// textOf returns a JSON string's text, and "" for any other value.
func textOf(raw *jsontext.Value) (text string) {
	if raw != nil {
		_ = json.Unmarshal(*raw, &text, lenientText)
	}
	return text
}
