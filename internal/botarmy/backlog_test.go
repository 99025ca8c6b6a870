package botarmy

import (
	"testing"
	"testing/synctest"
	"time"
)

func TestSilenceGivesRequestsUpButSlowProgressDoesNot(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		lost := 0
		b := &backlog{lost: func(string) { lost++ }}
		var slots []*slot
		for range 16 {
			s, _ := b.admit(&Requester{Caller: "busy", MaxCalls: 16}, SubjectTaskList)
			slots = append(slots, s)
			time.Sleep(time.Millisecond)
		}
		for i, s := range slots[:5] {
			time.Sleep(5 * time.Second)
			b.answered(s)
			if b.size() != 15-i {
				t.Fatalf("%d requests are outstanding after %d answers", b.size(), i+1)
			}
		}
		stopped := false
		b.onFree(slots[5], func() { stopped = true })
		time.Sleep(2 * lostTime)
		if b.size() != 0 || lost != 10 || !stopped {
			t.Fatalf("%d are outstanding, %d were reported, and the listener stopped: %v", b.size(), lost, stopped)
		}
	})
}
