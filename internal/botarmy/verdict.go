package botarmy

import (
	"regexp"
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

// errorCodes are the codes that Bot Army is known to use. No other is logged, as it could be any text.
var errorCodes = []string{
	"validation_error", "decode_error", "create_failed", "complete_failed", "list_failed", "search_failed", "upstream_error",
}

// check returns nil when nothing in the verdict says no, and its status is accepted.
func (v *verdict) check(subject string, accepted status) *outcome.Failure {
	code, state := textOf(v.Code), statusOf(v.Status)
	if !slices.Contains(errorCodes, code) {
		code = ""
	}
	listsErrors := v.Errors != nil && string(*v.Errors) != "[]"
	saysNo := isFalse(v.OK) || isFalse(v.Success) || code != "" || v.Error != nil || listsErrors
	switch {
	case state != refused && !saysNo:
		if state&accepted == 0 {
			return outcome.Fail(outcome.BadReply, "Bot Army's reply has a status that does not mean success")
		}
		return nil
	case state != refused && v.saysOK():
		return outcome.Fail(outcome.BadReply, "Bot Army's reply says both yes and no")
	}
	failed := v.refusal(subject, code)
	failed.Code = code
	return failed
}

func isFalse(value *bool) bool { return value != nil && !*value }

// notPassedOn holds the terms with which the responder says that it never asked the
// bot behind it. Under another code than upstream_error, the same term could follow a write.
var notPassedOn = map[string]string{
	":no_responders":       "Bot Army's responder is up, but the bot behind it is not running",
	":not_connected":       "Bot Army's responder is not connected to the bot behind it",
	":kill_switch_engaged": "Bot Army's kill switch is on",
	":circuit_open":        "Bot Army's circuit breaker is open",
}

// refusal puts an error in the bridge's own words, since Bot Army's can echo host names,
// ids and the request. It is certain only where Bot Army is known to refuse before it acts.
func (v *verdict) refusal(subject, code string) *outcome.Failure {
	const tryLater = "Try again later, and tell the operator if it goes on."
	// An error is often a printed Elixir term: ":atom" or "{:atom, rest}".
	term, rest, _ := strings.Cut(strings.Trim(textOf(v.Error), "{}"), ", ")
	switch {
	case code == "upstream_error" && notPassedOn[term] != "":
		failed := &outcome.Failure{Outcome: outcome.Unavailable, Detail: notPassedOn[term], Certain: true}
		millisLeft, err := strconv.ParseUint(rest, 10, 22) // about an hour at most
		if term == ":circuit_open" && err == nil {
			wait := time.Duration(max(millisLeft+999, 1000)/1000) * time.Second
			failed.Detail += " for another " + wait.String()
			failed.Advice = "Nothing happened. Try again in " + wait.String() + "."
		}
		return failed
	case term == ":timeout":
		return outcome.Fail(outcome.Timeout, "Bot Army's responder got no answer from the bot behind it")
	case term == notLeader:
		return outcome.Fail(outcome.Unavailable, "only a standby in Bot Army answered")
	case term == ":database_unavailable":
		return &outcome.Failure{Outcome: outcome.Unavailable, Detail: "Bot Army's database is unavailable", Advice: tryLater}
	case term == ":not_found" && subject == SubjectTaskComplete:
		// An older standby says this of a task that the leader goes on to complete.
		return outcome.Fail(outcome.NotFound, "Bot Army says that it has no such task, which a standby says of every task")
	case term == ":validation_error", code == "validation_error":
		return &outcome.Failure{Outcome: outcome.Rejected, Detail: "Bot Army found the request invalid", Certain: true}
	}
	return &outcome.Failure{Outcome: outcome.Rejected, Detail: "Bot Army answered with an error", Advice: tryLater}
}

// notLeader proves nothing: the leader has the same request, and usually acts on it.
const notLeader = ":not_leader"

// Inside a JSON string the quotes would be escaped, so no task's text can match.
var standbyRefusal = regexp.MustCompile(`"error":\s*"\{?` + notLeader + `\b`)

// fromStandby reports whether a reply is a standby's refusal.
func fromStandby(body []byte) bool {
	const longestRefusal = 1024
	return len(body) <= longestRefusal && standbyRefusal.Match(body)
}

// textOf returns a JSON string's text, and "" for any other value.
func textOf(raw *jsontext.Value) (text string) {
	if raw != nil {
		_ = json.Unmarshal(*raw, &text, lenientText)
	}
	return text
}
