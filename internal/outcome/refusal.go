package outcome

import (
	"cmp"
	"maps"
	"net/http"
	"slices"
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
	Data     any    // for the error's member data
}

// Advice tells the client what to do.
func (r *Refusal) Advice() string { return cmp.Or(r.Message, r.Reason.Advice()) }

// A Reason is why a request was refused. It is in the response, and labels the metric
// and the log line.
type Reason string

const howToSend = "Send the token in the header `Authorization: Bearer TOKEN` or `X-API-Key: TOKEN`."

// Each reason has its HTTP status, its advice for the client, and its remedy for the operator.
var (
	InternalFault = newReason("internal_error", 500,
		"The bridge has a fault: tell the operator.",
		"A write may have happened. Report the log line with the stack.")
	MissingToken = newReason("missing_token", 401,
		howToSend,
		"Give the vendor the header `Authorization: Bearer TOKEN`, or a secret path if it cannot send one.")
	TokenInQuery = newReason("token_in_query", 401,
		"A token in the query is never read, because URLs get logged. "+howToSend+" For a client that takes only a URL, ask the operator for a secret path.",
		"Move the token to a header, or make a secret path with `aipi-bridge token new NEW_NAME --secret-path`.")
	ConflictingCredentials = newReason("conflicting_credentials", 400,
		"Send one credential: in Authorization, in X-API-Key or as a secret path.",
		"Remove one of the two credentials from the vendor's settings.")
	InvalidToken = newReason("invalid_token", 401,
		"Check that the whole token was copied and has not been revoked. A token works only in a header, and a secret path only in the URL.",
		"Paste the whole token again, or make a new one with `aipi-bridge connect NAME --rotate`.")
	ExpiredToken = newReason("expired_token", 401,
		"This credential has expired: get a new one.",
		"Run `aipi-bridge connect NAME --rotate`, and give the vendor what it prints. An OAuth client logs in again.")
	TooManyFailures = newReason("too_many_failures", 429,
		"Too many unknown tokens are waiting to be checked with the issuer. Try again shortly.",
		"Unknown tokens have reached the rate limit on asking the OAuth issuer. Tokens already in use go on working.")
	UnknownSubject = newReason("unknown_subject", 403,
		"This account is not one of the bridge's callers: ask the operator to add it.",
		"Add the account with `aipi-bridge token new NEW_NAME --oauth-subject SUB`. If it has expired, change its `expires` in the callers file.")
	InsufficientScope = newReason("insufficient_scope", 403,
		"Log in again, and grant the scopes that WWW-Authenticate names.",
		"Have the issuer grant the read or write scope.")
	IssuerUnavailable = newReason("issuer_unavailable", 503,
		"The access token cannot be checked with its issuer just now. Try again shortly.",
		"Check OAUTH_ISSUER, and that the issuer is up.")
	NoRoute = newReason("not_found", 404,
		"Use GET /sse or POST /mcp. To publish them under a path, set PUBLIC_URL.",
		"If this was your vendor, give it a URL that ends in /sse or /mcp.")
	MethodNotAllowed = newReason("method_not_allowed", 405,
		"The SSE transport starts with GET /sse, and Streamable HTTP is POST /mcp.",
		"None if the client then tries the other transport. Otherwise give it the other URL.")
	OriginNotAllowed = newReason("origin_not_allowed", 403,
		"Send no Origin header, or have the operator add this origin to ALLOWED_ORIGINS.",
		"If you trust that origin, add it to ALLOWED_ORIGINS.")
	MissingSession = newReason("missing_session", 400,
		"Post to the URL that the stream's endpoint event gave, with its sessionId.",
		"Give the vendor the /sse URL, not /messages, and let the proxy pass the query on.")
	UnknownSession = newReason("unknown_session", 404,
		"This session has ended, and nothing was done. Open a new stream with GET /sse.",
		"None after a restart. With several bridges behind one URL, give all the same CLUSTER_SECRET.")
	UnsupportedMediaType = newReason("unsupported_media_type", 415,
		"Send uncompressed UTF-8 with Content-Type: application/json.",
		"Set the client's Content-Type to application/json, and turn off request compression.")
	BodyTooLarge = newReason("body_too_large", 413,
		"Send a smaller message.",
		"Raise MAX_BODY_BYTES if the client needs it.")
	IncompleteBody = newReason("incomplete_body", 408,
		"Send the whole request within 10s.",
		"Look for a slow or broken link between the vendor and the bridge.")
	NotJSON = newReason("not_json", 400,
		"Send one JSON value, in UTF-8.",
		"Check that the client speaks MCP, and that no proxy changes the body.")
	TooDeep = newReason("too_deep", 400,
		"Nest JSON less deeply.",
		"Report it to the client's maker.")
	InvalidRequest = newReason("invalid_request", 400,
		"Send a JSON-RPC message.",
		"Check that the client speaks MCP.")
	BadBatch = newReason("bad_batch", 400,
		"Send one message at a time.",
		"Turn batching off in the client. If the detail names RATE_LIMIT, raising that helps too.")
	UnsupportedRevision = newReason("unsupported_revision", 400,
		"Unsupported protocol version: use one of those listed.",
		"Set the client to a revision that `aipi-bridge version` lists, or upgrade the bridge.")
	HeaderMismatch = newReason("header_mismatch", 400,
		"Send each MCP header once, with the value that the body has.",
		"Have the proxy pass the Mcp-* headers on unchanged.")
	UnknownMethod = newReason("unknown_method", 404,
		"Method not found: this server has tools only.",
		"None: clients go on without the method.")
	UnknownTool = newReason("unknown_tool", 400,
		"Unknown tool.",
		"If the caller should have the tool, run `aipi-bridge token set NAME --tools A,B` with that tool and all that it is to keep.")
	InvalidParams = newReason("invalid_params", 400,
		"Give each parameter its proper type.",
		"Report it to the client's maker.")
	OverRate = newReason("rate_limited", 429,
		"Wait, and send fewer requests. Each message of a batch counts (RATE_LIMIT).",
		"Raise RATE_LIMIT, or this caller's rate_limit, if it needs more.")
	StreamBacklog = newReason("stream_backlog", 429,
		"Read the answers that wait on the stream before sending more.",
		"The client does not read its stream. Turn off buffering in the proxy.")
	Overloaded = newReason("overloaded", 503,
		"The bridge has no room for more requests, and nothing was done. Try again shortly.",
		"The caller sends faster than it reads. If the detail names connections, raise MAX_CONNECTIONS.")
	Draining = newReason("draining", 503,
		"The bridge is shutting down, and nothing was done. Connect again.",
		"None: the client connects again once the bridge is back.")
	RelayUnavailable = newReason("relay_unavailable", 503,
		"The replica that holds this stream cannot be reached, and nothing was done. Try again, on a new stream if this one has closed.",
		"Check that every replica is running and connected to NATS.")
	RelayUnconfirmed = newReason("relay_unconfirmed", 502,
		"The message may have been accepted. If no answer comes on the stream, open a new one and send it again.",
		"The call may have run. Check the links between the replicas and NATS.")
	TooManyConnections = newReason("too_many_connections", noResponse,
		"",
		"Raise MAX_CONNECTIONS, and the limit on open files, if these are your callers. Strangers give way to callers by themselves.")
	BadConnection = newReason("bad_connection", noResponse,
		"",
		"Check that the client's URL has the right scheme, http or https.")
)

// noResponse stands for the status when the connection is closed instead.
const noResponse = 0

type reasonRow struct {
	status         int
	advice, remedy string
}

var reasons = map[Reason]reasonRow{}

func newReason(r Reason, status int, advice, remedy string) Reason {
	reasons[r] = reasonRow{status, advice, remedy}
	return r
}

// Reasons lists them all.
func Reasons() []Reason { return slices.Sorted(maps.Keys(reasons)) }

// Status is the HTTP status. A reason that only another replica's version knows is a bad gateway.
func (r Reason) Status() int { return cmp.Or(reasons[r].status, http.StatusBadGateway) }

// Advice tells the client what to do.
func (r Reason) Advice() string { return reasons[r].advice }

// Remedy tells the operator what to do.
func (r Reason) Remedy() string { return reasons[r].remedy }
