package botarmy

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

type testBacklog struct {
	*backlog
	lostSubjects []string
}

// onFakeTime leaves the backlog time to empty itself, which ends its timer.
func onFakeTime(t *testing.T, test func(*testing.T, *testBacklog)) {
	synctest.Test(t, func(t *testing.T) {
		b := new(testBacklog)
		b.backlog = newBacklog(func(subject string) { b.lostSubjects = append(b.lostSubjects, subject) })
		test(t, b)
		if time.Sleep(2 * lostTime); b.size() != 0 || b.taken != [poolCount]int{} {
			t.Fatalf("%d slots are never freed: %v", b.size(), b.taken)
		}
	})
}

func reader(name string) *Requester { return &Requester{Caller: name, MaxCalls: 16} }

// fill takes slots until it is refused.
func (b *testBacklog) fill(name, subject string) (slots []*slot) {
	for {
		s, failed := b.admit(reader(name), subject)
		if failed != nil {
			return slots
		}
		slots = append(slots, s)
	}
}

func (b *testBacklog) wantSize(t *testing.T, want int) {
	t.Helper()
	if synctest.Wait(); b.size() != want {
		t.Fatalf("%d requests are outstanding, want %d", b.size(), want)
	}
}

func TestARequestCountsAgainstItsCallerUntilItIsAnswered(t *testing.T) {
	onFakeTime(t, func(t *testing.T, b *testBacklog) {
		slots := b.fill("busy", SubjectTaskList)
		b.wantSize(t, 16)
		time.Sleep(2500 * time.Millisecond)
		if _, failed := b.admit(reader("busy"), SubjectTaskList); !strings.Contains(failed.Error(), "(MAX_CALLS). Nothing was sent. Try again in 3s.") {
			t.Fatal(failed)
		}
		for _, s := range slots[:9] {
			b.answered(s)
		}
		// Bot Army is behind, so the backlog is kept short.
		b.fill("busy", SubjectTaskList)
		b.wantSize(t, shortBacklog)
	})
}

func TestAFloodLeavesRoomForWritesAndForAQuietCaller(t *testing.T) {
	onFakeTime(t, func(t *testing.T, b *testBacklog) {
		flood := func() {
			for i := range 1000 {
				b.fill(fmt.Sprint("flood", i), SubjectTaskList)
			}
		}
		flood()
		b.wantSize(t, 96)
		// Bot Army serves that first wave, in which every caller was still a quiet one.
		time.Sleep(time.Second / 2)
		for len(b.slots) > 0 {
			b.answered(b.slots[0])
		}
		flood()
		b.wantSize(t, 80)

		writer, quiet := reader("flood999"), reader("quiet")
		writer.Writing = true
		for _, r := range []*Requester{writer, quiet, quiet} {
			if _, failed := b.admit(r, SubjectTaskSearch); failed != nil {
				t.Fatalf("%+v: %v", r, failed)
			}
		}
	})
}

func TestALaterAnswerOnTheSubjectShowsThatEarlierOnesAreLost(t *testing.T) {
	onFakeTime(t, func(t *testing.T, b *testBacklog) {
		var slots []*slot
		for _, subject := range []string{SubjectTaskList, SubjectChat, SubjectTaskList, SubjectTaskList} {
			s, _ := b.admit(reader("a"), subject)
			slots = append(slots, s)
			time.Sleep(time.Millisecond)
		}
		stopped := false
		b.onRemoval(slots[0], func() { stopped = true })
		b.answered(slots[2])
		if b.wantSize(t, 2); !stopped {
			t.Fatal("whoever listens for the lost reply was not stopped")
		}
	})
}

func TestSilenceGivesRequestsUpButSlowProgressDoesNot(t *testing.T) {
	onFakeTime(t, func(t *testing.T, b *testBacklog) {
		slots := b.fill("busy", SubjectTaskList)
		time.Sleep(time.Millisecond)
		_, _ = b.admit(&Requester{Caller: "other", MaxCalls: 1, Writing: true}, SubjectTaskCreate)
		for i, s := range slots[:5] {
			time.Sleep(5 * time.Second)
			b.answered(s)
			b.wantSize(t, 16-i)
		}
		time.Sleep(lostTime + lateTime)
		if b.wantSize(t, 0); len(b.lostSubjects) != 12 {
			t.Fatalf("told of %q", b.lostSubjects)
		}
	})
}

func TestOneLostReplyDoesNotMeanThatBotArmyIsBehind(t *testing.T) {
	onFakeTime(t, func(t *testing.T, b *testBacklog) {
		slow, _ := b.admit(reader("a"), SubjectTaskList)
		time.Sleep(time.Millisecond)
		_, _ = b.admit(reader("a"), SubjectTaskCreate)
		if time.Sleep(4 * time.Second); b.behindForLooks() {
			t.Fatal("behind, with no evidence")
		}
		if b.answered(slow); !b.behindForLooks() {
			t.Fatal("not behind after a late answer")
		}
	})
}

func TestUnansweredReadsHoldBackLooksButLostWritesDoNot(t *testing.T) {
	for subject, want := range map[string]bool{SubjectTaskList: true, SubjectTaskCreate: false} {
		onFakeTime(t, func(t *testing.T, b *testBacklog) {
			b.fill("busy", subject)
			if time.Sleep(4 * time.Second); b.behindForLooks() != want {
				t.Fatalf("with %s unanswered, want behind: %v", subject, want)
			}
		})
	}
}
