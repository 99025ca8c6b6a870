package watch

import (
	"io/fs"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestWhatIsAppliedAndWhen(t *testing.T) {
	// Each letter is what one poll reads: _ is an empty file and ? a missing one.
	// In want, a dot is a poll after which nothing was applied. The file began as "a".
	for name, c := range map[string]struct{ read, want string }{
		"unchanged":               {"aaaa", "...."},
		"changed":                 {"bbbb", ".b.."},
		"caught while saved":      {"bacc", "...c"},
		"never still":             {"bcdefg", "..d..g"},
		"never still, and empty":  {"b__c_d_e", "...c...e"},
		"gone for a moment":       {"??__??aa", "........"},
		"gone for good, and back": {"?_???????aa", "......?...a"},
	} {
		synctest.Test(t, func(t *testing.T) {
			poll, got := -1, slices.Repeat([]byte("."), len(c.read))
			done := make(chan struct{})
			go func() {
				Poll(t.Context(), []byte("a"), nil, func() ([]byte, error) {
					if poll++; poll == len(c.read)-1 {
						close(done)
					}
					if c.read[poll] == '?' {
						return nil, fs.ErrNotExist
					}
					return []byte(strings.Trim(c.read[poll:poll+1], "_")), nil
				}, func([]byte, error) { got[poll] = c.read[poll] })
			}()
			<-done
			time.Sleep(Interval / 2)
			synctest.Wait()
			if string(got) != c.want {
				t.Errorf("%s: %s gave %s, want %s", name, c.read, got, c.want)
			}
		})
	}
}
