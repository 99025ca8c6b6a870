package testbed

import (
	"net"
	"sync"
	"testing"
)

// A Proxy is a TCP link that a test can break.
type Proxy struct {
	Addr string

	target string
	mu     sync.Mutex
	thawed *sync.Cond
	cut    bool
	frozen bool
	conns  map[net.Conn]struct{}
}

// StartProxy forwards a free loopback port to the target's host and port.
func StartProxy(t testing.TB, target string) *Proxy {
	t.Helper()
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	Check(t, err)
	p := &Proxy{Addr: listener.Addr().String(), target: target, conns: map[net.Conn]struct{}{}}
	p.thawed = sync.NewCond(&p.mu)
	var running sync.WaitGroup
	running.Go(func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			running.Go(func() { p.forward(client) })
		}
	})
	t.Cleanup(func() {
		listener.Close()
		p.Cut()
		running.Wait()
	})
	return p
}

// DeadEnd returns an address that hangs up on everyone. Unlike a closed port, it
// cannot turn out to be some other program's.
func DeadEnd(t testing.TB) string {
	t.Helper()
	return StartProxy(t, "").Addr
}

// Cut closes every connection, losing what Freeze held, and hangs up on new ones.
func (p *Proxy) Cut() {
	p.mu.Lock()
	defer p.mu.Unlock()
	for conn := range p.conns {
		conn.Close()
	}
	p.cut = true
	p.frozen = false
	p.thawed.Broadcast()
}

// Freeze holds all bytes in both directions while the connections stay open.
func (p *Proxy) Freeze() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.frozen = true
}

// Restore undoes Cut and Freeze. Bytes that were held are delivered.
func (p *Proxy) Restore() {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.cut = false
	p.frozen = false
	p.thawed.Broadcast()
}

func (p *Proxy) forward(client net.Conn) {
	defer p.release(client)
	if !p.admit(client) {
		return
	}
	server, err := net.Dial("tcp", p.target)
	if err != nil {
		return
	}
	defer p.release(server)
	if !p.admit(server) {
		return
	}
	var back sync.WaitGroup
	back.Go(func() { p.pump(client, server) })
	p.pump(server, client)
	back.Wait()
}

func (p *Proxy) admit(conn net.Conn) bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.conns[conn] = struct{}{}
	return !p.cut
}

func (p *Proxy) release(conn net.Conn) {
	conn.Close()
	p.mu.Lock()
	defer p.mu.Unlock()
	delete(p.conns, conn)
}

func (p *Proxy) pump(to, from net.Conn) {
	defer to.Close()
	buffer := make([]byte, 32<<10)
	for {
		n, readErr := from.Read(buffer)
		p.mu.Lock()
		for p.frozen {
			p.thawed.Wait()
		}
		p.mu.Unlock()
		if _, err := to.Write(buffer[:n]); err != nil || readErr != nil {
			return
		}
	}
}
