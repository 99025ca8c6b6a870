package faultrun

import (
	"context"
	"math/rand/v2"
	"net/http"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"aipibridge/e2e/testbed"
)

const (
	// Well inside the default window, which is all that the promise covers.
	retryFor   = 40 * time.Second
	retryPause = 100 * time.Millisecond
	patience   = 5 * time.Second

	noAnswer     = "no answer"
	noConnection = "no connection"
)

// attempt is one call and what the client made of it.
type attempt struct {
	began   time.Time
	outcome string // "ok", a reason, noAnswer or noConnection
	taskID  string
	repeat  bool
}

// client creates each title as an anxious vendor would: it hangs up early, sends
// over both transports at once, and asks again even after a success.
func (r *run) client(ctx context.Context, titles <-chan string) {
	sessions := [2]*session{{url: r.url + "/sse"}, {url: r.url + "/mcp"}}
	defer sessions[0].close()
	defer sessions[1].close()
	for title := range titles {
		random := randomFor("script of " + title)
		for deadline := time.Now().Add(retryFor); time.Now().Before(deadline) && ctx.Err() == nil; {
			first, wait := random.IntN(2), patience
			if random.IntN(10) == 0 {
				wait = time.Duration(random.Int64N(int64(20 * time.Millisecond)))
			}
			var twin sync.WaitGroup
			if random.IntN(5) == 0 {
				twin.Go(func() { r.note(title, sessions[1-first].create(ctx, title, patience)) })
			}
			a := sessions[first].create(ctx, title, wait)
			r.note(title, a)
			twin.Wait()
			if satisfied(a, random) {
				break
			}
			if a.outcome != "ok" {
				time.Sleep(retryPause)
			}
		}
	}
}

// satisfied sometimes takes a failure for an answer, so that it can be held against the store.
func satisfied(a attempt, random *rand.Rand) bool {
	return random.IntN(100) < map[string]int{"ok": 80, "outcome_unknown": 40, "unavailable": 20}[a.outcome]
}

func (r *run) note(title string, a attempt) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.attempts[title] = append(r.attempts[title], a)
}

// session is the official client on one transport. It reconnects after any error.
type session struct {
	url  string
	open *mcp.ClientSession
}

func (s *session) create(ctx context.Context, title string, wait time.Duration) attempt {
	a := attempt{outcome: noAnswer}
	if s.open == nil {
		var err error
		if s.open, err = Connect(ctx, s.url); err != nil {
			return attempt{outcome: noConnection}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	a.began = time.Now()
	result, err := s.open.CallTool(ctx, &mcp.CallToolParams{Name: "gtd_task_create", Arguments: map[string]string{"title": title}})
	switch {
	case err != nil:
		s.close()
	case result.IsError:
		a.outcome, _, _ = strings.Cut(result.Content[0].(*mcp.TextContent).Text, ":")
	default:
		data, _ := result.StructuredContent.(map[string]any)
		a.outcome, a.repeat = "ok", data["repeat"] == true
		a.taskID, _ = data["task_id"].(string)
	}
	return a
}

func (s *session) close() {
	if s.open != nil {
		s.open.Close()
		s.open = nil
	}
}

// Connect opens a session of the official Go client, over the transport that the URL ends in.
func Connect(ctx context.Context, url string) (*mcp.ClientSession, error) {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	var transport mcp.Transport = &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: authorized, MaxRetries: -1}
	if strings.HasSuffix(url, "/sse") {
		transport = &mcp.SSEClientTransport{Endpoint: url, HTTPClient: authorized}
	}
	return mcp.NewClient(&mcp.Implementation{Name: "faultrun", Version: "1"}, nil).Connect(ctx, transport, nil)
}

var authorized = &http.Client{Transport: bearer{&http.Transport{MaxIdleConnsPerHost: 2 * clients}}}

type bearer struct{ http.RoundTripper }

func (b bearer) RoundTrip(request *http.Request) (*http.Response, error) {
	request = request.Clone(request.Context())
	request.Header.Set("Authorization", "Bearer "+testbed.Token)
	return b.RoundTripper.RoundTrip(request)
}
