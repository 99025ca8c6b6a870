package natsclient

import (
	"errors"
	"fmt"
	"strings"

	"github.com/nats-io/nats.go"
)

// CheckFiles reports a credentials or certificate file that cannot be used.
func CheckFiles(settings Options) error {
	_, err := credentials(settings)
	return err
}

// credentials reads the files anew, so that renewing one needs no restart.
func credentials(settings Options) ([]nats.Option, error) {
	options := []nats.Option{nats.UserInfo(settings.User, settings.Password), nats.Token(settings.Token)}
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
		if err := file.option(new(nats.Options)); err != nil {
			return nil, fmt.Errorf("%s: %w", file.setting, err)
		}
		options = append(options, file.option)
	}
	return options, nil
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
