package receipts

import (
	"bytes"
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	privateKeyFile = "receipts.key"
	// PublicKeyFile is the name, in the journal's folder, of the key that verifies it.
	PublicKeyFile = "receipts.pub"
)

var errNotKey = errors.New("does not hold a key")

// signingKey returns the folder's key, or a new one for a journal that has no records.
func signingKey(dir string) (ed25519.PrivateKey, error) {
	path := filepath.Join(dir, privateKeyFile)
	key, err := readPrivateKey(path)
	switch files, _ := monthFiles(dir); {
	case err == nil:
		return key, nil
	case !errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w: restore it, or %s", err, startAfresh)
	case len(files) > 0:
		return nil, fmt.Errorf("%s is missing: restore it, or %s", path, startAfresh)
	}
	_, key, err = ed25519.GenerateKey(nil)
	return key, err
}

func publicKey(key ed25519.PrivateKey) ed25519.PublicKey { return key.Public().(ed25519.PublicKey) }

func writePrivateKey(path string, key ed25519.PrivateKey) error {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return err
	}
	return writePEM(path, "PRIVATE KEY", der, 0o600)
}

func writePublicKey(path string, key ed25519.PublicKey) error {
	der, err := x509.MarshalPKIXPublicKey(key)
	if err != nil {
		return err
	}
	return writePEM(path, "PUBLIC KEY", der, 0o644)
}

func writePEM(path, kind string, der []byte, mode fs.FileMode) error {
	return writeFile(path, bytes.NewReader(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})), mode)
}

func readPrivateKey(path string) (ed25519.PrivateKey, error) {
	return readKey[ed25519.PrivateKey](path, x509.ParsePKCS8PrivateKey)
}

// ReadPublicKey reads a copy of PublicKeyFile.
func ReadPublicKey(path string) (ed25519.PublicKey, error) {
	return readKey[ed25519.PublicKey](path, x509.ParsePKIXPublicKey)
}

func readKey[K ed25519.PrivateKey | ed25519.PublicKey](path string, parse func([]byte) (any, error)) (K, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return nil, err
	}
	if block, _ := pem.Decode(trim(text)); block != nil {
		parsed, _ := parse(block.Bytes)
		if key, ok := parsed.(K); ok {
			return key, nil
		}
	}
	return nil, fmt.Errorf("%s %w: it must be an %T in PEM form", path, errNotKey, K(nil))
}
