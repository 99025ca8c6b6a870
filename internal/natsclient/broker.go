package natsclient

import (
	"bytes"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/nats-io/nats.go"
)

// receive sorts what arrives in the inbox. The broker answers requests too, and
// the responder's reply may still follow.
func (c *Client) receive(l *link, m *nats.Msg) {
	defer c.recoverPanic(nil)
	switch status := m.Header.Get("Status"); {
	case reportsServiceError(m.Header):
		c.pending.answer(m.Subject, result{failure: ErrServiceError})
	case status == "503" && len(m.Data) == 0:
		version := l.conn.ConnectedServerVersion()
		c.pending.noResponders(l, m.Subject, func(subject string) bool { return brokerSent(m.Header, subject, version) })
	case status != "" && len(m.Data) == 0, isStreamAck(m.Data):
		c.pending.delivered(m.Subject)
	default:
		c.pending.answer(m.Subject, result{reply: m.Data})
	}
}

// brokerSent tells the broker's own "no responders" from the 503 of a responder, which
// has had the request. The broker adds no header but, since NATS 2.12, the subject.
func brokerSent(header nats.Header, subject, version string) bool {
	var major, minor int
	_, _ = fmt.Sscanf(version, "%d.%d", &major, &minor) // a closed connection has no version
	if len(header) == 1 {
		return major == 2 && minor < 12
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
		Stream string         `json:"stream"`
		Seq    *uint64        `json:"seq"`
		OK     jsontext.Value `json:"ok"`
	}
	return json.Unmarshal(body, &ack) == nil && ack.Stream != "" && ack.Seq != nil && ack.OK == nil
}

var deniedPublish = regexp.MustCompile(`(?i)violation for publish to "([^"]+)"`)

// brokerError handles an error that belongs to no one request.
func (c *Client) brokerError(l *link, err error) {
	defer c.recoverPanic(l)
	denied := deniedPublish.FindStringSubmatch(err.Error())
	switch {
	case denied != nil:
		c.recorder.NATSError("publish_denied", err.Error())
		c.pending.deny(l, denied[1])
	case errors.Is(err, nats.ErrPermissionViolation):
		// Without its inbox the bridge could send writes and never learn their outcome.
		c.recorder.NATSError("subscribe_denied", err.Error())
		l.cut(err)
	case errors.Is(err, nats.ErrSlowConsumer):
		c.recorder.NATSError("slow_consumer", err.Error())
	case errors.Is(err, nats.ErrBadHeaderMsg):
		c.recorder.NATSError("other", err.Error()) // the sender's fault, not the link's
	case refusesLogin(err):
		c.recorder.NATSError("authorization", err.Error())
		l.cut(err)
	default:
		c.recorder.NATSError("other", err.Error())
		l.cut(err)
	}
}

// The broker's wording reaches the client under several error values.
var loginRefusal = regexp.MustCompile(`(?i)authorization violation|authentication (expired|revoked|timeout)`)

func refusesLogin(err error) bool { return loginRefusal.MatchString(err.Error()) }
