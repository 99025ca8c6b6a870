package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"aipibridge/internal/access"
	"aipibridge/internal/outcome"
	"aipibridge/internal/telemetry"
)

// Backlog is how many responses, beyond its calls in flight, a peer may leave unread.
const Backlog = 64

// ServeStdio answers the lines of in, until that or stop ends, and then
// finishes the calls in flight.
func (s *Server) ServeStdio(stop context.Context, in io.Reader, out io.Writer, grant access.Grant, maxBytes int) error {
	served := make(chan error, 1)
	go func() {
		defer func() {
			if cause := recover(); cause != nil {
				s.recorder.Panicked("stdio", cause)
				served <- errors.New("stdio panicked: the log has its stack")
			}
		}()
		served <- s.serveLines(stop, in, out, grant, maxBytes)
	}()
	select {
	case err := <-served:
		return err
	case <-stop.Done():
	}
	// Nothing interrupts a write to standard output.
	select {
	case err := <-served:
		return err
	case <-time.After(grant.Meter.Limits().Timeout + time.Second):
		return errors.New("some answers were not delivered, because nothing reads standard output")
	}
}

func (s *Server) serveLines(stop context.Context, in io.Reader, out io.Writer, grant access.Grant, maxBytes int) error {
	peer := Peer{Grant: grant, Transport: Stdio, Session: new(Session)}
	sink := &lineSink{out: out}
	var running errgroup.Group
	running.SetLimit(grant.Meter.Limits().Calls + Backlog)
	defer running.Wait() //nolint:errcheck // nothing in it fails

	answer := func(text []byte) *outcome.Refusal {
		exchange, refused := s.Read(text, peer)
		if refused == nil {
			exchange.Begin(context.WithoutCancel(stop))
			running.Go(func() error { exchange.Finish(sink); return nil })
		}
		return refused
	}
	for lines := readLines(stop, in, maxBytes); ; {
		var next line
		select {
		case <-stop.Done():
			return nil
		case next = <-lines:
		}
		var refused *outcome.Refusal
		if len(next.text) > maxBytes {
			refused = withResponse(TooLarge(maxBytes), nil, "")
		} else if len(bytes.TrimSpace(next.text)) > 0 {
			refused = answer(next.text)
		}
		if refused != nil {
			s.recorder.Refused(telemetry.Refusal{Reason: refused.Reason, Caller: grant.Name, Transport: Stdio, Detail: refused.Detail})
			sink.Notify(refused.Response)
		}
		if errors.Is(next.err, io.EOF) {
			return nil
		} else if next.err != nil {
			return next.err
		}
	}
}

type line struct {
	text []byte // without its ending; of a line that is too long, enough to tell
	err  error  // what ended the input after it
}

// readLines reads in a goroutine, because nothing interrupts a read of standard input.
func readLines(stop context.Context, in io.Reader, maxBytes int) <-chan line {
	lines := make(chan line)
	go func() {
		reader := bufio.NewReaderSize(in, maxBytes+len("\r\n"))
		for err := error(nil); err == nil; {
			var text []byte
			text, err = reader.ReadSlice('\n')
			text = bytes.Clone(bytes.TrimSuffix(bytes.TrimSuffix(text, []byte("\n")), []byte("\r")))
			for errors.Is(err, bufio.ErrBufferFull) {
				_, err = reader.ReadSlice('\n')
			}
			select {
			case lines <- line{text, err}:
			case <-stop.Done():
				return
			}
		}
	}()
	return lines
}

type lineSink struct {
	mu  sync.Mutex
	out io.Writer
}

func (l *lineSink) Notify(message []byte) { l.Respond(message, nil) }

func (l *lineSink) Respond(message []byte, delivered func()) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// A failure needs no more handling: a host that has gone also ends the input.
	if _, err := l.out.Write(slices.Concat(message, []byte("\n"))); err == nil && delivered != nil {
		delivered()
	}
}
