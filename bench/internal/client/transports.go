package client

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
)

// A Pool holds the idle connections that sessions share for their POSTs.
type Pool struct{ transport http.Transport }

// NewPool returns a pool with no connection yet.
func NewPool() *Pool {
	return &Pool{http.Transport{MaxIdleConnsPerHost: 1024, DisableCompression: true}}
}

// Close closes the idle connections.
func (p *Pool) Close() { p.transport.CloseIdleConnections() }

func dial(ctx context.Context, target Target, pool *Pool) (transport, error) {
	switch target.Transport {
	case Stdio:
		return &pipes{target.Stdin, scanLines(target.Stdout)}, nil
	case MCP:
		return &poster{ctx: ctx, pool: pool, target: target, url: target.URL + "/mcp"}, nil
	}
	s := &stream{poster: poster{ctx: ctx, pool: pool, target: target}}
	return s, s.open()
}

// A poster is Streamable HTTP with JSON answers, and the POST leg of SSE.
type poster struct {
	ctx    context.Context
	pool   *Pool
	target Target
	url    string
	answer bytes.Buffer
}

func (p *poster) do(method, address string, header http.Header, body io.Reader) (*http.Response, error) {
	request, err := http.NewRequestWithContext(p.ctx, method, address, body)
	if err != nil {
		return nil, err
	}
	request.Header = header
	if p.target.Token != "" {
		header.Set("Authorization", "Bearer "+p.target.Token)
	}
	response, err := p.pool.transport.RoundTrip(request)
	if err == nil && response.StatusCode != http.StatusOK && response.StatusCode != http.StatusAccepted {
		defer response.Body.Close()
		refusal, _ := io.ReadAll(io.LimitReader(response.Body, 300))
		return nil, fmt.Errorf("%s was answered %s: %s", method, response.Status, bytes.TrimSpace(refusal))
	}
	return response, err
}

func (p *poster) send(m message) error {
	header := http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	if m.method != "initialize" {
		header.Set("Mcp-Protocol-Version", revision)
	}
	if p.target.Raw {
		header.Set("Mcp-Method", m.method)
		header.Set("Mcp-Name", m.tool)
	}
	response, err := p.do(http.MethodPost, p.url, header, bytes.NewReader(m.body))
	if err != nil {
		return err
	}
	defer response.Body.Close()
	p.answer.Reset()
	_, err = p.answer.ReadFrom(response.Body)
	return err
}

func (p *poster) receive() ([]byte, error) { return p.answer.Bytes(), nil }
func (p *poster) close()                   {}

// A stream is HTTP+SSE. Every server here puts an event's data on one line.
type stream struct {
	poster
	body  io.Closer
	lines *bufio.Scanner
}

func (s *stream) open() error {
	response, err := s.do(http.MethodGet, s.target.URL+"/sse", http.Header{"Accept": {"text/event-stream"}}, nil)
	if err != nil {
		return err
	}
	s.body, s.lines = response.Body, scanLines(response.Body)
	if s.url, err = s.readEndpoint(); err != nil {
		s.close()
	}
	return err
}

func (s *stream) readEndpoint() (string, error) {
	endpoint, err := s.receive()
	if err != nil {
		return "", err
	}
	base, err := url.Parse(cmp.Or(s.target.PostURL, s.target.URL) + "/sse")
	if err != nil {
		return "", err
	}
	address, err := base.Parse(string(endpoint))
	if err != nil {
		return "", err
	}
	return address.String(), nil
}

func (s *stream) receive() ([]byte, error) {
	for s.lines.Scan() {
		if data, ok := bytes.CutPrefix(s.lines.Bytes(), []byte("data:")); ok {
			return bytes.TrimSpace(data), nil
		}
	}
	return nil, fmt.Errorf("the stream ended: %w", cmp.Or(s.lines.Err(), io.EOF))
}

func (s *stream) close() { s.body.Close() }

// pipes are stdio. They belong to the process, and close with it.
type pipes struct {
	stdin io.Writer
	lines *bufio.Scanner
}

func (p *pipes) send(m message) error {
	_, err := p.stdin.Write(append(m.body, '\n'))
	return err
}

func (p *pipes) receive() ([]byte, error) {
	if !p.lines.Scan() {
		return nil, fmt.Errorf("standard output ended: %w", cmp.Or(p.lines.Err(), io.EOF))
	}
	return p.lines.Bytes(), nil
}

func (p *pipes) close() {}

func scanLines(r io.Reader) *bufio.Scanner {
	lines := bufio.NewScanner(r)
	lines.Buffer(nil, 1<<20)
	return lines
}
