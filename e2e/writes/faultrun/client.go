package faultrun

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

const (
	retryPause = 100 * time.Millisecond

	noAnswer     = "no answer"
	noConnection = "no connection"
	unknown      = "outcome_unknown"
)

// attempt is one call and what the client made of it.
type attempt struct {
	began   time.Time
	took    time.Duration
	outcome string // an outcome's word, noAnswer or noConnection
	detail  string // of a failure
	taskID  string
	repeat  bool
}

func (a attempt) succeeded() bool { return a.outcome == "ok" }

// mayBeDone reports whether the call left the client any reason to think so.
func (a attempt) mayBeDone() bool {
	return a.succeeded() || a.outcome == unknown || a.outcome == noAnswer
}

// heardOnlyUnknown rules out a call without an answer, which may have been a success that the link lost.
func (w *write) heardOnlyUnknown() bool {
	return slices.ContainsFunc(w.attempts, attempt.mayBeDone) &&
		!slices.ContainsFunc(w.attempts, func(a attempt) bool { return a.succeeded() || a.outcome == noAnswer })
}

func (r *run) client(ctx context.Context, queue <-chan *write) {
	both := r.sessions()
	defer both.close()
	for w := range queue {
		random := randomFor("script of " + w.title)
		if w.taskID != "" {
			r.addTargetAndDecoy(w)
		}
		if w.taskID == "" && isHidden(w.title) {
			// Had a success been lost on the way, the next answer would be a success too.
			w.cameBack = both[random.IntN(2)].firstAnswer(ctx, w).outcome == unknown
		}
		if !w.cameBack {
			both.keepAsking(ctx, w, random)
			w.cameBack = w.heardOnlyUnknown() && random.IntN(2) == 0
		}
		if !w.cameBack {
			r.tidy(w)
			continue
		}
		r.working.Go(func() {
			select {
			case <-ctx.Done():
			case <-time.After(r.window() + time.Second):
				later := r.sessions()
				defer later.close()
				later.keepAsking(ctx, w, random)
			}
		})
	}
}

// addTargetAndDecoy makes half of the pairs a week old, so that the complete's own reading of the list starts a sweep.
func (r *run) addTargetAndDecoy(w *write) {
	random := randomFor("tasks of " + w.title)
	longer := []string{"%s again", "%s receipt", "Plan %s", "Ask Sam about %s"}
	target := standin.Task{ID: w.taskID, Title: w.title}
	decoy := standin.Task{ID: w.decoyID, Title: fmt.Sprintf(longer[random.IntN(len(longer))], w.title)}
	if r.waitsForSweeps() && random.IntN(2) == 0 {
		r.Army.Add(decoy.Expired(), target.Expired())
	} else {
		r.Army.Add(target, decoy)
	}
}

// tidy finishes a write's tasks as the person would in time, so that the open list stays of a
// person's size. It leaves a task that the bridge may have completed, for the judge to see.
func (r *run) tidy(w *write) {
	success := slices.IndexFunc(w.attempts, attempt.succeeded)
	switch {
	case w.kind() == "create" && success >= 0:
		r.Army.SetStatus(w.attempts[success].taskID, "completed")
	case w.kind() == "complete":
		r.Army.SetStatus(w.decoyID, "deleted")
		if !slices.ContainsFunc(w.attempts, attempt.mayBeDone) {
			r.Army.SetStatus(w.taskID, "deleted")
		}
	}
}

// sessions are a client's two transports.
type sessions [2]*session

func (r *run) sessions() sessions {
	return sessions{{Timeout: r.Timeout, url: r.url + "/sse"}, {Timeout: r.Timeout, url: r.url + "/mcp"}}
}

func (s sessions) close() {
	s[0].close()
	s[1].close()
}

// keepAsking asks as an anxious vendor would: it hangs up early, sends over both
// transports at once, and asks again even after a success.
func (s sessions) keepAsking(ctx context.Context, w *write, random *rand.Rand) {
	// Every call stays inside the window, which is all that the bridge promises to a
	// client that it may have answered with a success.
	for deadline := time.Now().Add(s[0].window() / 2); time.Now().Before(deadline) && ctx.Err() == nil; {
		first, wait := random.IntN(2), s[0].patience()
		if random.IntN(10) == 0 {
			wait = time.Duration(random.Int64N(int64(20 * time.Millisecond)))
		}
		var twin sync.WaitGroup
		if random.IntN(5) == 0 {
			twin.Go(func() { w.attempts = append(w.attempts, s[1-first].call(ctx, w, s[0].patience())) })
		}
		a := s[first].call(ctx, w, wait)
		twin.Wait()
		if w.attempts = append(w.attempts, a); satisfied(a, random) {
			return
		}
		if !a.succeeded() {
			time.Sleep(retryPause)
		}
	}
}

// firstAnswer asks until the bridge answers, whatever it says.
func (s *session) firstAnswer(ctx context.Context, w *write) (a attempt) {
	for deadline := time.Now().Add(s.patience()); time.Now().Before(deadline); time.Sleep(retryPause) {
		a = s.call(ctx, w, s.patience())
		if w.attempts = append(w.attempts, a); a.outcome != noAnswer && a.outcome != noConnection {
			break
		}
	}
	return a
}

// satisfied sometimes takes a failure for an answer, so that it can be held against the store.
func satisfied(a attempt, random *rand.Rand) bool {
	chance, listed := map[string]int{"ok": 80, unknown: 40, noAnswer: 0, noConnection: 0}[a.outcome]
	if !listed {
		chance = 20
	}
	return random.IntN(100) < chance
}

// session is the official client on one transport. It reconnects after any error.
type session struct {
	Timeout
	url  string
	open *mcp.ClientSession
}

func (s *session) call(ctx context.Context, w *write, wait time.Duration) attempt {
	a := attempt{outcome: noAnswer}
	if s.open == nil {
		connecting, cancel := context.WithTimeout(ctx, s.patience())
		defer cancel()
		var err error
		s.open, err = Connect(connecting, s.url)
		if err != nil {
			return attempt{outcome: noConnection}
		}
	}
	ctx, cancel := context.WithTimeout(ctx, wait)
	defer cancel()
	a.began = time.Now()
	result, err := s.open.CallTool(ctx, &mcp.CallToolParams{Name: "gtd_task_" + w.kind(), Arguments: map[string]string{"title": w.title}})
	a.took = time.Since(a.began)
	switch {
	case err != nil:
		s.close()
	case result.IsError:
		a.outcome, a.detail, _ = strings.Cut(result.Content[0].(*mcp.TextContent).Text, ":")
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
	ctx, cancel := context.WithTimeout(ctx, DefaultTimeout.patience())
	defer cancel()
	var transport mcp.Transport = &mcp.StreamableClientTransport{Endpoint: url, HTTPClient: authorized, MaxRetries: -1}
	if strings.HasSuffix(url, "/sse") {
		transport = &mcp.SSEClientTransport{Endpoint: url, HTTPClient: authorized}
	}
	return mcp.NewClient(&mcp.Implementation{Name: "faultrun", Version: "1"}, nil).Connect(ctx, transport, nil)
}

var authorized = &http.Client{Transport: testbed.Bearer{Next: &http.Transport{MaxIdleConnsPerHost: 2 * clients}}}
