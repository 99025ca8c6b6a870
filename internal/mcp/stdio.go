package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"sync"

	"golang.org/x/sync/errgroup"

	"aipibridge/internal/tools"
)

// Backlog is how many responses, beyond its calls in flight, a peer may leave unread.
const Backlog = 64

// ServeStdio answers the lines of in, until that or stop ends, and then
// finishes the calls in flight.
func (s *Server) ServeStdio(stop context.Context, in io.Reader, out io.Writer, grant tools.Grant, maxBytes int) error {
	peer := Peer{Grant: grant, Transport: Stdio, Session: new(Session)}
	sink := &lineSink{out: out}
	var running errgroup.Group
	running.SetLimit(grant.Quota.Limits().Calls + Backlog)
	defer running.Wait() //nolint:errcheck // nothing in it fails

	for lines := readLines(stop, in, maxBytes); ; {
		var line line
		select {
		case <-stop.Done():
			return nil
		case line = <-lines:
		}
		if errors.Is(line.err, bufio.ErrBufferFull) {
			sink.Notify(TooLarge(maxBytes).Response())
			continue
		}
		if len(bytes.TrimSpace(line.text)) > 0 {
			if exchange, refused := s.Read(line.text, peer); refused != nil {
				sink.Notify(refused.Response())
			} else {
				exchange.Begin(context.WithoutCancel(stop))
				running.Go(func() error { exchange.Finish(sink); return nil })
			}
		}
		if errors.Is(line.err, io.EOF) {
			return nil
		} else if line.err != nil {
			return line.err
		}
	}
}

type line struct {
	text []byte
	err  error // bufio.ErrBufferFull for a line that was too long, and has been skipped
}

// readLines reads in a goroutine, because nothing interrupts a read of standard input.
func readLines(stop context.Context, in io.Reader, maxBytes int) <-chan line {
	lines := make(chan line)
	go func() {
		reader := bufio.NewReaderSize(in, maxBytes+len("\r\n"))
		for {
			text, err := reader.ReadSlice('\n')
			next := line{bytes.Clone(text), err}
			for errors.Is(err, bufio.ErrBufferFull) {
				_, err = reader.ReadSlice('\n')
			}
			select {
			case lines <- next:
			case <-stop.Done():
				return
			}
			if next.err != nil && !errors.Is(next.err, bufio.ErrBufferFull) {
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
	if delivered != nil {
		delivered()
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	_, _ = l.out.Write(slices.Concat(message, []byte("\n"))) // a host that has gone also ends the input
}
