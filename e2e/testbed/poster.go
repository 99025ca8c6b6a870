package testbed

import "net/http"

// A Poster is the leg of an SSE session on which messages are sent.
type Poster struct {
	// Endpoint is the path and query that the first event announced.
	Endpoint string
	// Via posts the messages. Replace it to post as another caller or to another replica.
	Via *Client
}

// Post posts a body to the endpoint, whatever comes of it.
func (p *Poster) Post(body string) Response {
	p.Via.t.Helper()
	return p.Via.Do(http.MethodPost, p.Endpoint, body)
}

// Send posts a body that the bridge must accept.
func (p *Poster) Send(body string) {
	p.Via.t.Helper()
	if response := p.Post(body); response.Status != http.StatusAccepted {
		p.Via.t.Fatalf("POST to the stream's endpoint: %d %s", response.Status, response.Body)
	}
}
