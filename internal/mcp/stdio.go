package mcp

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"aipibridge/internal/access"
	"aipibridge/internal/monitor"
	"aipibridge/internal/outcome"
)

// MaxUnread is how many responses, beyond its calls in flight, a session may leave unread.
const MaxUnread = 64

// ServeStdio answers the lines of in, until that or ctx ends, and then finishes the calls in flight.
func (s *Server) ServeStdio(ctx context.Context, in io.Reader, out io.Writer, grant access.Grant, maxBytes int) (err error) {
	limits := grant.Meter.Limits()
	room := int64(limits.Calls + MaxUnread)
	p := &pipe{
		server:     s,
		peer:       Peer{Grant: grant, Transport: Stdio, Session: new(Session)},
		unanswered: semaphore.NewWeighted(room),
		out:        out,
	}
	// In a goroutine, because nothing interrupts a read of standard input.
	ended := make(chan error, 1)
	go func() { ended <- p.read(ctx, in, maxBytes) }()
	select {
	case err = <-ended:
		// A host that has closed the input may take its time to read.
		if p.unanswered.Acquire(ctx, room) == nil {
			return err
		}
	case <-ctx.Done():
	}

	// Nothing interrupts a write to standard output either.
	grace, cancel := context.WithTimeout(context.Background(), limits.Timeout+time.Second)
	defer cancel()
	if p.unanswered.Acquire(grace, room) != nil {
		return errors.New("some answers were not delivered, because nothing reads standard output")
	}
	return err
}

// A pipe is the one session of stdio.
type pipe struct {
	server     *Server
	peer       Peer
	unanswered *semaphore.Weighted

	mu  sync.Mutex
	out io.Writer
}

func (p *pipe) read(ctx context.Context, in io.Reader, maxBytes int) error {
	reader := bufio.NewReaderSize(in, maxBytes+len("\r\n"))
	for {
		line, tooLong, err := reader.ReadLine()
		if errors.Is(err, io.EOF) {
			return nil
		}
		if err != nil {
			return err
		}
		switch {
		case tooLong || len(line) > maxBytes:
			p.refuse(withResponse(TooLarge(maxBytes), nil))
		case len(bytes.TrimSpace(line)) > 0:
			p.serve(ctx, line)
		}
		for tooLong {
			_, tooLong, _ = reader.ReadLine() // an error comes again at the next line
		}
	}
}

func (p *pipe) serve(ctx context.Context, line []byte) {
	defer p.server.recoverPanic()
	batch, refused := Parse(line, p.peer)
	if refused != nil {
		p.refuse(refused)
	} else if p.unanswered.Acquire(ctx, 1) == nil {
		p.server.Start(context.WithoutCancel(ctx), batch, p.send, func() { p.unanswered.Release(1) })
	}
}

func (p *pipe) refuse(refused *outcome.Refusal) {
	p.server.Monitor.Refused(monitor.Event{Reason: refused.Reason, Caller: p.peer.Grant.Name, Transport: Stdio, Detail: refused.Detail})
	p.send(Outgoing{Text: refused.Response})
}

func (p *pipe) send(message Outgoing) {
	p.mu.Lock()
	defer p.mu.Unlock()
	// A failure needs no more handling: a host that has gone also ends the input.
	_ = outcome.Deliver(message.Deliveries, func() error {
		_, err := p.out.Write(append(message.Text, '\n'))
		return err
	})
}
