package writes

import (
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
)

func awaitDegraded(s *testbed.Rig, degraded bool) {
	s.T.Helper()
	testbed.Eventually(s.T, "/health says so", func() bool {
		return strings.Contains(s.Client("").Do(http.MethodGet, "/health", "").Body, "degraded") == degraded
	})
}

func TestADamagedTailIsSetAside(t *testing.T) {
	s := start(t, nil)
	first := s.Expect(create, milk, "ok")
	for _, damage := range []string{`{"v":1,"seq":3,"ti`, "\x00\x00\x00" + `"prev":"ab","sig":"cd"}` + "\n", "\xff\n\x9c\x01\n"} {
		s.Kill()
		path, text := newestJournal(s)
		testbed.WriteFile(t, path, text+damage)
		s.RestartReady()
		detail := s.AwaitLog("mended")["detail"]
		if kept := testbed.Must(os.ReadFile(stateFile(s, detail[strings.LastIndex(detail, " ")+1:]))); string(kept) != damage {
			t.Errorf("%s, which holds %q", detail, kept)
		}
		wantRepeat(s, s.Expect(create, milk, "ok"), first.Data.TaskID)
	}
	s.Expect(create, eggs, "ok")
	testbed.Contains(t, runReceipts(s, "verify"), "records 1 to 4", "set aside")
}

func TestWritesGoOnAfterTheFolderIsDeleted(t *testing.T) {
	t.Parallel()
	for pattern, left := range map[string]string{".": "3 to 4", "*.jsonl": "3 to 4", "lock": "1 to 4", "receipts.key": "1 to 4"} {
		t.Run(pattern, func(t *testing.T) {
			s := start(t, nil)
			s.Expect(create, milk, "ok")
			testbed.Eventually(t, "it is deleted", func() (deleted bool) {
				deleted = true
				for _, path := range testbed.Must(filepath.Glob(stateFile(s, pattern))) {
					deleted = os.RemoveAll(path) == nil && deleted // mending may get in the way
				}
				return deleted
			})
			id := s.Expect(create, eggs, "ok").Data.TaskID
			s.AwaitLog("mended", "part", "journal")
			second := testbed.Env{"TOKEN": testbed.Token, "PORT": "0", "ADMIN_ADDR": "127.0.0.1:0", "NATS_URL": s.Broker.URL, "STATE_DIR": stateFile(s, "")}
			wantFailure(t, testbed.Run(t, second, "serve"), "in use by another bridge", "STATE_DIR")

			s.Stop()
			s.RestartReady()
			wantRepeat(s, s.Expect(create, eggs, "ok"), id)
			testbed.Contains(t, runReceipts(s, "verify", "--partial"), "records "+left)
		})
	}
}

func TestAFolderThatCannotBeUsedStopsStartUp(t *testing.T) {
	s := start(t, nil)
	// A path below a file is unwritable even for root.
	s.Env["STATE_DIR"] = stateFile(s, "receipts.pub/state")
	wantFailure(t, testbed.Run(t, s.Env, "serve"), "cannot be written", "STATE_DIR")
}

func TestAFolderThatCannotBeMendedIsReportedBeforeAWriteFails(t *testing.T) {
	s := start(t, nil)
	dir := stateFile(s, "")
	testbed.Eventually(t, "a file is in its place", func() bool {
		return os.RemoveAll(dir) == nil && os.WriteFile(dir, nil, 0o600) == nil
	})
	awaitDegraded(s, true)
	s.Expect(create, milk, "unavailable")
	s.Expect("gtd_task_list", `{}`, "ok")
	testbed.Check(t, os.Remove(dir))
	awaitDegraded(s, false)
	s.Expect(create, milk, "ok")
}

func TestAKeyThatIsOverwrittenStopsWritesUntilItIsBack(t *testing.T) {
	s := start(t, nil)
	other := testbed.StartRig(t, testbed.Options{})
	key := stateFile(s, "receipts.key")
	own := testbed.ReadFile(t, key)
	testbed.Check(t, os.WriteFile(key, []byte(testbed.ReadFile(t, stateFile(other, "receipts.key"))), 0o600))
	awaitDegraded(s, true)
	s.Expect(create, milk, "unavailable")
	testbed.Check(t, os.WriteFile(key, []byte(own), 0o600))
	awaitDegraded(s, false)
	s.Expect(create, milk, "ok")
}
