// Package server builds the servers under test, runs them as processes of their
// own, and reads from the kernel what they use.
package server

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"syscall"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/prometheus/procfs"
	"golang.org/x/sys/unix"
)

const timeout = 30 * time.Second // for a start or a stop

// A Process is a running server.
type Process struct {
	URL    string
	Stdin  io.WriteCloser // with Stdout, for stdio only
	Stdout io.Reader

	cmd    *exec.Cmd
	log    string
	cancel context.CancelFunc
	exited chan struct{}
}

// start runs a command with its standard error in a file. It ends with ctx.
func start(ctx context.Context, command, env []string, log string, stdio bool) (*Process, error) {
	logFile, err := os.Create(log)
	if err != nil {
		return nil, err
	}
	defer logFile.Close()
	p := &Process{log: log, exited: make(chan struct{})}
	ctx, p.cancel = context.WithCancel(ctx)
	p.cmd = exec.CommandContext(ctx, command[0], command[1:]...)
	p.cmd.Env, p.cmd.Stderr, p.cmd.WaitDelay = env, logFile, timeout
	p.cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	p.cmd.Cancel = func() error { return p.cmd.Process.Signal(syscall.SIGTERM) }
	if stdio {
		var inErr, outErr error
		p.Stdin, inErr = p.cmd.StdinPipe()
		p.Stdout, outErr = p.cmd.StdoutPipe()
		err = errors.Join(inErr, outErr)
	}
	if err == nil {
		err = p.cmd.Start()
	}
	if err != nil {
		p.cancel()
		return nil, err
	}
	go func() {
		_ = p.cmd.Wait() // an early exit fails the calls, and LogTail says why
		close(p.exited)
	}()
	if !stdio {
		if err := p.awaitReady(ctx); err != nil {
			p.Stop()
			return nil, err
		}
	}
	return p, nil
}

func (p *Process) awaitReady(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, timeout)
	defer cancel()
	for !p.ready(ctx) {
		select {
		case <-p.exited:
			return fmt.Errorf("it exited at start-up: %s", p.LogTail())
		case <-ctx.Done():
			return fmt.Errorf("it did not become ready: %s", p.LogTail())
		case <-time.After(10 * time.Millisecond):
		}
	}
	return nil
}

func (p *Process) ready(ctx context.Context) bool {
	log, _ := os.ReadFile(p.log)
	for line := range bytes.Lines(log) {
		var entry struct {
			Message string `json:"msg"`
			Public  string `json:"public"`
		}
		if json.Unmarshal(line, &entry) == nil && entry.Message == "listening" {
			p.URL = "http://" + entry.Public
			return succeeds(ctx, p.URL+"/ready")
		}
	}
	return false
}

func succeeds(ctx context.Context, address string) bool {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, address, nil)
	if err != nil {
		return false
	}
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return false
	}
	response.Body.Close()
	return response.StatusCode == http.StatusOK
}

// LogTail returns the end of the log.
func (p *Process) LogTail() string {
	log, _ := os.ReadFile(p.log)
	return string(bytes.TrimSpace(log[max(0, len(log)-600):]))
}

// Stop ends the process and waits for it.
func (p *Process) Stop() {
	if p.Stdin != nil {
		p.Stdin.Close()
	}
	p.cancel()
	<-p.exited
}

// CPU is the user and system time of all its threads. The process's CPU clock
// counts nanoseconds, where /proc counts hundredths of a second.
func (p *Process) CPU() (time.Duration, error) {
	const schedulerClock = 2 // as in clock_getcpuclockid(3)
	var used unix.Timespec
	err := unix.ClockGettime(int32(^p.cmd.Process.Pid<<3|schedulerClock), &used)
	return time.Duration(used.Nano()), err
}

// ResidentBytes reads /proc.
func (p *Process) ResidentBytes() (int, error) {
	proc, err := procfs.NewProc(p.cmd.Process.Pid)
	if err != nil {
		return 0, err
	}
	memory, err := proc.ProcSMapsRollup()
	return int(memory.Rss), err
}

// EndProfile has a Profiled bridge write its profile, and waits for it to exit.
func (p *Process) EndProfile() error {
	if err := p.cmd.Process.Signal(syscall.SIGUSR1); err != nil {
		return err
	}
	<-p.exited
	if !p.cmd.ProcessState.Success() {
		return fmt.Errorf("it wrote no profile: %s", p.LogTail())
	}
	return nil
}
