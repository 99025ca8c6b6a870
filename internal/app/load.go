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
	if err != nil {
		return err
	}
	files, err := load(settings, secrets, telemetry.Discard())
	if err != nil {
		return err
	}
	return files.auth.Mistake()
}

func load(settings *config.Settings, secrets config.Secrets, recorder *telemetry.Recorder) (files loaded, err error) {
	if err := settings.Check(); err != nil {
		return files, err
	}
	if err := checkNATSFiles(settings.NATS); err != nil {
		return files, err
	}
	if settings.TLSCertFile != "" {
		files.certificate, err = edge.LoadCertificate(settings.TLSCertFile, settings.TLSKeyFile)
		if err != nil {
			return files, err
		}
	}
	files.auth, err = newAuthenticator(settings, secrets, recorder)
	return files, err
}

func checkNATSFiles(nats config.NATS) error {
	return natsclient.CheckFiles(natsOptions(nats, config.NATSLogin{}))
}
