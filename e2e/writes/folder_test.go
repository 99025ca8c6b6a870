package writes

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
)

func (s site) awaitDegraded(degraded bool) {
	s.T.Helper()
	testbed.Eventually(s.T, "/health says so", func() bool {
		return strings.Contains(s.Client("").Do(http.MethodGet, "/health", "").Body, "degraded") == degraded
	})
}

func TestADamagedTailIsSetAside(t *testing.T) {
	s := start(t, nil)
	first := s.call(create, milk, "ok")
	for _, damage := range []string{`{"v":1,"seq":3,"ti`, "\x00\x00\x00" + `"prev":"ab","sig":"cd"}` + "\n", "\xff\n\x9c\x01\n"} {
		s.Kill()
		path, text := s.journal()
		write(t, path, text+damage)
		s.restart()
		detail := s.AwaitLog("mended")["detail"]
		if kept := testbed.Must(os.ReadFile(s.state(detail[strings.LastIndex(detail, " ")+1:]))); string(kept) != damage {
			t.Errorf("%s, which holds %q", detail, kept)
		}
		s.wantRepeat(s.call(create, milk, "ok"), first.Data.TaskID)
	}
	s.call(create, eggs, "ok")
	wantText(t, s.receipts("verify"), "records 1 to 4", "set aside")
}

func TestADeletedFolderIsMended(t *testing.T) {
	for _, pattern := range []string{".", "*", "lock", "receipts.key", "*.jsonl"} {
		t.Run(pattern, func(t *testing.T) {
			s := start(t, nil)
			first := s.call(create, milk, "ok")
			testbed.Eventually(t, "it is deleted", func() (deleted bool) {
				deleted = true
				for _, path := range testbed.Must(filepath.Glob(s.state(pattern))) {
					deleted = os.RemoveAll(path) == nil && deleted // mending may get in the way
				}
				return deleted
			})
			s.call(create, eggs, "ok")
			s.AwaitLog("mended", "part", "journal")
			second := testbed.Env{"TOKEN": testbed.Token, "PORT": "0", "ADMIN_ADDR": "127.0.0.1:0", "NATS_URL": s.Broker.URL, "STATE_DIR": s.state("")}
			wantFailure(t, testbed.Run(t, second, "serve"), "in use by another bridge", "STATE_DIR")

			s.Stop()
			s.restart()
			s.wantRepeat(s.call(create, milk, "ok"), first.Data.TaskID)
			wantText(t, s.receipts("verify"), "records 1 to 4")
		})
	}
}

func TestTheChainGoesOnAfterEveryMonthIsArchived(t *testing.T) {
	s := start(t, nil)
	archive := t.TempDir()
	for _, title := range []string{milk, eggs} {
		s.call(create, title, "ok")
		s.Kill()
		path, _ := s.journal()
		testbed.Check(t, os.Rename(path, filepath.Join(archive, filepath.Base(path))))
		s.restart()
		s.AwaitLog("mended", "part", "journal")
	}
	wantText(t, s.receipts("verify", archive, "--key", s.state("receipts.pub")), "records 1 to 4")
}

func TestAFolderThatCannotBeUsedStopsStartUp(t *testing.T) {
	s := start(t, nil)
	// A path below a file is unwritable even for root.
	s.Env["STATE_DIR"] = s.state("receipts.pub/state")
	wantFailure(t, testbed.Run(t, s.Env, "serve"), "cannot be written", "STATE_DIR")
}

func TestAFolderThatCannotBeMendedIsReportedBeforeAWriteFails(t *testing.T) {
	s := start(t, nil)
	dir := s.state("")
	testbed.Eventually(t, "a file is in its place", func() bool {
		return os.RemoveAll(dir) == nil && os.WriteFile(dir, nil, 0o600) == nil
	})
	s.awaitDegraded(true)
	s.call(create, milk, "unavailable")
	s.call("gtd_task_list", `{}`, "ok")
	testbed.Check(t, os.Remove(dir))
	s.awaitDegraded(false)
	s.call(create, milk, "ok")
}
