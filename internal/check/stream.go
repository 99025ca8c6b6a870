package check

import (
	"context"
	"errors"
	"net/http"
	"net/url"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/r3labs/sse/v2"
	"gopkg.in/cenkalti/backoff.v1"

	"aipibridge/internal/outcome"
)

// A stream is the HTTP+SSE transport.
type stream struct {
	*Client
	endpoint *url.URL
	events   chan *sse.Event
	ended    error // set before events is closed
	close    context.CancelFunc
}

// openStream returns once the endpoint has arrived. The stream outlives ctx, until close.
func (c *Client) openStream(ctx context.Context) (*stream, error) {
	life, cancel := context.WithCancel(context.WithoutCancel(ctx))
	s := &stream{Client: c, events: make(chan *sse.Event), close: cancel}
	go s.listen(life)
	if err := s.awaitEndpoint(ctx); err != nil {
		s.close()
		return nil, err
	}
	return s, nil
}

func (s *stream) listen(life context.Context) {
	defer close(s.events)
	source := sse.NewClient(s.target.forCaller(transportSSE).String(), sse.ClientMaxBufferSize(maxMessage))
	source.Connection = s.http
	source.Headers = s.credentials()
	// A new stream would be a new session, and the library's retries ignore the context.
	source.ReconnectStrategy = &backoff.StopBackOff{}
	source.ResponseValidator = func(_ *sse.Client, raw *http.Response) error {
		if isStream(raw) {
			return nil
		}
		r, _ := read(raw) // the status tells, even if the body is cut short
		return s.unexpected(r)
	}
	s.ended = source.SubscribeRawWithContext(life, func(event *sse.Event) {
		select {
		case s.events <- event:
		case <-life.Done():
		}
	})
	if !is[*Problem](s.ended) && !is[*url.Error](s.ended) {
		s.ended = &Problem{"stream_cut", "The stream ended early.",
			"The bridge's log says why if it ended the stream. Otherwise raise the proxy's limit on a response's time."}
	}
}

func isStream(r *http.Response) bool {
	return r.StatusCode == http.StatusOK && strings.HasPrefix(r.Header.Get("Content-Type"), "text/event-stream")
}

func (s *stream) next(ctx context.Context) (*sse.Event, error) {
	select {
	case event, open := <-s.events:
		if !open {
			return nil, s.ended
		}
		return event, nil
	case <-ctx.Done():
		return nil, ctx.Err()
	}
}

func (s *stream) awaitEndpoint(ctx context.Context) error {
	event, err := s.next(ctx)
	if err != nil {
		return err
	}
	s.endpoint, err = s.target.forCaller(transportSSE).Parse(string(event.Data))
	switch {
	case err != nil || string(event.Event) != "endpoint":
		return malformed("The stream's first event is not an endpoint.")
	case s.endpoint.Scheme != s.target.root.Scheme || s.endpoint.Host != s.target.root.Host:
		return &Problem{"wrong_endpoint", "The stream's endpoint is on another origin, so nothing was sent there.",
			"The bridge announces a relative endpoint: stop the proxy from rewriting responses."}
	}
	return nil
}

func (s *stream) exchange(ctx context.Context, id int, body []byte) (message, error) {
	r, err := s.do(ctx, http.MethodPost, s.endpoint, s.credentials(), body)
	switch {
	case err != nil:
		return message{}, err
	case r.StatusCode != http.StatusAccepted:
		return message{}, s.rejected(r)
	case id == 0:
		return message{}, nil
	}
	for {
		event, err := s.next(ctx)
		if err != nil {
			return message{}, err
		}
		var answer message
		if json.Unmarshal(event.Data, &answer) != nil {
			return message{}, malformed("An event on the stream is not JSON-RPC.")
		}
		if string(answer.ID) == strconv.Itoa(id) || answer.ID == nil && answer.Error != nil {
			return answer, nil
		}
	}
}

func (s *stream) rejected(r response) *Problem {
	if r.StatusCode != http.StatusNotFound {
		return s.unexpected(r)
	}
	if refused, _ := r.refusal(); refused.Reason == string(outcome.UnknownSession) {
		return &Problem{"session_lost", "The stream is open, but the bridge that got the message does not know it.",
			outcome.UnknownSession.Remedy()}
	}
	return &Problem{"wrong_endpoint", "The stream opened, but its endpoint answers HTTP 404.",
		"If the bridge is published under a path, set its PUBLIC_URL to that URL. The proxy must pass /messages on."}
}

// blameBuffering explains silence on a stream from a server that answers other requests.
func blameBuffering(err error) error {
	if !errors.Is(err, context.DeadlineExceeded) {
		return err
	}
	return &Problem{"buffering_proxy", "The server answers, but the stream's events do not arrive.",
		"Turn off response buffering and compression for /sse in the proxy (nginx: proxy_buffering off; ngrok: no action that reads response bodies)."}
}
