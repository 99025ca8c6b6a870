package app

import (
	"aipibridge/internal/config"
	"aipibridge/internal/edge"
	"aipibridge/internal/natsclient"
	"aipibridge/internal/sseauth"
	"aipibridge/internal/telemetry"
)

// loaded is what the settings' files and secrets hold.
type loaded struct {
	auth          *sseauth.Authenticator
	certificate   *edge.Certificate // nil for plain HTTP
	clusterSecret string
}

// Check reports what would keep Start from accepting the settings. It opens no
// connection and writes nothing.
func Check(settings *config.Settings) error {
	_, err := load(settings, telemetry.Discard())
	return err
}

func load(settings *config.Settings, recorder *telemetry.Recorder) (files loaded, err error) {
	if err := settings.Check(); err != nil {
		return files, err
	}
	if err := natsclient.CheckFiles(natsOptions(settings.NATS)); err != nil {
		return files, err
	}
	if files.clusterSecret, err = settings.ClusterSecret(); err != nil {
		return files, err
	}
	if settings.TLSCertFile != "" {
		if files.certificate, err = edge.LoadCertificate(settings.TLSCertFile, settings.TLSKeyFile); err != nil {
			return files, err
		}
	}
	callers := sseauth.Options{
		CallersFile: settings.CallersFile, Defaults: settings.Quota(settings.MaxSessions),
		PublicURL: settings.PublicURL, OAuthIssuer: settings.OAuthIssuer, OAuthClientID: settings.OAuthClientID,
	}
	if callers.Token, err = settings.Read(); err != nil {
		return files, err
	}
	if callers.OAuthClientSecret, err = settings.OAuthClientSecret(); err != nil {
		return files, err
	}
	files.auth, err = sseauth.New(callers, recorder)
	return files, err
}
