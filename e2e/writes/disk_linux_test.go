package writes

import (
	"testing"

	"golang.org/x/sys/unix"

	"aipibridge/e2e/testbed"
)

// limitFiles makes the bridge's writes stop short at this size, as on a full disk.
func (s *site) limitFiles(size uint64) {
	s.t.Helper()
	var limit unix.Rlimit
	err := unix.Prlimit(s.PID(), unix.RLIMIT_FSIZE, nil, &limit)
	if limit.Cur = min(size, limit.Max); err == nil {
		err = unix.Prlimit(s.PID(), unix.RLIMIT_FSIZE, &limit, nil)
	}
	if err != nil {
		s.t.Fatal(err)
	}
}

func TestAFullDiskRefusesWritesUntilThereIsRoom(t *testing.T) {
	s := start(t, nil)
	release := s.holdReplies()
	stream := s.Client(testbed.Token).Connect()
	stream.Send(testbed.CallRequest(1, create, milk))
	s.awaitTasks(1)
	_, text := s.journal()
	s.limitFiles(uint64(len(text) + 100))
	release()
	first := stream.Next().ToolResult(t)

	s.call(create, eggs, "unavailable")
	s.AwaitLog("receipt not stored", "event", "sending")
	s.call("gtd_task_list", `{}`, "ok")
	s.wantRepeat(s.call(create, milk, "ok"), s.wantTasks(1)[0].ID)

	s.limitFiles(unix.RLIM_INFINITY)
	s.call(create, eggs, "ok")
	wantText(t, s.verifyReceipts(), "records 1 to 4")
	s.restart()
	s.wantRepeat(s.call(create, milk, "ok"), first.Data.TaskID)
}
