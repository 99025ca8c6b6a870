package standin

import (
	"fmt"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
	"github.com/google/uuid"
)

// An answer is what the sender of one request hears.
type answer struct {
	body   []byte
	second []byte        // another reply on the same inbox
	wait   time.Duration // before either is sent
	lost   int           // size of a reply that was too large for the broker
	failed bool
}

// A responder does a request's work.
type responder func(body []byte) answer

func decoded[Request any](work func(Request) answer) responder {
	return func(body []byte) answer {
		var request Request
		if err := json.Unmarshal(body, &request); err != nil {
			return failed("decode_error", "Invalid message format")
		}
		return work(request)
	}
}

// succeeded puts data, which is JSON text, in Bot Army's envelope.
func succeeded(data []byte) answer {
	return answer{body: fmt.Appendf(nil, `{"ok":true,"data":%s,"correlation_id":%q,"schema_version":"1.0","timestamp":%q}`,
		data, uuid.NewString(), microseconds(time.Now()))}
}

// failed carries a code and, as Bot Army's errors mostly do, a printed Elixir term.
func failed(code, term string) answer {
	return answer{failed: true, body: fmt.Appendf(nil, `{"ok":false,"error":%s,"code":%q,"schema_version":"1.0","timestamp":%q}`,
		encode(term), code, microseconds(time.Now()))}
}

func invalid(why string) answer { return failed("validation_error", why) }

func microseconds(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000000Z") }

// encode panics only on a seeded Task whose raw JSON is not JSON.
func encode(value any, options ...json.Options) []byte {
	encoded, err := json.Marshal(value, append(options, jsontext.AllowInvalidUTF8(true))...)
	if err != nil {
		panic(err)
	}
	return encoded
}
