package check

import (
	"cmp"
	"context"
	"errors"
	"net/http"
	"strings"

	"github.com/r3labs/sse/v2"
	"gopkg.in/cenkalti/backoff.v1"
)

// A stream holds the data of the events from GET /sse.
type stream struct {
	events chan []byte
	ended  error // set before events is closed
}

// subscribe opens a stream that ends with ctx.
func (c *Client) subscribe(ctx context.Context) *stream {
	source := sse.NewClient(c.url(overSSE), sse.ClientMaxBufferSize(maxMessage))
	source.Connection = &http.Client{Transport: c}
	// A new stream would be a new session, and the library's retries ignore the context.
	source.ReconnectStrategy = &backoff.StopBackOff{}
	source.ResponseValidator = func(_ *sse.Client, response *http.Response) error {
		if strings.HasPrefix(response.Header.Get("Content-Type"), "text/event-stream") {
			return nil
		}
		return c.unexpected(response)
	}
	s := &stream{events: make(chan []byte)}
	go func() {
		defer close(s.events)
		err := source.SubscribeRawWithContext(ctx, func(event *sse.Event) {
			select {
			case s.events <- event.Data:
			case <-ctx.Done():
			}
		})
		s.ended = cmp.Or(ctx.Err(), err, errors.New("the stream ended early"))
	}()
	return s
}

// next skips events that have no data, such as one that only sets an id.
func (s *stream) next() ([]byte, error) {
	for data := range s.events {
		if len(data) > 0 {
			return data, nil
		}
	}
	return nil, s.ended
}
