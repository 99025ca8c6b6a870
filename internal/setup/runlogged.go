package setup

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	"gopkg.in/natefinch/lumberjack.v2"
)

// A log is at most this many megabytes, in each of the current file and the older ones.
const (
	logMegabytes = 5
	olderLogs    = 3
)

// The messages that RunLogged writes around a program's own.
const (
	started = "service started"
	stopped = "service stopped"
	failed  = "service failed"
)

// RunLogged runs a command with all its output in a rotating log, and passes
// signals on to it. launchd would only append to a file, for ever, and the ngrok
// agent rotates nothing.
func RunLogged(path string, command, environment []string) error {
	file := &logFile{Logger: lumberjack.Logger{Filename: path, MaxSize: logMegabytes, MaxBackups: olderLogs}}
	defer file.Close()
	log := slog.New(slog.NewJSONHandler(file, nil))

	cmd := exec.Command(command[0], command[1:]...)
	cmd.Env = environment
	cmd.Stdout = file
	cmd.Stderr = file
	cmd.WaitDelay = time.Second // in case a child of its own keeps the pipe open
	signals := make(chan os.Signal, 4)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM, syscall.SIGHUP)

	log.Info(started)
	var stopping atomic.Bool
	err := cmd.Start()
	if err == nil {
		go func() {
			for s := range signals {
				stopping.CompareAndSwap(false, s != syscall.SIGHUP)
				_ = cmd.Process.Signal(s) // fails only once it has ended
			}
		}()
		err = cmd.Wait()
	}
	if stopping.Load() {
		log.Info(stopped)
		return nil
	}
	err = fmt.Errorf("%s ended: %w", filepath.Base(command[0]), cmp.Or(err, errors.New("exit status 0")))
	log.Error(failed, "error", err.Error())
	return err
}

// A logFile begins again at its path when it has been deleted or renamed.
type logFile struct {
	lumberjack.Logger
	last os.FileInfo // of the path, at the last write
}

// Write reports no error, since a full disk would then close the program's output.
func (l *logFile) Write(p []byte) (int, error) {
	now, _ := os.Stat(l.Filename)
	if !os.SameFile(now, l.last) {
		_ = l.Close() // the next write opens the path
	}
	l.last = now
	_, _ = l.Logger.Write(p)
	return len(p), nil
}
