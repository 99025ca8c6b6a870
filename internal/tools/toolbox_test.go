package tools

import (
	"strings"
	"testing"
	"time"

	"aipibridge/internal/access"
)

// No input makes the built bridge panic, so this toolbox is given no Bot Army to call.
func TestAPanicFailsOnlyItsCall(t *testing.T) {
	t.Parallel()
	reported := 0
	box := New(nil, nil, func(string, any) { reported++ })
	oneAtATime := access.NewMeter(access.Limits{Calls: 1, ResultBytes: 8000, Timeout: time.Minute})
	for calls := 1; calls <= 2; calls++ {
		reply, _ := box.Run(t.Context(), Call{
			Tool: Find("random_roll"), Arguments: []byte(`{"notation":"d6"}`), Grant: access.Grant{Tools: access.All, Meter: oneAtATime},
			Encode: func(r Result) []byte { return []byte(r.Text) }, Started: func() {},
		})
		text := string(reply.Response)
		if !strings.HasPrefix(text, "internal_error") || strings.Contains(text, "nil pointer") || reported != calls {
			t.Fatalf("call %d got %q, and %d panics were reported", calls, text, reported)
		}
	}
}
