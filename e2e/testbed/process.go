package testbed

import (
	"bytes"
	"context"
	"maps"
	"os"
	"os/exec"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"
)

// Env holds a program's variables. A name without a prefix of its own gets the
// bridge's, so "TIMEOUT" is AIPI_BRIDGE_MCP_TIMEOUT. An empty value unsets.
type Env map[string]string

func (e Env) list() []string {
	var list []string
	for name, value := range e {
		if value == "" {
			continue
		}
		if !hasOwnName(name) {
			name = "AIPI_BRIDGE_MCP_" + name
		}
		list = append(list, name+"="+value)
	}
	return list
}

func hasOwnName(name string) bool {
	family, _, _ := strings.Cut(name, "_")
	switch family {
	case "AIPI", "NATS", "SSL", "XDG", "HOME", "PATH", "TMPDIR", "TZ":
		return true
	}
	return strings.HasPrefix(name, "GO")
}

// Command prepares a program under cmd/ with an empty home and only these variables,
// so it finds none of the user's own files. It inherits GOMAXPROCS alone.
func Command(t testing.TB, program string, env Env, args ...string) *exec.Cmd {
	t.Helper()
	cmd := exec.Command(Binary(t, program), args...)
	home := t.TempDir()
	all := Env{"HOME": home, "GOMAXPROCS": os.Getenv("GOMAXPROCS"), "GORACE": "atexit_sleep_ms=0"}
	// The system-wide folders too, which default to /etc/xdg and the like.
	all["XDG_CONFIG_DIRS"] = home
	all["XDG_DATA_DIRS"] = home
	all["TUNNEL_CHECK"] = "0" // so that no bridge dials its PUBLIC_URL unless the test means it to
	if len(args) > 1 && args[1] == "list" {
		// The lists ask a running bridge, which must never be one on the default ports.
		all["PORT"] = "0"
		all["ADMIN_ADDR"] = "127.0.0.1:0"
	}
	maps.Copy(all, env)
	cmd.Env = all.list()
	return cmd
}

// Ulimit makes a command run under the shell's ulimit with these arguments.
func Ulimit(cmd *exec.Cmd, arguments string) {
	cmd.Args = append([]string{"sh", "-c", "ulimit " + arguments + ` && exec "$@"`, "sh"}, cmd.Args...)
	cmd.Path = "/bin/sh"
}

// Output is what a program left behind.
type Output struct {
	Stdout, Stderr string
	Code           int // -1 when a signal ended it
}

// Run runs `aipi-bridge` with these arguments to its end.
func Run(t testing.TB, env Env, args ...string) Output {
	t.Helper()
	return Start(t, Command(t, "bridge", env, args...)).Wait()
}

// Succeeds runs a `aipi-bridge` command that must succeed, and returns its standard output.
func Succeeds(t testing.TB, env Env, args ...string) string {
	t.Helper()
	out := Run(t, env, args...)
	if out.Code != 0 {
		t.Fatalf("bridge %q exits with %d:\n%s%s", args, out.Code, out.Stdout, out.Stderr)
	}
	return out.Stdout
}

// Fails runs a `aipi-bridge` command that must fail, saying this on standard error.
func Fails(t testing.TB, saying string, env Env, args ...string) Output {
	t.Helper()
	out := Run(t, env, args...)
	if out.Code <= 0 || !strings.Contains(out.Stderr, saying) {
		t.Errorf("bridge %q exits with %d, want a failure that says %q:\n%s%s", args, out.Code, saying, out.Stdout, out.Stderr)
	}
	return out
}

// RunProgram runs an outside program in dir, and returns its standard output if it succeeds.
func RunProgram(t testing.TB, dir, program string, args ...string) string {
	t.Helper()
	cmd := exec.Command(program, args...)
	var stderr bytes.Buffer
	cmd.Dir = dir
	cmd.Stderr = &stderr
	stdout, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, stdout, &stderr)
	}
	return strings.TrimSpace(string(stdout))
}

// A Process is a running program whose output is kept.
type Process struct {
	t              testing.TB
	cmd            *exec.Cmd
	stdout, stderr Transcript
	exited         context.Context
}

// Start starts a program, and kills it at the end of the test if it still runs.
// It keeps the output, unless cmd already sends that elsewhere.
func Start(t testing.TB, cmd *exec.Cmd) *Process {
	t.Helper()
	exited, markExited := context.WithCancel(context.Background())
	p := &Process{t: t, cmd: cmd, exited: exited}
	if cmd.Stdout == nil {
		cmd.Stdout = &p.stdout
	}
	if cmd.Stderr == nil {
		cmd.Stderr = &p.stderr
	}
	err := cmd.Start()
	go func() {
		_ = cmd.Wait() // the exit code tells
		markExited()
	}()
	Check(t, err)
	t.Cleanup(func() {
		p.Kill()
		if _, report, found := strings.Cut(p.Stderr(), "WARNING: DATA RACE"); found {
			t.Errorf("data race in %s:%.6000s", cmd.Args[0], report)
		}
		if log := p.Stderr(); t.Failed() && log != "" {
			t.Logf("standard error of %s ends:\n%s", strings.Join(cmd.Args, " "), log[max(0, len(log)-4000):])
		}
	})
	return p
}

// PID is the process id.
func (p *Process) PID() int { return p.cmd.Process.Pid }

// Stdout is the standard output so far.
func (p *Process) Stdout() string { return p.stdout.String() }

// Stderr is the standard error so far.
func (p *Process) Stderr() string { return p.stderr.String() }

// Exited reports whether the process has ended.
func (p *Process) Exited() bool { return p.exited.Err() != nil }

// Signal sends a signal.
func (p *Process) Signal(signal os.Signal) {
	p.t.Helper()
	Check(p.t, p.cmd.Process.Signal(signal))
}

// Pause sends SIGSTOP, and returns once it has taken effect. SIGCONT ends the pause.
func (p *Process) Pause() {
	p.t.Helper()
	p.Signal(syscall.SIGSTOP)
	Eventually(p.t, "the process is paused", func() bool {
		pid, _ := syscall.Wait4(p.PID(), nil, syscall.WUNTRACED|syscall.WNOHANG, nil)
		return pid == p.PID()
	})
}

// Wait waits for the process to end by itself.
func (p *Process) Wait() Output {
	p.t.Helper()
	select {
	case <-p.exited.Done():
	case <-time.After(Patience):
		p.t.Fatal("gave up waiting until the process ends")
	}
	return Output{Stdout: p.Stdout(), Stderr: p.Stderr(), Code: p.cmd.ProcessState.ExitCode()}
}

// Stop sends SIGTERM and waits.
func (p *Process) Stop() Output {
	p.t.Helper()
	p.Signal(syscall.SIGTERM)
	return p.Wait()
}

// Kill ends the process as a crash would.
func (p *Process) Kill() {
	_ = p.cmd.Process.Kill() // fails only when it has already ended
	<-p.exited.Done()
}

// A Transcript collects what several goroutines write.
type Transcript struct {
	mu   sync.Mutex
	text bytes.Buffer
}

func (t *Transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.Write(p)
}

func (t *Transcript) String() string {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.text.String()
}
