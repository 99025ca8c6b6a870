//go:build linux && !race

package abuse

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"

	"golang.org/x/sync/errgroup"

	"aipibridge/e2e/testbed"
)

// A peer is one connection to the bridge, on which anything can be sent.
type peer struct {
	net.Conn
	in *bufio.Reader
}

func (lt *loadTest) dial() (*peer, error) {
	conn, err := new(net.Dialer).DialContext(lt.ctx, "tcp", lt.Addr)
	if err != nil {
		return nil, err
	}
	context.AfterFunc(lt.ctx, func() { conn.Close() })
	return &peer{conn, bufio.NewReader(conn)}, nil
}

func head(method, path, token string) string {
	text := method + " " + path + " HTTP/1.1\r\nHost: bridge\r\n"
	if token != "" {
		text += "Authorization: Bearer " + token + "\r\n"
	}
	return text
}

func post(path, token, body string, headers ...string) string {
	return head("POST", path, token) + strings.Join(append(headers, fmt.Sprintf("Content-Length: %d\r\n\r\n", len(body))), "\r\n") + body
}

// ask reads while it writes, since a refusal may come before the request's end.
func (p *peer) ask(request string) (testbed.Response, error) {
	go p.send(request)
	response, err := http.ReadResponse(p.in, nil)
	if err != nil {
		return testbed.Response{}, err
	}
	body, err := io.ReadAll(response.Body)
	return testbed.Response{Status: response.StatusCode, Header: response.Header, Body: string(body)}, err
}

// send reports whether the bridge still takes bytes.
func (p *peer) send(text string) bool {
	_, err := io.WriteString(p, text)
	return err == nil
}

// openStream returns the endpoint, and reads no further.
func (p *peer) openStream(token string) (string, error) {
	p.send(head("GET", "/sse", token) + "\r\n")
	for {
		line, err := p.in.ReadString('\n')
		if endpoint, found := strings.CutPrefix(line, "data: "); found || err != nil {
			return strings.TrimSpace(endpoint), err
		}
	}
}

// askOnce asks on a connection of its own.
func (lt *loadTest) askOnce(request string) (testbed.Response, error) {
	p, err := lt.dial()
	if err != nil {
		return testbed.Response{}, err
	}
	defer p.Close()
	return p.ask(request)
}

// withPeers connects this many peers and runs act for each, side by side. They come in
// waves of a quarter of the limit, and the valid caller must get through after each.
func (lt *loadTest) withPeers(peers int, act func(i int, p *peer) error) error {
	var acting errgroup.Group
	for i := 1; i <= peers; i++ {
		p, err := lt.dial()
		if err != nil {
			return err
		}
		acting.Go(func() error { return act(i, p) })
		if i%(maxConnections()/4) == 0 || i == peers {
			lt.awaitServed()
		}
	}
	if err := acting.Wait(); err != nil {
		return err
	}
	return lt.ctx.Err()
}
