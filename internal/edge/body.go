package edge

import (
	"io"
	"mime"
	"net/http"
	"slices"
	"strconv"
	"strings"

	"aipibridge/internal/mcp"
	"aipibridge/internal/outcome"
)

const jsonType = "application/json"

// readBody returns a JSON body within the limit, and marks the connection active.
func (s *Server) readBody(r *request) ([]byte, *outcome.Refusal) {
	limit := int64(s.MaxBodyBytes)
	if !isPlainJSON(r.Header) {
		return nil, &outcome.Refusal{Reason: outcome.UnsupportedMediaType}
	}
	if r.ContentLength > limit {
		return nil, mcp.TooLarge(s.MaxBodyBytes)
	}
	body := make([]byte, max(0, r.ContentLength))
	_, err := io.ReadFull(r.Body, body)
	if r.ContentLength < 0 {
		body, err = io.ReadAll(io.LimitReader(r.Body, limit+1))
	}
	switch {
	case len(body) > s.MaxBodyBytes:
		return nil, mcp.TooLarge(s.MaxBodyBytes)
	case err != nil:
		return nil, &outcome.Refusal{Reason: outcome.IncompleteBody}
	}
	r.bodyRead = true
	return body, r.conn.markActive()
}

// isPlainJSON refuses only a body that says it is something else.
func isPlainJSON(header http.Header) bool {
	for _, encoding := range header["Content-Encoding"] {
		if encoding != "" && !strings.EqualFold(encoding, "identity") {
			return false
		}
	}
	return !slices.ContainsFunc(header["Content-Type"], func(declared string) bool {
		if declared == "" || declared == jsonType {
			return false
		}
		media, params, err := mime.ParseMediaType(declared)
		charset := strings.ToLower(params["charset"])
		return err != nil || media != jsonType && !strings.HasSuffix(media, "+json") ||
			!slices.Contains([]string{"", "utf-8", "utf8", "us-ascii"}, charset)
	})
}

func (r *request) writeHeader(status int) {
	// Or net/http would wait for the rest of the body before it answers.
	if r.ContentLength != 0 && !r.bodyRead {
		r.w.Header().Set("Connection", "close")
	}
	r.answered = true
	r.w.WriteHeader(status)
}

var jsonHeader = []string{jsonType}

// writeJSON leaves a failure to the next flush, which reports it again.
func (r *request) writeJSON(status int, body []byte) {
	r.w.Header()["Content-Type"] = jsonHeader
	r.w.Header()["Content-Length"] = []string{strconv.Itoa(len(body))}
	r.writeHeader(status)
	_, _ = r.w.Write(body)
}
