package server

import (
	"net/http"
	"strconv"

	"github.com/go-json-experiment/json"
)

func (r *request) writeHeader(status int) {
	// Or net/http would wait for the rest of the body before it answers.
	if r.ContentLength != 0 && r.body == nil {
		r.w.Header().Set("Connection", "close")
	}
	r.answered = true
	r.w.WriteHeader(status)
}

// writeJSON leaves a failure to the next flush, which reports it again.
func (r *request) writeJSON(status int, body []byte) {
	r.w.Header().Set("Content-Type", jsonType)
	r.w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	r.writeHeader(status)
	_, _ = r.w.Write(body)
}

func encode(plainStruct any) []byte {
	text, _ := json.Marshal(plainStruct) // the bridge's own words always encode
	return text
}

const eventStreamType = "text/event-stream"

func setStreamHeaders(header http.Header) {
	header.Set("Content-Type", eventStreamType)
	// Both keep proxies from holding events back.
	header.Set("Cache-Control", "no-cache, no-transform")
	header.Set("X-Accel-Buffering", "no")
}
