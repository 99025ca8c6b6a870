package tools

import (
	"slices"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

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

// Bot Army's error text can echo host names, ids and the request. Only these words
// are passed on, and a term counts only at the very start of the text.
var (
	knownCodes = []string{
		"validation_error", "decode_error", "create_failed", "complete_failed", "list_failed", "search_failed", "upstream_error",
	}
	knownTerms = []struct {
		term, reason string
		certain      bool
		onlyUnder    string // from a later step, the same term could follow the write
	}{
		{":no_responders", unavailable, true, "upstream_error"},
		{":not_connected", unavailable, true, "upstream_error"},
		{":circuit_open", unavailable, true, "upstream_error"},
		{":kill_switch_engaged", unavailable, true, "upstream_error"},
		{":not_leader", unavailable, true, ""},
		{":not_found", notFound, true, ""},
		{":validation_error", rejected, true, ""},
		{":timeout", timeout, false, ""},
		{":database_unavailable", rejected, false, ""},
	}
)

// refusal returns nil when nothing in the verdict says no.
func (v *verdict) refusal() *failure {
	code := optionalText(v.Code)
	knownCode := slices.Contains(knownCodes, code)
	failedStatus := v.Status == "failed" || v.Status == "error"
	saysNo := v.OK != nil && !*v.OK || v.Success != nil && !*v.Success || failedStatus
	holdsError := knownCode || v.Error != nil || v.Errors != nil && string(*v.Errors) != "[]"
	switch {
	case !saysNo && !holdsError:
		return nil
	case v.saysOK() && !failedStatus:
		return fail(badReply, "Bot Army's reply says both yes and no")
	}

	failed := fail(rejected, "Bot Army answered with an error")
	if knownCode {
		failed.detail = "Bot Army answered " + code
		failed.certain = code == "validation_error" || code == "decode_error"
	}
	term := leadingTerm(optionalText(v.Error))
	for _, known := range knownTerms {
		if term == known.term && (known.onlyUnder == "" || known.onlyUnder == code) {
			failed.reason, failed.certain = known.reason, known.certain
			failed.detail += " (" + term + ")"
		}
	}
	if failed.reason == rejected && !failed.certain {
		failed.advice = "Try again later, and tell the operator if it goes on."
	}
	return failed
}

// leadingTerm returns the atom of a printed Elixir term: ":atom" or "{:atom, ...}".
func leadingTerm(printed string) string {
	if tuple, isTuple := strings.CutPrefix(printed, "{"); isTuple {
		atom, _, _ := strings.Cut(tuple, ",")
		return strings.TrimSuffix(atom, "}")
	}
	return printed
}

func optionalText(raw *jsontext.Value) string {
	if raw == nil {
		return ""
	}
	text, _ := textOf(*raw)
	return text
}
