package receipts

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

const (
	privateKeyFile = "receipts.key"
	// PublicKeyFile is the name, in the journal's folder, of the key that verifies it.
	PublicKeyFile = "receipts.pub"
)

// signingKey returns the folder's key, and makes one for a journal that has no records.
func signingKey(dir string, hasRecords bool) (ed25519.PrivateKey, error) {
	path := filepath.Join(dir, privateKeyFile)
	key, err := readKey[ed25519.PrivateKey](path, x509.ParsePKCS8PrivateKey)
	switch {
	case err == nil:
		return key, nil
	case !errors.Is(err, fs.ErrNotExist):
		return nil, fmt.Errorf("%w: restore it, or %s", err, startAfresh)
	case hasRecords:
		return nil, fmt.Errorf("%s is missing: restore it, or %s", path, startAfresh)
	}
	if _, key, err = ed25519.GenerateKey(nil); err != nil {
		return nil, err
	}
	der, err := x509.MarshalPKCS8PrivateKey(key)
	if err != nil {
		return nil, err
	}
	return key, unwritable(writePEM(path, "PRIVATE KEY", der, 0o600))
}

func publishKey(dir string, key ed25519.PublicKey) error {
	der, err := x509.MarshalPKIXPublicKey(key)
	if err != nil {
		return err
	}
	return writePEM(filepath.Join(dir, PublicKeyFile), "PUBLIC KEY", der, 0o644)
}

func writePEM(path, kind string, der []byte, mode fs.FileMode) error {
	dir := filepath.Dir(path)
	text := pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
	if err := renameio.WriteFile(path, text, mode, renameio.WithTempDir(dir)); err != nil {
		return err
	}
	return syncFolder(dir)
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
	return nil, fmt.Errorf("%s does not hold an %T in PEM form", path, K(nil))
}
