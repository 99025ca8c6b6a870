package natsclient

import (
	"bytes"
	"cmp"
	"context"
	"regexp"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/nats-io/nats.go"
)

// read needs no subscription of its own, but hears only the first reply. If that is
// not the responder's last word, it asks again and listens for more.
func (l *link) read(ctx context.Context, r Request) ([]byte, error) {
	if r.Interim != nil {
		return l.listen(ctx, r)
	}
	m, err := l.conn.RequestMsgWithContext(ctx, &nats.Msg{Subject: r.Subject, Header: r.Header, Data: r.Body})
	switch {
	case err != nil:
		return nil, cmp.Or(context.Cause(ctx), err)
	case reportsServiceError(m):
		return nil, ErrServiceError
	case r.isFinal(m):
		return m.Data, nil
	}
	return l.listen(ctx, r)
}

// listen publishes r with a subscription of its own, which nats.go renews when it reconnects.
func (l *link) listen(ctx context.Context, r Request) ([]byte, error) {
	replies := make(chan *nats.Msg, 16)
	inbox, err := l.conn.ChanSubscribe(newInbox(l.conn), replies)
	if err != nil {
		return nil, ErrDisconnected
	}
	// Unsubscribe can wait for a dial, and the reply should not. It fails only on a closed connection.
	context.AfterFunc(ctx, func() { _ = inbox.Unsubscribe() })
	if !l.usable() { // subscribing may have waited through a reconnect
		return nil, ErrDisconnected
	}

	denied, confirm := l.countWrite(r.Subject)
	if err := l.conn.PublishMsg(&nats.Msg{Subject: r.Subject, Reply: inbox.Subject, Header: r.Header, Data: r.Body}); err != nil {
		confirm()
		return nil, err
	}
	for first := true; ; first = false {
		select {
		case <-ctx.Done():
			return nil, context.Cause(ctx)
		case <-denied:
			return nil, ErrDenied
		case m := <-replies:
			confirm()
			denied = nil
			switch {
			case first && status(m) == "503" && fromBroker(m.Header, r.Subject, l.version):
				return nil, ErrNoResponders
			case reportsServiceError(m):
				return nil, ErrServiceError
			case r.isFinal(m):
				return m.Data, nil
			}
		}
	}
}

// isFinal is false for a message that the responder's answer may still follow.
func (r Request) isFinal(m *nats.Msg) bool {
	if status(m) != "" || isStreamAck(m.Data) {
		return false
	}
	return r.Interim == nil || !r.Interim(m.Data)
}

// status returns the code of a message that has nothing else to say.
func status(m *nats.Msg) string {
	if len(m.Data) > 0 {
		return ""
	}
	return m.Header.Get("Status")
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

func reportsServiceError(m *nats.Msg) bool {
	for name := range m.Header {
		if strings.HasPrefix(strings.ToLower(name), "nats-service-error") {
			return true
		}
	}
	return status(m) == "503"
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
