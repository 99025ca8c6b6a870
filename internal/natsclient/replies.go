package natsclient

import (
	"bytes"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
)

// receive hands a message in the inbox to its request. nats.go's own Request would take
// the first message for the answer, stop listening when the caller leaves, and publish
// each read alone.
func (c *Client) receive(m *nats.Msg) {
	defer c.recoverPanic()
	c.mu.Lock()
	defer c.mu.Unlock()
	p := c.pending[m.Subject]
	if p == nil {
		return
	}
	first := !p.heard
	p.markHeard()
	status := ""
	if len(m.Data) == 0 {
		status = m.Header.Get("Status")
	}
	switch {
	case status == "503" && first && fromBroker(m.Header, p.Subject, p.link.version):
		p.finish(nil, ErrNoResponders)
	case status == "503", reportsServiceError(m.Header):
		p.finish(nil, ErrServiceError)
	case status != "", isStreamAck(m.Data):
		// The responder's reply may still follow.
	case p.Interim == nil || !p.Interim(m.Data):
		p.finish(m.Data, nil)
	}
}

var before212 = regexp.MustCompile(`^2\.(\d|10|11)\.`)

// fromBroker tells the broker's own "no responders" from the 503 of a responder, which
// has had the request. The broker adds no header but, since NATS 2.12, the subject.
func fromBroker(header nats.Header, subject, version string) bool {
	if len(header) == 1 {
		return before212.MatchString(version)
	}
	return len(header) == 2 && header.Get("Nats-Subject") == subject
}

func reportsServiceError(header nats.Header) bool {
	for name := range header {
		if strings.HasPrefix(strings.ToLower(name), "nats-service-error") {
			return true
		}
	}
	return false
}

// isStreamAck recognises what JetStream says when a stream records the subject.
func isStreamAck(body []byte) bool {
	const longestAck = 1024
	if len(body) > longestAck || !bytes.Contains(body, []byte(`"stream"`)) {
		return false
	}
	var ack struct {
		Stream string  `json:"stream"`
		Seq    *uint64 `json:"seq"`
		OK     any     `json:"ok"`
	}
	return json.Unmarshal(body, &ack) == nil && ack.Stream != "" && ack.Seq != nil && ack.OK == nil
}
