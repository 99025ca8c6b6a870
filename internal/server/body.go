package server

import (
	"io"
	"mime"
	"net/http"
	"slices"
	"strings"

	"aipibridge/internal/mcp"
	"aipibridge/internal/outcome"
)

const jsonType = "application/json"

// readBody returns a JSON body within the limit.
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
	if r.ContentLength < 0 { // it comes in chunks
		body, err = io.ReadAll(io.LimitReader(r.Body, limit+1))
	}
	switch {
	case len(body) > s.MaxBodyBytes:
		return nil, mcp.TooLarge(s.MaxBodyBytes)
	case err != nil:
		return nil, &outcome.Refusal{Reason: outcome.IncompleteBody}
	}
	r.bodyRead = true
	return body, nil
}

// isPlainJSON is false only for a body that says it is something else.
func isPlainJSON(header http.Header) bool {
	return !slices.ContainsFunc(header["Content-Encoding"], isCompression) && !slices.ContainsFunc(header["Content-Type"], isOtherType)
}

func isCompression(encoding string) bool {
	return encoding != "" && !strings.EqualFold(encoding, "identity")
}

func isOtherType(contentType string) bool {
	if contentType == "" || contentType == jsonType {
		return false
	}
	media, params, err := mime.ParseMediaType(contentType)
	isJSON := media == jsonType || strings.HasSuffix(media, "+json")
	isUTF8 := slices.Contains([]string{"", "utf-8", "utf8", "us-ascii"}, strings.ToLower(params["charset"]))
	return err != nil || !isJSON || !isUTF8
}
