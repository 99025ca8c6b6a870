package troubleshooting

import (
	"bufio"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"aipibridge/e2e/testbed"
)

// startLoggingTo starts a command whose standard error is a pipe, and returns that pipe's reading end.
func startLoggingTo(t *testing.T, cmd *exec.Cmd) (*testbed.Process, *os.File) {
	t.Helper()
	reader, writer, err := os.Pipe()
	testbed.Check(t, err)
	defer writer.Close()
	t.Cleanup(func() { reader.Close() })
	cmd.Path, cmd.Args = "/bin/sh", append([]string{"sh", "-c", `exec "$@" 2>&3`, "sh"}, cmd.Args...)
	cmd.ExtraFiles = []*os.File{writer}
	return testbed.Start(t, cmd), reader
}

// Enough calls to fill a pipe and the bridge's backlog.
const manyCalls = 6000

func TestALogThatNobodyReadsStopsNeitherCallsNorTheExit(t *testing.T) {
	t.Parallel()
	for name, mishap := range map[string]func(*os.File){"unread": func(*os.File) {}, "closed": func(log *os.File) { log.Close() }} {
		t.Run("serve/"+name, func(t *testing.T) {
			t.Parallel()
			r := testbed.StartRig(t, testbed.Options{NoBridge: true})
			process, log := startLoggingTo(t, testbed.Command(t, "bridge", testbed.Env{
				"TOKEN": testbed.Token, "PORT": "0", "ADMIN_ADDR": "127.0.0.1:0", "NATS_URL": r.Broker.URL, "RATE_LIMIT": "1000000",
			}, "serve"))
			var listening struct {
				Public string `json:"public"`
				Admin  string `json:"admin"`
			}
			for lines := bufio.NewScanner(log); listening.Public == "" && lines.Scan(); {
				testbed.Check(t, json.Unmarshal(lines.Bytes(), &listening))
			}
			mishap(log)

			client, admin := testbed.NewClient(t, "http://"+listening.Public, testbed.Token), testbed.NewClient(t, "http://"+listening.Admin, "")
			client.HTTP.Transport = new(http.Transport)
			metric := func(name string, labels ...string) float64 {
				return testbed.Metric(t, admin.Do(http.MethodGet, "/metrics", "").Body, "aipi_bridge_"+name, labels...)
			}
			for calls := 0; metric("log_lines_dropped_total") == 0; calls += 200 {
				if calls >= manyCalls {
					t.Fatal("no dropped line is counted")
				}
				for range 200 {
					client.Call("random_roll", oneDie).Want(t, "ok")
				}
			}
			client.Call("gtd_task_create", titled("still served")).Want(t, "ok")
			if health := client.Do(http.MethodGet, "/health", ""); !strings.Contains(health.Body, "degraded") {
				t.Errorf("/health says %s", health.Body)
			}
			if code := process.Stop().Code; code != 0 {
				t.Errorf("exit code %d", code)
			}
		})
		t.Run("stdio/"+name, func(t *testing.T) {
			t.Parallel()
			r := testbed.StartRig(t, testbed.Options{NoBridge: true})
			cmd := testbed.Command(t, "bridge", testbed.Env{"NATS_URL": r.Broker.URL, "RATE_LIMIT": "1000000", "MAX_CALLS": "1000"}, "stdio")
			input := testbed.Must(cmd.StdinPipe())
			process, log := startLoggingTo(t, cmd)
			mishap(log)
			const calls = 600 // enough to fill a pipe
			for id := range calls {
				testbed.Must(io.WriteString(input, rollRequest(id)+"\n"))
			}
			input.Close()
			if out := process.Wait(); out.Code != 0 || strings.Count(out.Stdout, "\n") != calls {
				t.Errorf("exit code %d after %d answers", out.Code, strings.Count(out.Stdout, "\n"))
			}
		})
	}
}
