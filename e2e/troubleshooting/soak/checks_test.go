//go:build linux

package soak

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/procfs"

	"aipibridge/e2e/testbed"
)

// verifyJournal also checks that the key is the first one, and that the last head is still there.
func (s *soak) verifyJournal(dir string) {
	args := []string{"receipts", "verify", dir, "--key", s.publicKey}
	if s.head != "" {
		args = append(args, "--head", s.head)
	}
	if s.losses.Load() > 0 {
		args = append(args, "--partial")
	}
	out := testbed.Run(s.t, nil, args...)
	_, head, found := strings.Cut(out.Stdout, "\nhead: ")
	if out.Code != 0 || !found {
		s.t.Fatalf("the journal does not verify: %s%s", out.Stdout, out.Stderr)
	}
	s.head, _, _ = strings.Cut(head, "\n")
}

// checkCreates holds every answer against Bot Army's tasks.
func (s *soak) checkCreates() {
	stored := map[string][]string{}
	for _, task := range s.army.Tasks() {
		stored[task.Title] = append(stored[task.Title], task.ID)
	}
	confirmed := 0
	for title, attempts := range s.creates {
		tasks := stored[title]
		switch {
		case len(tasks) > 1:
			s.t.Errorf("%q is a duplicate: %+v", title, attempts)
		case slices.ContainsFunc(attempts, func(a attempt) bool { return a.outcome == "ok" && !slices.Contains(tasks, a.taskID) }):
			s.t.Errorf("%q was confirmed without its task: %+v", title, attempts)
		case len(tasks) == 1 && !slices.ContainsFunc(attempts, mayHaveWritten):
			s.t.Errorf("%q exists, although every call was told that nothing happened: %+v", title, attempts)
		case slices.ContainsFunc(attempts, func(a attempt) bool { return a.outcome == "ok" }):
			confirmed++
		}
	}
	s.tally["creates"], s.tally["creates confirmed"] = len(s.creates), confirmed
	// A bridge that refused its callers would break no promise.
	if confirmed <= len(s.creates)/2 {
		s.t.Errorf("only %d of %d creates were confirmed", confirmed, len(s.creates))
	}
}

func mayHaveWritten(a attempt) bool {
	return a.outcome == "ok" || a.outcome == "outcome_unknown" || a.outcome == noAnswer
}

// usage is what the bridge holds at one moment.
type usage struct{ residentKiB, descriptors, goroutines int }

func (s *soak) usage() usage {
	b := s.bridge.Load()
	process := testbed.Must(procfs.NewProc(b.PID()))
	page := testbed.NewClient(s.t, "http://"+b.Admin, "").Do(http.MethodGet, "/metrics", "").Body
	// One goroutine looks for each unknown write for an hour, and one waits for each lost chat for 15 minutes.
	waiting := int(testbed.Metric(s.t, page, "aipi_bridge_writes_unknown")) + int(s.lostChats.Load())
	return usage{
		residentKiB: testbed.Must(process.Stat()).ResidentMemory() >> 10,
		descriptors: testbed.Must(process.FileDescriptorsLen()),
		goroutines:  int(testbed.Metric(s.t, page, "go_goroutines")) - waiting,
	}
}

func (s *soak) checkUsage(idle usage, readings []usage) {
	const spareDescriptors, spareGoroutines = 4, 8
	now := s.usage()
	defer func() {
		s.t.Logf("idle at the start %+v, and at the end %+v, besides %d lost chats", idle, now, s.lostChats.Load())
	}()
	testbed.Eventually(s.t, "the descriptors are given back", func() bool {
		now = s.usage()
		return now.descriptors <= idle.descriptors+spareDescriptors
	})
	// Receipts of writes and the events kept for resuming take minutes to level off.
	if *duration < 10*time.Minute {
		return
	}
	for _, fifth := range fifths(readings) {
		s.t.Logf("median resident memory in a fifth of the last process's life: %d KiB", fifth)
	}
	testbed.Check(s.t, grown(readings))
	// A write whose reply was lost is listened for during two minutes.
	for deadline := time.Now().Add(3 * time.Minute); now.goroutines > idle.goroutines+spareGoroutines; now = s.usage() {
		if time.Now().After(deadline) {
			s.t.Fatal("goroutines are left over")
		}
		time.Sleep(time.Second)
	}
}

func fifths(readings []usage) (medians [5]int) {
	for i := range medians {
		var resident []int
		for _, r := range readings[i*len(readings)/5 : (i+1)*len(readings)/5] {
			resident = append(resident, r.residentKiB)
		}
		medians[i] = slices.Sorted(slices.Values(resident))[len(resident)/2]
	}
	return medians
}

func grown(readings []usage) error {
	// The ledger remembers each write for an hour. Under this load that is half a MiB of
	// heap a minute, which with its garbage is up to 6 MiB between the two readings.
	const slackKiB = 10 << 10
	if medians := fifths(readings); medians[4]-medians[2] > slackKiB {
		return fmt.Errorf("memory grew from %d KiB in the middle fifth to %d KiB in the last", medians[2], medians[4])
	}
	return nil
}

func TestOnlySteadyGrowthCountsAsALeak(t *testing.T) {
	for name, c := range map[string]struct {
		residentMiB func(i int) int
		leaks       bool
	}{
		"fills, then stays flat": {func(i int) int { return 20 + 5*min(i, 8) }, false},
		"one spike at the end":   {func(i int) int { return 20 + 50*(i/29) }, false},
		"grows":                  {func(i int) int { return 20 + i }, true},
	} {
		var readings []usage
		for i := range 30 {
			readings = append(readings, usage{residentKiB: c.residentMiB(i) << 10})
		}
		if err := grown(readings); (err != nil) != c.leaks {
			t.Errorf("%s: %v", name, err)
		}
	}
}
