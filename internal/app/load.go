package app

import (
	"aipibridge/internal/config"
	"aipibridge/internal/edge"
	"aipibridge/internal/natsclient"
	"aipibridge/internal/sseauth"
	"aipibridge/internal/telemetry"
)

// loaded is what the settings' files hold.
type loaded struct {
	auth        *sseauth.Authenticator
	certificate *edge.Certificate // nil for plain HTTP
}

// Check reports what would keep the bridge from accepting the settings and their
// secrets. It opens no connection and writes nothing.
func Check(settings *config.Settings) error {
	secrets, err := settings.ReadSecrets()
	if err == nil {
		_, err = load(settings, secrets, telemetry.Discard())
	}
	return err
}

func load(settings *config.Settings, secrets config.Secrets, recorder *telemetry.Recorder) (files loaded, err error) {
	if err := settings.Check(); err != nil {
		return files, err
	}
	if err := checkNATSFiles(settings.NATS); err != nil {
		return files, err
	}
	if settings.TLSCertFile != "" {
		if files.certificate, err = edge.LoadCertificate(settings.TLSCertFile, settings.TLSKeyFile); err != nil {
			return files, err
		}
	}
	files.auth, err = sseauth.New(sseauth.Options{
		Token: secrets.Token, CallersFile: settings.CallersFile, Defaults: settings.PerCaller(settings.MaxSessions),
		PublicURL: settings.PublicURL, OAuthIssuer: settings.OAuthIssuer,
		OAuthClientID: settings.OAuthClientID, OAuthClientSecret: secrets.OAuthClientSecret,
		OAuthAudience: settings.OAuthAudience, OAuthReadScope: settings.OAuthReadScope, OAuthWriteScope: settings.OAuthWriteScope,
	}, recorder)
	return files, err
}

func checkNATSFiles(nats config.NATS) error {
	return natsclient.CheckFiles(natsOptions(nats, config.NATSLogin{}))
}
