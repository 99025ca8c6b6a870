package writes

import (
	"testing"

	"golang.org/x/sys/unix"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

// limitFiles makes the bridge's writes stop short at this size, as on a full disk.
func limitFiles(s *testbed.Rig, size uint64) {
	s.T.Helper()
	var limit unix.Rlimit
	testbed.Check(s.T, unix.Prlimit(s.PID(), unix.RLIMIT_FSIZE, nil, &limit))
	limit.Cur = min(size, limit.Max)
	testbed.Check(s.T, unix.Prlimit(s.PID(), unix.RLIMIT_FSIZE, &limit, nil))
}

func TestAFullDiskRefusesWritesUntilThereIsRoom(t *testing.T) {
	s := start(t, nil)
	release := s.Army.Hold(standin.SubjectCreate)
	stream := send(s, create, milk, standin.SubjectCreate)
	_, text := newestJournal(s)
	limitFiles(s, uint64(len(text)+100))
	release()
	first := stream.Next().ToolResult(t)

	s.Expect(create, eggs, "unavailable")
	s.AwaitLog("receipt not stored", "event", "sending")
	awaitDegraded(s, true)
	s.Expect("gtd_task_list", `{}`, "ok")
	wantRepeat(s, s.Expect(create, milk, "ok"), s.WantTasks(1)[0].ID)

	limitFiles(s, unix.RLIM_INFINITY)
	awaitDegraded(s, false)
	s.Expect(create, eggs, "ok")
	testbed.Contains(t, runReceipts(s, "verify"), "records 1 to 4")
	s.RestartReady()
	wantRepeat(s, s.Expect(create, milk, "ok"), first.Data.TaskID)
}

func TestAFullDiskAtStartServesReads(t *testing.T) {
	t.Parallel()
	for name, prepare := range map[string]func(*testbed.Rig){
		"the first start": func(s *testbed.Rig) { s.Env["STATE_DIR"] = s.T.TempDir() },
		"a later one":     func(s *testbed.Rig) { s.Expect(create, milk, "ok") },
		"with a damaged tail": func(s *testbed.Rig) {
			s.Expect(create, milk, "ok")
			s.Kill()
			path, text := newestJournal(s)
			testbed.WriteFile(s.T, path, text+"\x00\x00\n")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, nil)
			prepare(s)
			s.Ulimit = "-S -f 0"
			s.Restart()
			s.AwaitLog("nats connected")

			awaitDegraded(s, true)
			s.Expect("gtd_task_list", `{}`, "ok")
			s.Expect(create, eggs, "unavailable")
			limitFiles(s, unix.RLIM_INFINITY)
			awaitDegraded(s, false)
			s.Expect(create, eggs, "ok")
			testbed.Contains(t, runReceipts(s, "verify"), "records 1 to")
		})
	}
}
