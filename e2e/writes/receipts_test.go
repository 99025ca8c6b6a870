package writes

import (
	"fmt"
	"net"
	"net/http"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

func TestReceiptsVerifyOffline(t *testing.T) {
	s := start(t, nil)
	id := s.Expect(create, milk, "ok").Data.TaskID
	s.Expect(create, milk, "ok")
	s.Expect(create, eggs, "ok")
	report := runReceipts(s, "verify")
	testbed.Contains(t, report, "records 1 to 4")
	_, head, _ := strings.Cut(report, "head: ")
	s.Stop()

	path, text := newestJournal(s)
	testbed.Contains(t, text, `"caller":"default"`, `"tool":"gtd_task_create"`, id, s.AwaitLog("call", "tool", create)["correlation_id"])
	if strings.Contains(text, "milk") || strings.Contains(text, testbed.Token) {
		t.Errorf("the journal holds a title or a token:\n%s", text)
	}

	// An auditor has only a copy of the records, and the public key from elsewhere.
	dir := t.TempDir()
	audit := func(text string, args ...string) testbed.Output {
		testbed.WriteFile(t, filepath.Join(dir, filepath.Base(path)), text)
		return testbed.Run(t, nil, append([]string{"receipts", "verify", dir}, args...)...)
	}
	key := "--key=" + filepath.Join(s.Env["STATE_DIR"], "receipts.pub")
	if out := audit(text, key, "--head", strings.ToUpper(head)); out.Code != 0 || out.Stdout != report {
		t.Errorf("%+v", out)
	}
	lines := strings.SplitAfter(text, "\n")
	wantFailure(t, audit(text), "receipts.pub", "--key")
	wantFailure(t, audit(text, strings.Replace(key, ".pub", ".key", 1)), "PublicKey")
	wantFailure(t, audit(text, key, "--head", "abc"), "64 hexadecimal digits")
	wantFailure(t, audit(strings.Replace(text, id, strings.Repeat("0", len(id)), 1), key), "line 2", "signature")
	wantFailure(t, audit(lines[0]+lines[1], key, "--head", head), "cut short")
	wantFailure(t, audit(lines[2]+lines[3], key), "begins at record 3", "--partial")
	testbed.Contains(t, audit(lines[2]+lines[3], key, "--partial").Stdout, "records 3 to 4")
}

func TestReceiptsListShowsEachWriteWithItsSettledOutcome(t *testing.T) {
	t.Parallel()
	s := testbed.StartRig(t, testbed.Options{Callers: map[string]string{"hall": "tools: all"}})
	halls := s.As("hall").Call(create, milk).Want(t, "ok").Data.TaskID
	s.Army.Set(standin.Conditions{TaskBotDown: true})
	s.Expect(create, milk, "unavailable")
	s.Army.Set(standin.Conditions{})
	show := lose(s, create, eggs, standin.SubjectCreate)
	ref := s.AwaitLog("call", "outcome", "outcome_unknown")["correlation_id"]

	wantLines := func(n int, args []string, parts ...string) {
		t.Helper()
		out := runReceipts(s, append([]string{"list"}, args...)...)
		if !slices.Contains(args, "--json") {
			_, out, _ = strings.Cut(out, "TITLE\n")
		}
		testbed.Contains(t, out, parts...)
		if strings.Count(out, "\n") != n {
			t.Errorf("%q: want %d lines:\n%s", args, n, out)
		}
	}
	wantLines(3, []string{"--since", "7d"}, halls[:8], "not_done (unavailable)", "unknown")
	wantLines(1, []string{"--caller", "hall"}, halls[:8])
	wantLines(1, []string{"--unknown"}, ref[:8])
	wantLines(0, []string{"--since", "1ns"})

	show()
	id := s.Expect(create, eggs, "ok").Data.TaskID
	wantLines(0, []string{"--unknown"})
	wantLines(2, []string{"--json", "--caller", "default"}, `"outcome":"done","task_id":"`+id+`","correlation_id":"`+ref+`","settled":`)
	wantFailure(t, testbed.Run(t, nil, "receipts", "list", stateFile(s, ""), "--since", "7"), "--since", "7d")
	wantFailure(t, testbed.Run(t, nil, "receipts", "list", stateFile(s, "absent")), "no such file")
}

// writeJournal saves a journal of creates at these times. `receipts list` checks no signature.
func writeJournal(t *testing.T, times ...time.Time) (dir string) {
	var text strings.Builder
	for i, at := range times {
		fmt.Fprintf(&text, `{"v":1,"time":%q,"event":"done","caller":"c%d","tool":"gtd_task_create","digest":"%[2]d","task_id":%q}`+"\n",
			at.Format(time.RFC3339), i, taskID(i))
	}
	dir = t.TempDir()
	testbed.WriteFile(t, filepath.Join(dir, times[len(times)-1].Format("receipts-2006-01.jsonl")), text.String())
	return dir
}

func taskID(i int) string { return fmt.Sprintf("%08x-0000-4000-8000-000000000000", 0xa0000000+i) }

// listWithTitles runs `receipts list` as a caller of the rig's bridge.
func listWithTitles(s *testbed.Rig, args ...string) testbed.Output {
	_, port, _ := net.SplitHostPort(s.Addr)
	env := testbed.Env{"STATE_DIR": s.Env["STATE_DIR"], "PORT": port, "TOKEN": testbed.Token}
	return testbed.Run(s.T, env, append([]string{"receipts", "list"}, args...)...)
}

func TestReceiptsListHasTitlesOnlyFromARunningBridge(t *testing.T) {
	s := start(t, nil)
	s.Expect(create, `{"title":"Oil the \"gate\" \u202e"}`, "ok")
	s.Expect(complete, byID(s.Expect(create, milk, "ok").Data.TaskID), "ok")

	out := listWithTitles(s, "--since", "yesterday")
	lines := strings.Split(out.Stdout, "\n")
	if len(lines) != 5 || out.Stderr != "" || strings.Join(strings.Fields(lines[0]), " ") != "TIME CALLER TOOL OUTCOME REF TASK TITLE" {
		t.Fatalf("%+v", out)
	}
	testbed.Contains(t, lines[1], create, `Oil the "gate"`)
	testbed.Contains(t, lines[3], complete, "Buy milk")
	testbed.Omits(t, out.Stdout, "\u202e")
	testbed.Contains(t, listWithTitles(s, "--json").Stdout, `"title":"Buy milk"`)

	admin := testbed.NewClient(t, s.AdminURL, "")
	shown := admin.Do(http.MethodGet, "/status.json", "").Body + admin.Do(http.MethodGet, "/metrics", "").Body
	testbed.Contains(t, shown, "gtd_task_search")
	log := s.Stop()
	_, journal := newestJournal(s)
	testbed.Omits(t, shown+log.Stdout+log.Stderr+journal, "milk", "Oil")

	out = listWithTitles(s)
	if out.Code != 0 || strings.Count(out.Stdout, "  -\n") != 3 || !strings.Contains(out.Stderr, "titles are missing") {
		t.Errorf("with the bridge stopped: %+v", out)
	}
}

func TestTitlesTakeFewCallsWithinTheRateLimit(t *testing.T) {
	t.Parallel()
	tasks := make([]standin.Task, 150)
	for i := range tasks {
		tasks[i] = standin.Task{ID: taskID(i), Title: fmt.Sprint("Chore ", i)}
	}
	tasks[3].Status = "completed"
	s := testbed.StartRig(t, testbed.Options{Army: standin.Options{Tasks: tasks}})

	out := listWithTitles(s, writeJournal(t, slices.Repeat([]time.Time{time.Now()}, len(tasks))...))
	if calls := len(s.Log("call")); strings.Count(out.Stdout, "Chore ") != len(tasks) || calls > 8 {
		t.Errorf("%d calls: %+v", calls, out.Stderr)
	}

	// Bot Army has forgotten most of these, and each would need a search of its own.
	s.Stop()
	s.RestartReady() // with a full burst
	out = listWithTitles(s, writeJournal(t, slices.Repeat([]time.Time{time.Now()}, 400)...))
	testbed.Contains(t, out.Stderr, "too many to look up")
	if refused := s.Log("refused"); strings.Count(out.Stdout, "Chore ") != len(tasks) || len(refused) > 0 {
		t.Errorf("%v: %+v", refused, out.Stderr)
	}
}

func TestYesterdayBeginsAtMidnightInTheOwnersZone(t *testing.T) {
	t.Parallel()
	zone := "Etc/GMT-9"
	if time.Now().UTC().Hour() == 14 { // the day there is about to end
		zone = "Etc/GMT-3"
	}
	now := time.Now().In(testbed.Must(time.LoadLocation(zone)))
	midnight := time.Date(now.Year(), now.Month(), now.Day()-1, 0, 0, 0, 0, now.Location())
	out := testbed.Succeeds(t, testbed.Env{"TZ": zone}, "receipts", "list", writeJournal(t, midnight.Add(-time.Second), midnight), "--since", "Yesterday")
	testbed.Contains(t, out, midnight.Format(time.DateTime), " c1 ")
	testbed.Omits(t, out, " c0 ")
}

func TestReceiptsListPrintsOldWritesBeforeItHasReadTheRest(t *testing.T) {
	t.Parallel()
	var times []time.Time
	for hour := range 2000 {
		times = append(times, time.Date(2020, 1, 1, hour, 0, 0, 0, time.UTC))
	}
	dir := writeJournal(t, times...)
	testbed.Check(t, syscall.Mkfifo(filepath.Join(dir, "receipts-2021-01.jsonl"), 0o600)) // a month that never ends
	list := testbed.Start(t, testbed.Command(t, "bridge", nil, "receipts", "list", dir))
	testbed.Eventually(t, "old writes are printed", func() bool { return strings.Contains(list.Stdout(), " c1000 ") })
}
