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

// readBody sets the request's body, if that is JSON within the limit.
func (r *request) readBody(limit int) *outcome.Refusal {
	if !isPlainJSON(r.Header) {
		return &outcome.Refusal{Reason: outcome.UnsupportedMediaType}
	}
	if r.ContentLength > int64(limit) {
		return mcp.TooLarge(limit)
	}
	body := make([]byte, max(0, r.ContentLength))
	_, err := io.ReadFull(r.Body, body)
	if r.ContentLength < 0 { // it comes in chunks
		body, err = io.ReadAll(io.LimitReader(r.Body, int64(limit)+1))
	}
	switch {
	case len(body) > limit:
		return mcp.TooLarge(limit)
	case err != nil:
		return &outcome.Refusal{Reason: outcome.IncompleteBody}
	}
	r.body = body
	return nil
}

// isPlainJSON is false only for a body that says it is something else.
func isPlainJSON(header http.Header) bool {
	if encoding := header.Get("Content-Encoding"); encoding != "" && !strings.EqualFold(encoding, "identity") {
		return false
	}
	contentType := header.Get("Content-Type")
	if contentType == "" || contentType == jsonType {
		return true
	}
	media, params, err := mime.ParseMediaType(contentType)
	isJSON := media == jsonType || strings.HasSuffix(media, "+json")
	isUTF8 := slices.Contains([]string{"", "utf-8", "utf8", "us-ascii"}, strings.ToLower(params["charset"]))
	return err == nil && isJSON && isUTF8
}
