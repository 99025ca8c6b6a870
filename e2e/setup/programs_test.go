//go:build linux

package setup

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"

	"aipibridge/e2e/testbed"
)

var playedPrograms = []string{launchd, systemd, "loginctl", "ngrok"}

// An invocation is one run of a program that the test plays.
type invocation struct {
	Name      string
	Args, Env []string
}

func (i invocation) String() string { return i.Name + " " + strings.Join(i.Args, " ") }

// askTheTest is the whole of a played program. It prints the answer, whose last line is its exit code.
func askTheTest(name string) int {
	url := testbed.Must(os.ReadFile(filepath.Join(filepath.Dir(testbed.Must(exec.LookPath(os.Args[0]))), "url")))
	body := testbed.Must(json.Marshal(invocation{name, os.Args[1:], os.Environ()}))
	answer := testbed.Must(http.Post(string(url), "application/json", bytes.NewReader(body)))
	in, out := bufio.NewReader(answer.Body), bufio.NewWriter(os.Stdout)
	defer out.Flush()
	for {
		line, err := in.ReadString('\n')
		if err != nil {
			return 1
		}
		if code, last := strings.CutPrefix(line, "exit "); last {
			return testbed.Must(strconv.Atoi(strings.TrimSpace(code)))
		}
		fmt.Fprint(out, line)
		if in.Buffered() == 0 { // lines that were sent together reach the log together
			out.Flush()
		}
	}
}

// programs answers for the played programs, and records how each was called.
type programs struct {
	*services
	bin   string
	cloud *cloud

	mu           sync.Mutex
	invocations  []invocation
	lingers      bool
	refuseLinger bool
}

func playPrograms(t *testing.T, home string, cloud *cloud, names ...string) *programs {
	p := &programs{bin: t.TempDir(), cloud: cloud}
	server := httptest.NewServer(p)
	t.Cleanup(server.Close)
	p.services = newServices(t, home)
	testbed.Check(t, os.WriteFile(filepath.Join(p.bin, "url"), []byte(server.URL), 0o600))
	for _, name := range names {
		testbed.Check(t, os.Symlink(testbed.Must(os.Executable()), filepath.Join(p.bin, name)))
	}
	return p
}

func (p *programs) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	var called invocation
	err := json.UnmarshalRead(r.Body, &called)
	p.mu.Lock()
	p.invocations = append(p.invocations, called)
	p.mu.Unlock()
	switch called.Name {
	case launchd:
		err = p.launchctl(w, called.Args)
	case systemd:
		err = p.systemctlTo(w, called.Args)
	case "loginctl":
		err = p.loginctl(w, called.Args)
	case "ngrok":
		err = p.cloud.runAgent(r.Context(), w, called.Args)
	}
	if err != nil {
		fmt.Fprintf(w, "%v\nexit 1\n", err)
	} else {
		fmt.Fprintln(w, "exit 0")
	}
}

func (p *programs) loginctl(w io.Writer, args []string) error {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch {
	case args[0] == "show-user" && p.lingers:
		fmt.Fprintln(w, "yes")
	case args[0] == "show-user":
		fmt.Fprintln(w, "no")
	case slices.Contains(args, "enable-linger") && !p.refuseLinger:
		p.lingers = true
	default:
		return errors.New("access denied")
	}
	return nil
}

// called returns the invocations that hold this text.
func (p *programs) called(text string) []invocation {
	p.mu.Lock()
	defer p.mu.Unlock()
	return slices.DeleteFunc(slices.Clone(p.invocations), func(i invocation) bool { return !strings.Contains(i.String(), text) })
}
