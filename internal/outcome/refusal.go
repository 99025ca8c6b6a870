package outcome

import (
	"cmp"
	"iter"
	"net/http"
	"time"
)

// A Refusal is a request that was turned away before any tool ran.
type Refusal struct {
	Reason     Reason
	Message    string        // for the client, in place of the reason's advice
	Detail     string        // for the log and the status page; it never holds a credential
	Caller     string        // whose credential was refused, if that is known
	Challenge  string        // the WWW-Authenticate value, if any
	RetryAfter time.Duration // zero when waiting does not help

	// Of a message that could not be served.
	Response []byte // the refusal as a JSON-RPC error
	HasID    bool   // the Response names its request
}

// Advice tells the client what to do.
func (r *Refusal) Advice() string { return cmp.Or(r.Message, r.Reason.Advice()) }

// A Reason is why a request was refused. Its word is in the response, and labels
// the metric and the log line.
type Reason uint8

// Every reason. Each has a row in the table below.
const (
	InternalFault Reason = iota
	MissingToken
	TokenInQuery
	ConflictingCredentials
	InvalidToken
	ExpiredToken
	TooManyFailures
	UnknownSubject
	InsufficientScope
	IssuerUnavailable
	NoRoute
	MethodNotAllowed
	OriginNotAllowed
	MissingSession
	UnknownSession
	UnsupportedMediaType
	BodyTooLarge
	IncompleteBody
	NotJSON
	TooDeep
	InvalidRequest
	BadBatch
	UnsupportedRevision
	HeaderMismatch
	UnknownMethod
	UnknownTool
	InvalidParams
	OverRate
	StreamBacklog
	Overloaded
	Draining
	RelayUnavailable
	RelayUnconfirmed
	TooManyConnections
	BadConnection

	reasonCount
)

const howToSend = "Send the token in the header `Authorization: Bearer TOKEN` or `X-API-Key: TOKEN`."

var reasons = [reasonCount]struct {
	word   string
	status int
	advice string
	remedy string
}{
	InternalFault: {word: "internal_error", status: http.StatusInternalServerError,
		advice: "The bridge has a fault: tell the operator.",
		remedy: "A write may have happened. Report the log line with the stack."},
	MissingToken: {word: "missing_token", status: http.StatusUnauthorized,
		advice: howToSend,
		remedy: "Give the vendor the header `Authorization: Bearer TOKEN`, or a secret path if it cannot send one."},
	TokenInQuery: {word: "token_in_query", status: http.StatusUnauthorized,
		advice: "A token in the query is never read, because URLs get logged. " + howToSend + " For a client that takes only a URL, ask the operator for a secret path.",
		remedy: "Move the token to a header, or make a secret path with `bridge token new NAME --secret-path`."},
	ConflictingCredentials: {word: "conflicting_credentials", status: http.StatusBadRequest,
		advice: "Send one credential: in Authorization, in X-API-Key or as a secret path.",
		remedy: "Remove one of the two credentials from the vendor's settings."},
	InvalidToken: {word: "invalid_token", status: http.StatusUnauthorized,
		advice: "Check that the whole token was copied and has not been revoked. A token works only in a header, and a secret path only in the URL.",
		remedy: "Paste the whole token again, or make a new one with `bridge token rotate NAME`."},
	ExpiredToken: {word: "expired_token", status: http.StatusUnauthorized,
		advice: "This credential has expired: get a new one.",
		remedy: "Run `bridge token rotate NAME`, and give the vendor the new token. An OAuth client logs in again."},
	TooManyFailures: {word: "too_many_failures", status: http.StatusTooManyRequests,
		advice: "Too many unknown tokens are waiting to be checked with the issuer. Try again shortly.",
		remedy: "Unknown tokens have used up the allowance for asking the OAuth issuer. Tokens already in use go on working."},
	UnknownSubject: {word: "unknown_subject", status: http.StatusForbidden,
		advice: "This account is not one of the bridge's callers: ask the operator to add it.",
		remedy: "Add or renew the account with `bridge token new NAME --oauth-subject SUB`."},
	InsufficientScope: {word: "insufficient_scope", status: http.StatusForbidden,
		advice: "Log in again, and grant the scopes that WWW-Authenticate names.",
		remedy: "Have the issuer grant the read or write scope."},
	IssuerUnavailable: {word: "issuer_unavailable", status: http.StatusServiceUnavailable,
		advice: "The access token cannot be checked with its issuer just now. Try again shortly.",
		remedy: "Check OAUTH_ISSUER, and that the issuer is up."},
	NoRoute: {word: "not_found", status: http.StatusNotFound,
		advice: "Use GET /sse or POST /mcp. To publish them under a path, set PUBLIC_URL.",
		remedy: "If this was your vendor, give it a URL that ends in /sse or /mcp."},
	MethodNotAllowed: {word: "method_not_allowed", status: http.StatusMethodNotAllowed,
		advice: "The SSE transport starts with GET /sse, and Streamable HTTP is POST /mcp.",
		remedy: "None if the client then tries the other transport. Otherwise give it the other URL."},
	OriginNotAllowed: {word: "origin_not_allowed", status: http.StatusForbidden,
		advice: "Send no Origin header, or have the operator add this origin to ALLOWED_ORIGINS.",
		remedy: "If you trust that origin, add it to ALLOWED_ORIGINS."},
	MissingSession: {word: "missing_session", status: http.StatusBadRequest,
		advice: "Post to the URL that the stream's endpoint event gave, with its sessionId.",
		remedy: "Give the vendor the /sse URL, not /messages, and let the proxy pass the query on."},
	UnknownSession: {word: "unknown_session", status: http.StatusNotFound,
		advice: "This session has ended, and nothing was done. Open a new stream with GET /sse.",
		remedy: "None after a restart. With several bridges behind one URL, give all the same CLUSTER_SECRET."},
	UnsupportedMediaType: {word: "unsupported_media_type", status: http.StatusUnsupportedMediaType,
		advice: "Send uncompressed UTF-8 with Content-Type: application/json.",
		remedy: "Set the client's Content-Type to application/json, and turn off request compression."},
	BodyTooLarge: {word: "body_too_large", status: http.StatusRequestEntityTooLarge,
		advice: "Send a smaller message.",
		remedy: "Raise MAX_BODY_BYTES if the client needs it."},
	IncompleteBody: {word: "incomplete_body", status: http.StatusRequestTimeout,
		advice: "Send the whole request within 10s.",
		remedy: "Look for a slow or broken link between the vendor and the bridge."},
	NotJSON: {word: "not_json", status: http.StatusBadRequest,
		advice: "Send one JSON value, in UTF-8.",
		remedy: "Check that the client speaks MCP, and that no proxy changes the body."},
	TooDeep: {word: "too_deep", status: http.StatusBadRequest,
		advice: "Nest JSON less deeply.",
		remedy: "Report it to the client's maker."},
	InvalidRequest: {word: "invalid_request", status: http.StatusBadRequest,
		advice: "Send a JSON-RPC message.",
		remedy: "Check that the client speaks MCP."},
	BadBatch: {word: "bad_batch", status: http.StatusBadRequest,
		advice: "Send one message at a time.",
		remedy: "Turn batching off in the client. If the detail names RATE_LIMIT, raising that helps too."},
	UnsupportedRevision: {word: "unsupported_revision", status: http.StatusBadRequest,
		advice: "Unsupported protocol version: use one of those listed.",
		remedy: "Set the client to a revision that `bridge version` lists, or upgrade the bridge."},
	HeaderMismatch: {word: "header_mismatch", status: http.StatusBadRequest,
		advice: "Send each MCP header once, with the value that the body has.",
		remedy: "Have the proxy pass the Mcp-* headers on unchanged."},
	UnknownMethod: {word: "unknown_method", status: http.StatusNotFound,
		advice: "Method not found: this server has tools only.",
		remedy: "None: clients go on without the method."},
	UnknownTool: {word: "unknown_tool", status: http.StatusBadRequest,
		advice: "Unknown tool.",
		remedy: "If the caller should have the tool, grant it with `bridge token set NAME --tools`."},
	InvalidParams: {word: "invalid_params", status: http.StatusBadRequest,
		advice: "Give each parameter its proper type.",
		remedy: "Report it to the client's maker."},
	OverRate: {word: "rate_limited", status: http.StatusTooManyRequests,
		advice: "Wait, and send fewer requests. Each message of a batch counts (RATE_LIMIT).",
		remedy: "Raise RATE_LIMIT, or this caller's rate_limit, if it needs more."},
	StreamBacklog: {word: "stream_backlog", status: http.StatusTooManyRequests,
		advice: "Read the answers that wait on the stream before sending more.",
		remedy: "The client does not read its stream. Turn off buffering in the proxy."},
	Overloaded: {word: "overloaded", status: http.StatusServiceUnavailable,
		advice: "The bridge has no room for more requests in flight, and nothing was done. Try again shortly.",
		remedy: "Lower MAX_CALLS for the callers that send the most. If the detail names connections, raise MAX_CONNECTIONS."},
	Draining: {word: "draining", status: http.StatusServiceUnavailable,
		advice: "The bridge is shutting down, and nothing was done. Connect again.",
		remedy: "None: the client connects again once the bridge is back."},
	RelayUnavailable: {word: "relay_unavailable", status: http.StatusServiceUnavailable,
		advice: "The replica that holds this stream cannot be reached, and nothing was done. Try again, on a new stream if this one has closed.",
		remedy: "Check that every replica is running and connected to NATS."},
	RelayUnconfirmed: {word: "relay_unconfirmed", status: http.StatusBadGateway,
		advice: "The message may have been accepted. If no answer comes on the stream, open a new one and send it again.",
		remedy: "The call may have run. Check the links between the replicas and NATS."},
	TooManyConnections: {word: "too_many_connections",
		remedy: "Raise MAX_CONNECTIONS, and the limit on open files, if these are your callers. Strangers give way to callers by themselves."},
	BadConnection: {word: "bad_connection",
		remedy: "Check that the client's URL has the right scheme, http or https."},
}

// Reasons yields them all.
func Reasons() iter.Seq[Reason] { return upTo(reasonCount) }

func (r Reason) String() string { return reasons[r].word }

// MarshalText gives the word.
func (r Reason) MarshalText() ([]byte, error) { return []byte(r.String()), nil }

// UnmarshalText reads the word.
func (r *Reason) UnmarshalText(word []byte) error { return unmarshal(r, Reasons(), word) }

// Status is the HTTP status, or 0 when the connection is closed without a response.
func (r Reason) Status() int { return reasons[r].status }

// Advice tells the client what to do.
func (r Reason) Advice() string { return reasons[r].advice }

// Remedy tells the operator what to do.
func (r Reason) Remedy() string { return reasons[r].remedy }
