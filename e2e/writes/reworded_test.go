package writes

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

func TestAnExactTitleReachesItsOwnTaskAndARetryNoOther(t *testing.T) {
	t.Parallel()
	type call struct {
		said   string
		task   int // its place among the open tasks
		repeat bool
	}
	stories := []struct {
		open  []string // oldest first
		calls []call
	}{
		{[]string{"Milk", "Buy milk"}, []call{
			{"milk", 0, false}, {"milk", 0, true}, {"the milk", 0, true}, {"milks", 0, true},
			{"buy milk", 1, false}, {"buy milk", 1, true}, {"milk", 0, true},
		}},
		{[]string{"Buy soap", "Soap", "Soap"}, []call{{"buy soap", 0, false}, {"soap", 1, false}, {"buy soap", 0, true}, {"soap", 1, true}}},
		{[]string{"Oil the gate", "Oil the gate of the shed"}, []call{{"oil gate", 0, false}, {"oiled the gates", 0, true}}},
		{[]string{"File the bill", "File the bills"}, []call{{"file the bill", 0, false}, {"filed the bill", 0, true}, {"file the bills", 1, false}}},
		{[]string{"Lemon", "Lemon"}, []call{{"lemon", 0, false}, {"lemons", 0, true}}},
		{[]string{"Pay rent", "Pay rent"}, []call{{"paid the rent", 0, false}, {"pay rent", 0, true}, {"paid rent", 0, true}}},
	}
	// next returns the bridge that takes the next call.
	tell := func(t *testing.T, army *standin.Army, next func() *testbed.Rig) {
		id := func(story, task int) string { return fmt.Sprintf("%04d%04d-5b1e-4c6d-9a42-0c1d2e3f4a5b", story, task) }
		sent := 0
		for i, story := range stories {
			for n, title := range story.open {
				made := time.Now().Add(time.Duration(n-60) * time.Minute)
				army.Add(standin.Task{ID: id(i, n), Title: title, CreatedAt: made.UTC().Format(time.RFC3339)})
			}
			for _, c := range story.calls {
				got := next().Expect(complete, fmt.Sprintf(`{"title":%q}`, c.said), "ok")
				if !c.repeat {
					sent++
				}
				if got.Data.TaskID != id(i, c.task) || got.Data.Repeat != c.repeat || army.Handled(standin.SubjectComplete) != sent {
					t.Fatalf("%s: %+v got %q", strings.Join(story.open, ", "), c, got.Text)
				}
			}
		}
	}
	t.Run("with a restart before each call", func(t *testing.T) {
		s := start(t, nil)
		tell(t, s.Army, func() *testbed.Rig { s.RestartReady(); return s })
	})
	t.Run("on two replicas in turn", func(t *testing.T) {
		a := startReplica(t, time.Minute)
		b := anotherReplica(a, a.Broker)
		tell(t, a.Army, func() *testbed.Rig { a, b = b, a; return a })
	})
}
