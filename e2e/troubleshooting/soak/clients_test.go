//go:build linux

package soak

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const (
	clientCount = 8
	callPause   = 100 * time.Millisecond
	callTimeout = 3 * time.Second
	// retryTime is well inside the default window of repeats.
	retryTime = 20 * time.Second

	noAnswer     = "no answer"
	noConnection = "no connection"
)

func clientName(n int) string { return fmt.Sprint("client-", n) }

// A client is a vendor with the official Go library. It comes and goes over both
// transports, hangs up in mid-call, and repeats its creates.
type client struct {
	*soak
	ctx           context.Context
	prefix, token string
	random        *rand.Rand
	transport     http.Transport
	session       *mcp.ClientSession
	sessions      int
	at            *bridge // where the session is
}

// An attempt is one call and what came of it.
type attempt struct {
	outcome string // "ok", a failure's first word, noAnswer or noConnection
	taskID  string
}

func (s *soak) runClient(ctx context.Context, n int) {
	c := &client{soak: s, ctx: ctx, random: rand.New(rand.NewPCG(*seed, uint64(n+1)))}
	c.prefix, c.token = s.credential(n)
	defer c.leave()
	defer func() {
		if c.sessions == 0 {
			s.t.Errorf("%s never connected", clientName(n))
		}
	}()
	for round := 0; ctx.Err() == nil; round++ {
		to := s.bridge.Load()
		switch c.random.IntN(8) {
		case 0:
			c.leave()
		case 1:
			c.call(to, "gtd_task_list", nil)
		case 2:
			c.call(to, "gtd_task_search", map[string]string{"query": "garden gate"})
		case 3:
			c.call(to, "internal_docs_query", map[string]string{"query": "backups"})
		case 4:
			c.call(to, "bridge_chat", map[string]string{"query": fmt.Sprint("What is next? ", round)})
		case 5:
			c.call(to, "random_roll", map[string]string{"notation": "2d6"})
		default:
			c.createAndComplete(fmt.Sprintf("Task %d of client %d", round, n))
		}
	}
}

func (c *client) createAndComplete(title string) {
	var last attempt
	losses, first := c.losses.Load(), c.bridge.Load()
	for began := time.Now(); time.Since(began) < retryTime && c.ctx.Err() == nil; {
		to := c.bridge.Load()
		if to != first && c.losses.Load() != losses {
			break // a new process without the records cannot know this for a repeat
		}
		last = c.call(to, "gtd_task_create", map[string]string{"title": title})
		c.mu.Lock()
		c.creates[title] = append(c.creates[title], last)
		c.mu.Unlock()
		if c.random.IntN(10) < map[string]int{"ok": 8, "outcome_unknown": 4}[last.outcome] {
			break
		}
	}
	if last.outcome == "ok" {
		c.call(c.bridge.Load(), "gtd_task_complete", map[string]string{"task_id": last.taskID})
	}
}

func (c *client) call(to *bridge, tool string, arguments map[string]string) (a attempt) {
	time.Sleep(callPause)
	defer func() { c.count("call: " + a.outcome) }()
	ctx, cancel := context.WithTimeout(c.ctx, callTimeout)
	defer cancel()
	if c.at != to && !c.connect(ctx, to) {
		return attempt{outcome: noConnection}
	}
	if c.random.IntN(20) == 0 {
		defer time.AfterFunc(time.Duration(c.random.Int64N(int64(3*time.Millisecond))), cancel).Stop()
	}
	result, err := c.session.CallTool(ctx, &mcp.CallToolParams{Name: tool, Arguments: arguments})
	if err != nil {
		c.leave()
		return attempt{outcome: noAnswer}
	}
	if result.IsError {
		a.outcome, _, _ = strings.Cut(result.Content[0].(*mcp.TextContent).Text, ":")
		return a
	}
	data, _ := result.StructuredContent.(map[string]any)
	a.outcome = "ok"
	a.taskID, _ = data["task_id"].(string)
	return a
}

func (c *client) connect(ctx context.Context, to *bridge) bool {
	c.leave()
	base, web := "http://"+to.Public+c.prefix, &http.Client{Transport: c}
	session, err := mcp.NewClient(&mcp.Implementation{Name: "soak", Version: "1"}, nil).Connect(ctx, pick[mcp.Transport](c.random,
		&mcp.SSEClientTransport{Endpoint: base + "/sse", HTTPClient: web},
		&mcp.StreamableClientTransport{Endpoint: base + "/mcp", HTTPClient: web, MaxRetries: -1},
	), nil)
	if err == nil {
		c.session, c.at = session, to
		c.sessions++
		c.count("sessions")
	}
	return err == nil
}

// RoundTrip adds the client's token, if it has one.
func (c *client) RoundTrip(request *http.Request) (*http.Response, error) {
	if c.token != "" {
		request = request.Clone(request.Context())
		request.Header.Set("Authorization", "Bearer "+c.token)
	}
	return c.transport.RoundTrip(request)
}

func (c *client) leave() {
	if c.session != nil {
		c.session.Close()
	}
	c.session, c.at = nil, nil
	c.transport.CloseIdleConnections()
}
