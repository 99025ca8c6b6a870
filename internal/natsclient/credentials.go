package natsclient

import (
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
)

// CheckFiles reports a credentials or certificate file that cannot be used.
func CheckFiles(settings Options) error { return addCredentials(new(nats.Options), settings) }

// addCredentials reads the files anew, so that renewing one needs no restart.
func addCredentials(options *nats.Options, settings Options) error {
	options.User = settings.User
	options.Password = settings.Password
	options.Token = settings.Token
	for _, file := range []struct {
		setting, path string
		option        nats.Option
	}{
		{"NATS_CREDS", settings.Creds, userCredentials(settings.Creds)},
		{"NATS_NKEY", settings.NKey, nkey(settings.NKey)},
		{"NATS_CERT", settings.Cert, nats.ClientCert(settings.Cert, settings.Key)},
		{"NATS_CA", settings.CA, nats.RootCAs(settings.CA)},
	} {
		if file.path == "" {
			continue
		}
		if err := file.option(options); err != nil {
			return fmt.Errorf("%s: %w", file.setting, err)
		}
	}
	return nil
}

func userCredentials(path string) nats.Option {
	return func(o *nats.Options) error {
		if err := nats.UserCredentials(path)(o); err != nil {
			return err
		}
		// nats.go takes any text for the JWT, and would send a bare seed to the broker.
		if jwt, _ := o.UserJWT(); !strings.HasPrefix(jwt, "eyJ") {
			return errors.New("the file holds no user JWT; a seed alone goes in NATS_NKEY")
		}
		_, err := o.SignatureCB([]byte("is there a seed?"))
		return err
	}
}

func nkey(path string) nats.Option {
	return func(o *nats.Options) error {
		option, err := nats.NkeyOptionFromSeed(path)
		if err != nil {
			return err
		}
		return option(o)
	}
}
