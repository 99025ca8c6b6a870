//go:build linux

package soak

import (
	"bufio"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/go-json-experiment/json"
	"golang.org/x/sys/unix"

	"aipibridge/e2e/testbed"
)

type listeners struct {
	Public string `json:"public"`
	Admin  string `json:"admin"`
}

// A logPipe is the bridge's standard error: a named pipe of one page, whose reader
// can stall, go away and come back.
type logPipe struct {
	t              *testing.T
	path           string
	reader, writer *os.File
	listening      chan listeners

	reading  sync.WaitGroup
	stalled  sync.Mutex
	warnings []string
}

func newLogPipe(t *testing.T) *logPipe {
	p := &logPipe{t: t, path: filepath.Join(t.TempDir(), "log"), listening: make(chan listeners, 1)}
	testbed.Check(t, unix.Mkfifo(p.path, 0o600))
	p.openReader()
	t.Cleanup(func() {
		p.closeReader()
		p.writer.Close()
		if t.Failed() {
			t.Logf("the bridge's last warnings:\n%s", strings.Join(p.warnings[max(0, len(p.warnings)-25):], "\n"))
		}
	})
	testbed.Must(unix.FcntlInt(p.writer.Fd(), unix.F_SETPIPE_SZ, os.Getpagesize()))
	return p
}

func (p *logPipe) openReader() {
	p.reader = testbed.Must(os.OpenFile(p.path, os.O_RDONLY|unix.O_NONBLOCK, 0))
	if p.writer == nil {
		p.writer = testbed.Must(os.OpenFile(p.path, os.O_WRONLY, 0))
	}
	lines := bufio.NewScanner(p.reader)
	p.reading.Go(func() {
		for lines.Scan() {
			p.read(lines.Text())
		}
	})
}

func (p *logPipe) closeReader() {
	p.reader.Close()
	p.reading.Wait()
}

func (p *logPipe) read(line string) {
	p.stalled.Lock()
	defer p.stalled.Unlock()
	if strings.Contains(line, "panic") || strings.Contains(line, "DATA RACE") {
		p.t.Errorf("the bridge logs: %s", line)
	}
	if !strings.Contains(line, `"level":"INFO"`) {
		p.warnings = append(p.warnings, line)
	}
	// A kill can leave half a line before the next bridge's first.
	var addresses listeners
	if start := strings.LastIndex(line, `{"time"`); start >= 0 && strings.Contains(line[start:], `"msg":"listening"`) &&
		json.Unmarshal([]byte(line[start:]), &addresses) == nil {
		p.listening <- addresses
	}
}
