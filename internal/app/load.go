package app

import (
	"cmp"
	"io"

	"aipibridge/internal/config"
	"aipibridge/internal/monitor"
	"aipibridge/internal/natsclient"
	"aipibridge/internal/server"
	"aipibridge/internal/sseauth"
	"aipibridge/internal/sseauth/oauth"
)

// Check reports what would keep the bridge from accepting the settings and their
// secrets. It opens no connection and writes nothing.
func Check(settings *config.Settings) error {
	secrets, err := settings.ReadSecrets()
	if err != nil {
		return err
	}
	m := monitor.New(io.Discard, Build())
	defer m.Close()
	options, err := load(settings, secrets, m)
	if err != nil {
		return err
	}
	return options.Auth.Mistake()
}

// load checks the settings, and reads the files that they name.
func load(settings *config.Settings, secrets config.Secrets, m *monitor.Monitor) (options server.Options, err error) {
	if err := cmp.Or(settings.Check(), natsclient.CheckFiles(natsOptions(settings.NATS, secrets.NATS))); err != nil {
		return options, err
	}
	options = server.Options{
		PathPrefix: settings.PathPrefix, RootRoute: settings.RootRoute, AllowedOrigins: settings.AllowedOrigins, TrustedProxies: settings.Proxies,
		Heartbeat: settings.Heartbeat, MaxConnections: settings.MaxConnections, MaxBodyBytes: settings.MaxBodyBytes, Monitor: m,
	}
	options.Tunnel, err = server.NewTunnel(settings.PublicURL, secrets.ClusterSecret)
	if err != nil {
		return options, err
	}
	if settings.TLSCertFile != "" {
		options.Certificate, err = server.LoadCertificate(settings.TLSCertFile, settings.TLSKeyFile)
		if err != nil {
			return options, err
		}
	}
	options.Auth, err = sseauth.New(sseauth.Options{
		Token: secrets.Token, CallersFile: settings.CallersFile, Defaults: settings.PerCaller(settings.MaxSessions),
		OAuth: oauth.Options{
			Resource: oauth.Resource{
				URL: settings.PublicURL, Issuer: settings.OAuthIssuer, Audience: settings.OAuthAudience,
				ReadScope: cmp.Or(settings.OAuthReadScope, "read"), WriteScope: cmp.Or(settings.OAuthWriteScope, "write"),
			},
			ClientID: settings.OAuthClientID, ClientSecret: secrets.OAuthClientSecret,
		},
		Log: m.Log(), Reloaded: m.Reloaded(monitor.CallersFile), IssuerChecked: m.PartState(monitor.Issuer),
	})
	return options, err
}
