package outcome

import (
	"fmt"
	"iter"
	"net/http"
	"regexp"
	"strings"
	"testing"
)

func TestEveryOutcomeHasItsRow(t *testing.T) {
	for o := range Outcomes() {
		if o == OK {
			if o.Fault() || o.Advice()+o.Remedy() != "" {
				t.Error("a success is treated as a failure")
			}
			continue
		}
		wantSentence(t, fmt.Sprintf("the remedy of outcome %d %q", o, o), o.Remedy())
		if o != Cancelled { // nobody is left to advise
			wantSentence(t, fmt.Sprintf("the advice of outcome %d %q", o, o), o.Advice())
		}
	}
}

func TestEveryReasonHasItsRow(t *testing.T) {
	for r := range Reasons() {
		wantSentence(t, fmt.Sprintf("the remedy of reason %d %q", r, r), r.Remedy())
		if r == TooManyConnections || r == BadConnection { // they get no response
			continue
		}
		wantSentence(t, fmt.Sprintf("the advice of reason %d %q", r, r), r.Advice())
		if r.Status() < http.StatusBadRequest || http.StatusText(r.Status()) == "" {
			t.Errorf("reason %d %q has the status %d", r, r, r.Status())
		}
	}
}

// The page sets what stands between backticks as code, and the manual puts remedies in a table.
func wantSentence(t *testing.T, what, text string) {
	t.Helper()
	if !strings.HasSuffix(text, ".") || strings.Count(text, "`")%2 != 0 || strings.ContainsAny(text, "|\n") {
		t.Errorf("%s is %q", what, text)
	}
}

func TestWordsAreUniqueAndReadBack(t *testing.T) {
	checkWords(t, Outcomes())
	checkWords(t, Reasons())
}

func checkWords[E interface {
	entry
	MarshalText() ([]byte, error)
}, P interface {
	*E
	UnmarshalText([]byte) error
}](t *testing.T, all iter.Seq[E]) {
	t.Helper()
	var read E
	for e := range all {
		word, _ := e.MarshalText()
		if !regexp.MustCompile(`^[a-z]+(_[a-z]+)*$`).Match(word) {
			t.Errorf("%T %d has the word %q", e, e, word)
		}
		if err := P(&read).UnmarshalText(word); err != nil || read != e {
			t.Errorf("%q of %T %d reads back as %d, %v", word, e, e, read, err)
		}
	}
	for _, word := range []string{"", "OK", "no_such_word"} {
		if P(&read).UnmarshalText([]byte(word)) == nil {
			t.Errorf("%q was read as %T %d", word, read, read)
		}
	}
}

func TestAnUnsetOutcomeIsAFault(t *testing.T) {
	var unset Outcome
	if !unset.Fault() {
		t.Errorf("it is %q", unset)
	}
}

func TestARefusalsOwnMessageReplacesTheAdvice(t *testing.T) {
	refusal := Refusal{Reason: NoRoute}
	if refusal.Advice() != NoRoute.Advice() {
		t.Errorf("got %q", refusal.Advice())
	}
	refusal.Message = "Try /mcp."
	if refusal.Advice() != refusal.Message {
		t.Errorf("got %q", refusal.Advice())
	}
}

// A question can end in these ways after it was sent, and what Bot Army does with one is not known.
func TestNoRemedyVouchesForWhatAQuestionDid(t *testing.T) {
	for _, o := range []Outcome{NotFound, Rejected, Timeout, BadReply, Cancelled} {
		if !strings.Contains(o.Remedy(), "unless by a chat question") {
			t.Errorf("%s: %s", o, o.Remedy())
		}
	}
}
