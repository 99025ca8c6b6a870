package writes

import (
	"testing"

	"golang.org/x/sys/unix"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

// limitFiles makes the bridge's writes stop short at this size, as on a full disk.
func (s site) limitFiles(size uint64) {
	s.T.Helper()
	var limit unix.Rlimit
	testbed.Check(s.T, unix.Prlimit(s.PID(), unix.RLIMIT_FSIZE, nil, &limit))
	limit.Cur = min(size, limit.Max)
	testbed.Check(s.T, unix.Prlimit(s.PID(), unix.RLIMIT_FSIZE, &limit, nil))
}

func TestAFullDiskRefusesWritesUntilThereIsRoom(t *testing.T) {
	s := start(t, nil)
	release := s.Army.Hold(standin.SubjectCreate)
	stream := s.send(create, milk, standin.SubjectCreate)
	_, text := s.journal()
	s.limitFiles(uint64(len(text) + 100))
	release()
	first := stream.Next().ToolResult(t)

	s.call(create, eggs, "unavailable")
	s.AwaitLog("receipt not stored", "event", "sending")
	s.awaitDegraded(true)
	s.call("gtd_task_list", `{}`, "ok")
	s.wantRepeat(s.call(create, milk, "ok"), s.wantTasks(1)[0].ID)

	s.limitFiles(unix.RLIM_INFINITY)
	s.awaitDegraded(false)
	s.call(create, eggs, "ok")
	wantText(t, s.receipts("verify"), "records 1 to 4")
	s.restart()
	s.wantRepeat(s.call(create, milk, "ok"), first.Data.TaskID)
}

func TestAFullDiskAtStartServesReads(t *testing.T) {
	for name, prepare := range map[string]func(site){
		"the first start": func(s site) { s.Env["STATE_DIR"] = s.T.TempDir() },
		"a later one":     func(s site) { s.call(create, milk, "ok") },
		"with a damaged tail": func(s site) {
			s.call(create, milk, "ok")
			s.Kill()
			path, text := s.journal()
			write(s.T, path, text+"\x00\x00\n")
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := start(t, nil)
			prepare(s)
			s.Kill()
			serve := testbed.Command(t, "bridge", s.Env, "serve")
			serve.Path, serve.Args = "/bin/sh", []string{"sh", "-c", `ulimit -S -f 0 && exec "$0" serve`, serve.Path}
			s.Process = testbed.Start(t, serve)
			s.URL = "http://" + s.AwaitLog("listening")["public"]
			s.AwaitLog("nats connected")

			s.awaitDegraded(true)
			s.call("gtd_task_list", `{}`, "ok")
			s.call(create, eggs, "unavailable")
			s.limitFiles(unix.RLIM_INFINITY)
			s.awaitDegraded(false)
			s.call(create, eggs, "ok")
			wantText(t, s.receipts("verify"), "records 1 to")
		})
	}
}
