// Package config declares every setting once, as a flag and a variable, and
// checks them with errors that name the setting and the remedy.
package config

import (
	"net/netip"
	"time"
)

// Prefix starts every variable but those of NATS, which keep the NATS CLI's names.
const Prefix = "AIPI_BRIDGE_MCP_"

// Settings configure `aipi-bridge serve`.
type Settings struct {
	Listener    `group:"Listening" envprefix:"AIPI_BRIDGE_MCP_"`
	Credentials `group:"Callers"`
	NATS        NATS `embed:"" group:"NATS"`
	CallLimits  `group:"Limits" envprefix:"AIPI_BRIDGE_MCP_"`
	EdgeLimits  `group:"Limits" envprefix:"AIPI_BRIDGE_MCP_"`
	State       `group:"State" envprefix:"AIPI_BRIDGE_MCP_"`
}

// Listener says where and how the bridge is reached.
type Listener struct {
	Host           string        `env:"HOST" default:"127.0.0.1" help:"Address of the public listener."`
	Port           uint16        `env:"PORT" default:"39895" help:"Port of the public listener; 0 picks a free one."`
	AdminAddr      string        `env:"ADMIN_ADDR" default:"127.0.0.1:39896" help:"Address of the metrics and the status page. Never expose it."`
	PublicURL      string        `env:"PUBLIC_URL" placeholder:"URL" help:"The URL that vendors use. Needed for OAuth, a path prefix and the check of the tunnel."`
	TunnelCheck    time.Duration `env:"TUNNEL_CHECK" default:"15m" help:"Time between checks that PUBLIC_URL reaches this bridge; 0 turns them off."`
	AllowedOrigins []string      `env:"ALLOWED_ORIGINS" default:"loopback,https://claude.ai,https://chatgpt.com" help:"Browser origins that may call, such as https://app.example."`
	TrustedProxies []string      `env:"TRUSTED_PROXIES" default:"loopback" help:"Addresses or CIDR ranges whose X-Forwarded-For is believed."`
	TLSCertFile    string        `env:"TLS_CERT_FILE" placeholder:"FILE" help:"Serve HTTPS with this certificate, reloaded when renewed."`
	TLSKeyFile     string        `env:"TLS_KEY_FILE" placeholder:"FILE" help:"The certificate's private key."`
	Heartbeat      time.Duration `env:"HEARTBEAT" default:"15s" help:"Time between comment lines on a stream."`

	// Check derives these.
	PathPrefix string         `kong:"-"` // PublicURL's path, without a trailing slash
	RootRoute  string         `kong:"-"` // the "/mcp" or "/sse" that it took off the end of PublicURL, if any
	Proxies    []netip.Prefix `kong:"-"` // TrustedProxies as ranges
}

// Credentials say who may call.
type Credentials struct {
	Token                 Token  `embed:""`
	CallersFile           string `env:"AIPI_BRIDGE_MCP_CALLERS_FILE" placeholder:"FILE" help:"Named callers, as kept by 'aipi-bridge token'."`
	OAuthIssuer           string `name:"oauth-issuer" env:"AIPI_BRIDGE_MCP_OAUTH_ISSUER" placeholder:"URL" help:"Accept access tokens from this authorization server."`
	OAuthClientID         string `name:"oauth-client-id" env:"AIPI_BRIDGE_MCP_OAUTH_CLIENT_ID" placeholder:"ID" help:"The bridge's client id at the issuer, for introspection."`
	OAuthClientSecretFile string `name:"oauth-client-secret-file" env:"AIPI_BRIDGE_MCP_OAUTH_CLIENT_SECRET_FILE" placeholder:"FILE" help:"That client's secret."`
	OAuthAudience         string `name:"oauth-audience" env:"AIPI_BRIDGE_MCP_OAUTH_AUDIENCE" placeholder:"AUD" help:"An audience to accept besides PUBLIC_URL, for an issuer that names a client id."`
	OAuthReadScope        string `name:"oauth-read-scope" env:"AIPI_BRIDGE_MCP_OAUTH_READ_SCOPE" default:"read" help:"The scope that allows the read-only tools."`
	OAuthWriteScope       string `name:"oauth-write-scope" env:"AIPI_BRIDGE_MCP_OAUTH_WRITE_SCOPE" default:"write" help:"The scope that allows every tool."`
}

// State says what the bridge keeps, and with whom it shares it.
type State struct {
	StateDir          string `env:"STATE_DIR" placeholder:"DIR" help:"The journal of writes and its key. Default: aipi-bridge in the user's state folder."`
	ClusterSecretFile string `env:"CLUSTER_SECRET_FILE" placeholder:"FILE" help:"Act as one of several replicas that share this secret (or set $AIPI_BRIDGE_MCP_CLUSTER_SECRET)."`
}
