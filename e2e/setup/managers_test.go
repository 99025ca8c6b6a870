//go:build linux

package setup

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"howett.net/plist"

	"aipibridge/e2e/testbed"
)

// services runs what a unit or a property list defines, with only the environment that it names.
type services struct {
	home string

	mu      sync.Mutex
	jobs    map[string]*job   // by unit name or label
	enabled map[string]string // a unit's path
	starts  []string
	// noSession is as under su, where the user's service manager is out of reach.
	noSession bool
}

type job struct {
	cmd   *exec.Cmd
	ended chan struct{}
}

func (j *job) running() bool {
	select {
	case <-j.ended:
		return false
	default:
		return true
	}
}

func newServices(t *testing.T, home string) *services {
	s := &services{home: home, jobs: map[string]*job{}, enabled: map[string]string{}}
	t.Cleanup(s.powerOff)
	return s
}

// start needs the lock, as does stop.
func (s *services) start(name string, command, env []string) error {
	j := &job{exec.Command(command[0], command[1:]...), make(chan struct{})}
	j.cmd.Dir, j.cmd.Env = "/", append([]string{"HOME=" + s.home, "GORACE=atexit_sleep_ms=0"}, env...)
	j.cmd.SysProcAttr = &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGTERM}
	if err := j.cmd.Start(); err != nil {
		return err
	}
	go func() {
		_ = j.cmd.Wait() // its log tells
		close(j.ended)
	}()
	s.jobs[name], s.starts = j, append(s.starts, name)
	return nil
}

func (s *services) stop(name string) {
	if j := s.jobs[name]; j != nil {
		_ = j.cmd.Process.Signal(syscall.SIGTERM)
		<-j.ended
	}
}

func (s *services) powerOff() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, j := range s.jobs {
		if j.running() {
			_ = syscall.Kill(-j.cmd.Process.Pid, syscall.SIGKILL)
		}
		<-j.ended
	}
	clear(s.jobs)
}

// reboot starts only what a boot and a login would.
func (s *services) reboot() (err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for name := range s.jobs {
		s.stop(name)
	}
	clear(s.jobs)
	for name := range s.enabled {
		err = errors.Join(err, s.startUnit(name))
	}
	agents, _ := os.ReadDir(filepath.Join(s.home, "Library", "LaunchAgents"))
	for _, agent := range agents {
		err = errors.Join(err, s.bootstrap(filepath.Join(s.home, "Library", "LaunchAgents", agent.Name())))
	}
	return err
}

// started returns the services that were started since it was last called.
func (s *services) started() string {
	s.mu.Lock()
	defer s.mu.Unlock()
	names := strings.NewReplacer("local.", "", ".service", "").Replace(strings.Join(s.starts, " "))
	s.starts = nil
	return names
}

func (s *services) runningCount() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(slices.DeleteFunc(slices.Collect(maps.Values(s.jobs)), func(j *job) bool { return !j.running() }))
}

// launchctl behaves as launchctl(1) says. As with the real one, bootout returns before the job has ended.
func (s *services) launchctl(w io.Writer, args []string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	label, inDomain := strings.CutPrefix(args[1]+"/", "gui/"+strconv.Itoa(os.Getuid())+"/")
	label = strings.TrimSuffix(label, "/")
	j := s.jobs[label]
	switch {
	case !inDomain, s.noSession:
		return errors.New("could not find domain")
	case args[0] == "bootstrap":
		return s.bootstrap(args[2])
	case args[0] == "enable":
	case j == nil:
		return fmt.Errorf("Bad request.\nCould not find service %q in domain", label)
	case args[0] == "print" && j.running():
		fmt.Fprintf(w, "%s = {\n\tstate = running\n}\n", args[1])
	case args[0] == "print":
		fmt.Fprintf(w, "%s = {\n\tstate = not running\n}\n", args[1])
	case args[0] == "bootout":
		_ = j.cmd.Process.Signal(syscall.SIGTERM)
		go func() {
			<-j.ended
			time.Sleep(200 * time.Millisecond)
			s.mu.Lock()
			defer s.mu.Unlock()
			delete(s.jobs, label)
		}()
	default:
		return errors.New("unrecognized subcommand")
	}
	return nil
}

func (s *services) bootstrap(path string) error {
	var agent struct {
		Label                string
		ProgramArguments     []string
		EnvironmentVariables map[string]string
		RunAtLoad, KeepAlive bool
	}
	text, _ := os.ReadFile(path)
	if _, err := plist.Unmarshal(text, &agent); err != nil || s.jobs[agent.Label] != nil || !agent.RunAtLoad || !agent.KeepAlive {
		return errors.New("bootstrap failed: 5: Input/output error")
	}
	var env []string
	for name, value := range agent.EnvironmentVariables {
		env = append(env, name+"="+value)
	}
	return s.start(agent.Label, agent.ProgramArguments, env)
}

func (s *services) systemctl(args []string) error { return s.systemctlTo(io.Discard, args) }

func (s *services) systemctlTo(w io.Writer, args []string) error {
	s.mu.Lock()
	defer s.mu.Unlock()
	name := filepath.Base(args[len(args)-1])
	if s.noSession {
		return errors.New("failed to connect to bus")
	}
	switch args[0] + " " + args[1] {
	case "--user daemon-reload":
	case "--user enable":
		s.enabled[name] = args[2]
	case "--user disable":
		delete(s.enabled, name)
	case "--user stop":
		s.stop(name)
	case "--user restart":
		s.stop(name)
		return s.startUnit(name)
	case "--user show":
		if j := s.jobs[name]; j != nil && j.running() {
			fmt.Fprintln(w, "ActiveState=active")
		} else {
			fmt.Fprintln(w, "ActiveState=inactive")
		}
	default:
		return errors.New("unknown command")
	}
	return nil
}

var (
	quotedWord = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)
	specifier  = regexp.MustCompile(`%.`)
	variable   = regexp.MustCompile(`\$(\$|\w+)`)
)

// startUnit expands every specifier and variable to nothing, so that one which was not escaped shows.
func (s *services) startUnit(name string) error {
	text, err := os.ReadFile(s.enabled[name])
	if err != nil {
		return err
	}
	unescape := func(pattern *regexp.Regexp, text string) string {
		return pattern.ReplaceAllStringFunc(text, func(match string) string { return map[string]string{"%%": "%", "$$": "$"}[match] })
	}
	values := map[string][]string{}
	for line := range strings.Lines(unescape(specifier, string(text))) {
		key, words, _ := strings.Cut(line, "=")
		if key == "ExecStart" {
			words = unescape(variable, words)
		}
		for _, word := range quotedWord.FindAllString(words, -1) {
			values[key] = append(values[key], testbed.Must(strconv.Unquote(word)))
		}
	}
	return s.start(name, values["ExecStart"], values["Environment"])
}
