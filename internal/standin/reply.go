package standin

import (
	"time"

	"github.com/go-json-experiment/json"
)

// A responder does a request's work and returns the reply to encode.
type responder func(body []byte) any

func decoded[Request any](work func(Request) any) responder {
	return func(body []byte) any {
		var request Request
		if err := json.Unmarshal(body, &request); err != nil {
			return failed("decode_error", err.Error())
		}
		return work(request)
	}
}

type success struct {
	OK            bool   `json:"ok"`
	Data          any    `json:"data"`
	SchemaVersion string `json:"schema_version"`
	Timestamp     string `json:"timestamp"`
}

type failure struct {
	OK    bool   `json:"ok"`
	Error string `json:"error"`
	Code  string `json:"code"`
}

func succeeded(data any) success {
	return success{OK: true, Data: data, SchemaVersion: "1.0", Timestamp: time.Now().UTC().Format("2006-01-02T15:04:05.000000Z")}
}

func failed(code, term string) failure { return failure{Error: term, Code: code} }

func invalid(why string) failure { return failed("validation_error", why) }
