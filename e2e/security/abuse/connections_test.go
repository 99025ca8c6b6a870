//go:build linux && !race

package abuse

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"
	"time"

	"aipibridge/e2e/testbed"
)

var ping = testbed.Request(1, "ping", "{}")

func TestManyBadTokens(t *testing.T) {
	const peers = 32
	each := sized(200, 10_000)
	lt := startLoadTest(t)
	lt.underLoad(func() error {
		return lt.withPeers(peers, func(i int, p *peer) error {
			for n := range each {
				request := head("GET", "/sse", fmt.Sprintf("wrong-token-0123456789-%d-%d", i, n))
				if i%2 == 0 { // the others share the valid caller's address
					request += fmt.Sprintf("X-Forwarded-For: 2001:db8:%x:%x::1\r\n", i, n)
				}
				response, err := p.ask(request + "\r\n")
				if err != nil || response.Status != http.StatusUnauthorized {
					return fmt.Errorf("a wrong token got %d, %w", response.Status, err)
				}
			}
			return nil
		})
	})
	lt.wantMetric(peers*each, "refusals_total", "reason", "invalid_token")
}

// trickle sends the start of a request and then a byte a second, until the bridge hangs up.
func (lt *loadTest) trickle(start string) func() error {
	return func() error {
		return lt.withPeers(2*maxConnections(), func(_ int, p *peer) error {
			gone := make(chan struct{})
			go func() {
				_, _ = io.Copy(io.Discard, p) // a reset is a hang-up too
				close(gone)
			}()
			p.send(start)
			for range int(testbed.Patience / time.Second) {
				select {
				case <-gone:
					return nil
				case <-time.After(time.Second):
					p.send(" ")
				}
			}
			return fmt.Errorf("a slow peer is still connected after %v", testbed.Patience)
		})
	}
}

func TestSlowHeaders(t *testing.T) {
	lt := startLoadTest(t)
	lt.underLoad(lt.trickle(head("POST", "/mcp", "") + "X-Padding: " + strings.Repeat("x", 15<<10)))
}

// nearlyWhole is a request of the largest size without its last hundred bytes.
func nearlyWhole(token string) string {
	request := post("/mcp", token, strings.Repeat(" ", 64<<10))
	return request[:len(request)-100]
}

func TestSlowBodiesWithoutAToken(t *testing.T) {
	lt := startLoadTest(t)
	lt.underLoad(lt.trickle(nearlyWhole("")))
}

func TestSlowBodiesFromAnotherCaller(t *testing.T) {
	lt := startLoadTest(t)
	lt.underLoad(lt.trickle(nearlyWhole(meteredToken)))
}

func TestIdlePeers(t *testing.T) {
	parallelUnlessFull(t)
	for name, request := range map[string]string{
		"silent":                "",
		"after a health check":  head("GET", "/health", "") + "\r\n",
		"after a valid request": post("/mcp", unmeteredToken, ping),
	} {
		t.Run(name, func(t *testing.T) {
			lt := startLoadTest(t)
			lt.underLoad(func() error {
				err := lt.withPeers(3*maxConnections(), func(_ int, p *peer) error {
					p.send(request)
					return nil
				})
				open, uncounted := lt.process.FileDescriptorsLen()
				if open > maxConnections()+32 {
					return fmt.Errorf("%d descriptors are open", open)
				}
				return errors.Join(err, uncounted)
			})
			lt.wantMetric(1, "refusals_total", "reason", "too_many_connections")
		})
	}
}

func TestStreamsThatAreNeverRead(t *testing.T) {
	streams := sized(2, 64)
	lt := startLoadTest(t)
	lt.underLoad(func() error {
		return lt.withPeers(streams, func(_ int, stream *peer) error {
			endpoint, err := stream.openStream(unmeteredToken)
			if err != nil {
				return err
			}
			request := post(endpoint, unmeteredToken, testbed.Request(1, "tools/list", "{}"))
			for {
				// Some refusals close the connection.
				poster, err := lt.dial()
				response := testbed.Response{Status: http.StatusAccepted}
				for err == nil && response.Status == http.StatusAccepted {
					response, err = poster.ask(request)
				}
				if err != nil || response.Reason() == "unknown_session" {
					return err
				}
				poster.Close()
				time.Sleep(100 * time.Millisecond)
			}
		})
	})
	lt.wantMetric(streams, "sessions_closed_total", "reason", "stalled")
}

func TestResponsesThatAreNeverRead(t *testing.T) {
	requests := strings.Repeat(post("/mcp", unmeteredToken, testbed.Request(1, "tools/list", "{}")), 100)
	lt := startLoadTest(t)
	lt.underLoad(func() error {
		return lt.withPeers(sized(2, 64), func(_ int, p *peer) error {
			// The sockets fill in both directions, and the write that then waits fails when the bridge hangs up.
			for range 1000 {
				if !p.send(requests) {
					return nil
				}
			}
			return errors.New("the bridge answers without end a peer that reads nothing")
		})
	})
}
