package natsclient

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"time"
)

var errSilent = errors.New("does not answer")

// A socket is the TCP connection of one link. It gives up on a server that stays silent.
type socket struct {
	net.Conn // nil until Dial succeeds
	link     *link
	silence  time.Duration

	// These change only during the handshake, which nats.go runs on the dialling goroutine.
	heard     bool
	failure   error // clearer than what nats.go makes of it
	interrupt func() bool
}

// Dial implements nats.CustomDialer.
func (s *socket) Dial(network, address string) (net.Conn, error) {
	dialer := net.Dialer{Timeout: s.silence}
	conn, err := dialer.DialContext(s.link.lost, network, address)
	if err != nil {
		s.fail(address, err)
		return nil, err
	}
	s.Conn, s.interrupt = conn, context.AfterFunc(s.link.lost, func() { conn.Close() })
	return s, nil
}

func (s *socket) Read(p []byte) (int, error) {
	if s.heard {
		return s.Conn.Read(p)
	}
	_ = s.SetReadDeadline(time.Now().Add(s.silence)) // both fail only when the read does
	n, err := s.Conn.Read(p)
	_ = s.SetReadDeadline(time.Now().Add(handshakeTimeout))
	if s.heard = n > 0; !s.heard {
		s.fail(s.RemoteAddr().String(), err)
	}
	return n, err
}

func (s *socket) fail(address string, err error) {
	switch {
	case os.IsTimeout(err):
		s.failure = fmt.Errorf("%s %w", address, errSilent)
	case s.Conn != nil:
		s.failure = fmt.Errorf("%s hung up without a greeting", address)
	default:
		s.failure = err
	}
}

// endHandshake leaves it to the link to close the socket, once that has been read.
func (s *socket) endHandshake() {
	if s.interrupt != nil {
		s.interrupt()
	}
}
