package edge

import (
	"io"
	"mime"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"aipibridge/internal/mcp"
)

// clientOf believes X-Forwarded-For only from a trusted proxy, and only its last
// value: those before it are the client's own words.
func (s *Server) clientOf(v *visit) netip.Addr {
	peer, forwarded := v.guest.address(), v.request.Header["X-Forwarded-For"]
	if len(forwarded) == 0 || !slices.ContainsFunc(s.TrustedProxies, func(p netip.Prefix) bool { return p.Contains(peer) }) {
		return peer
	}
	last := forwarded[len(forwarded)-1]
	last = strings.TrimSpace(last[strings.LastIndexByte(last, ',')+1:])
	if client, err := netip.ParseAddr(last); err == nil {
		return client.Unmap().WithZone("")
	} else if client, err := netip.ParseAddrPort(last); err == nil {
		return client.Addr().Unmap().WithZone("")
	}
	return peer
}

// allowOrigin checks the Origin that browsers send. Host is not checked: a tunnel
// keeps the public one, and a rebound name brings no token with it.
func (s *Server) allowOrigin(v *visit) bool {
	origins := v.request.Header["Origin"]
	if len(origins) == 0 {
		return true
	}
	allowed := s.AllowedOrigins
	origin := strings.ToLower(origins[0])
	listed := origin != Loopback && slices.Contains(allowed, origin)
	if len(origins) > 1 || !listed && (!slices.Contains(allowed, Loopback) || !isLoopback(origin)) {
		return false
	}
	v.Header().Set("Access-Control-Allow-Origin", origins[0])
	v.Header().Set("Access-Control-Expose-Headers", "WWW-Authenticate, Retry-After")
	v.Header().Set("Vary", "Origin")
	return true
}

func isLoopback(origin string) bool {
	u, err := url.Parse(origin)
	if err != nil || origin != "http://"+u.Host && origin != "https://"+u.Host {
		return false
	}
	addr, _ := netip.ParseAddr(u.Hostname())
	return u.Hostname() == "localhost" || addr.IsLoopback()
}

func (v *visit) preflight() {
	v.Header().Set("Allow", v.route.allow())
	if v.request.Header["Origin"] != nil {
		v.Header().Set("Access-Control-Allow-Methods", v.route.allow())
		v.Header().Set("Access-Control-Allow-Headers", "Authorization, X-API-Key, Content-Type, Cache-Control, Last-Event-ID, "+
			"MCP-Protocol-Version, Mcp-Method, Mcp-Name, Mcp-Session-Id, traceparent, tracestate, ngrok-skip-browser-warning")
		v.Header().Set("Access-Control-Max-Age", "600")
	}
	v.leaveBodyUnread()
	v.WriteHeader(http.StatusNoContent)
}

// readBody returns a JSON body within the limit.
func (s *Server) readBody(v *visit) ([]byte, *refusal) {
	r, limit := v.request, s.MaxBodyBytes
	if !isPlainJSON(r.Header) {
		return nil, &notPlainJSON
	}
	if r.ContentLength > int64(limit) {
		return nil, tooLarge(limit)
	}
	body, err := io.ReadAll(io.LimitReader(r.Body, int64(limit)+1))
	switch {
	case len(body) > limit:
		return nil, tooLarge(limit)
	case err != nil:
		return nil, &brokenBody
	}
	v.bodyRead = true
	v.guest.serve()
	return body, nil
}

func tooLarge(limit int) *refusal {
	why := mcp.TooLarge(limit)
	return &refusal{Status: http.StatusRequestEntityTooLarge, Reason: why.Reason, Remedy: why.Remedy}
}

// isPlainJSON refuses only a body that says it is something else.
func isPlainJSON(header http.Header) bool {
	for _, encoding := range header["Content-Encoding"] {
		if !strings.EqualFold(encoding, "identity") {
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

// leaveBodyUnread keeps net/http from waiting for the rest of a body before it answers.
func (v *visit) leaveBodyUnread() {
	if v.request.ContentLength != 0 && !v.bodyRead {
		v.Header().Set("Connection", "close")
	}
}
