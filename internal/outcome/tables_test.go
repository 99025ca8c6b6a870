package outcome

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
)

func TestEveryOutcomeHasItsRow(t *testing.T) {
	for _, o := range Outcomes() {
		if o == OK {
			if o.Fault() || o.Advice()+o.Remedy() != "" {
				t.Error("a success is treated as a failure")
			}
			continue
		}
		wantSentence(t, fmt.Sprintf("the remedy of outcome %q", o), o.Remedy())
		if o != Cancelled { // nobody is left to advise
			wantSentence(t, fmt.Sprintf("the advice of outcome %q", o), o.Advice())
		}
	}
}

func TestEveryReasonHasItsRow(t *testing.T) {
	for _, r := range Reasons() {
		wantSentence(t, fmt.Sprintf("the remedy of reason %q", r), r.Remedy())
		if r == TooManyConnections || r == BadConnection { // they get no response
			continue
		}
		wantSentence(t, fmt.Sprintf("the advice of reason %q", r), r.Advice())
		if r.Status() < http.StatusBadRequest || http.StatusText(r.Status()) == "" {
			t.Errorf("reason %q has the status %d", r, r.Status())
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
