package receipts

import (
	"crypto/ed25519"
	"crypto/x509"
	"encoding/pem"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

const (
	privateKeyFile = "receipts.key"
	// PublicKeyFile is the name, in the journal's folder, of the key that verifies it.
	PublicKeyFile = "receipts.pub"

	startAfresh = "restore it, or move the receipts* files to another folder to begin a new journal"
)

// ReadPublicKey reads a copy of PublicKeyFile.
func ReadPublicKey(path string) (ed25519.PublicKey, error) {
	return readKey[ed25519.PublicKey](path, x509.ParsePKIXPublicKey)
}

func readKey[Key any](path string, parse func([]byte) (any, error)) (key Key, err error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return key, err
	}
	if block, _ := pem.Decode(trim(text)); block != nil {
		parsed, _ := parse(block.Bytes)
		if key, ok := parsed.(Key); ok {
			return key, nil
		}
	}
	return key, fmt.Errorf("%s does not hold a key: it must be an %T in PEM form", path, key)
}

func writeKey(path, kind string, key any, marshal func(any) ([]byte, error), mode fs.FileMode) error {
	der, _ := marshal(key) // an Ed25519 key always encodes
	return writeFile(path, pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}), mode)
}

// loadKey reads the signing key, or makes one for a journal that has no files. It writes nothing.
func loadKey(dir string) (key ed25519.PrivateKey, err error) {
	path := filepath.Join(dir, privateKeyFile)
	months, _ := monthFiles(dir) // opening the folder reports why it cannot be read
	switch {
	case !missing(path):
		key, err = readKey[ed25519.PrivateKey](path, x509.ParsePKCS8PrivateKey)
	case len(months) > 0:
		err = fmt.Errorf("%s is missing", path)
	default:
		_, key, err = ed25519.GenerateKey(nil)
	}
	if err != nil {
		return nil, fmt.Errorf("%w: "+startAfresh, err)
	}
	return key, nil
}

// storeKey writes the signing key if the folder has none, and never replaces another.
func (f *folder) storeKey() error {
	path := f.path(privateKeyFile)
	if missing(path) {
		return writeKey(path, "PRIVATE KEY", f.key, x509.MarshalPKCS8PrivateKey, 0o600)
	}
	stored, err := loadKey(f.dir)
	if err == nil && !f.key.Equal(stored) {
		return fmt.Errorf("%s holds another key than it did at the start: restart the bridge", path)
	}
	return err
}

func (f *folder) storePublicKey() error {
	return writeKey(f.path(PublicKeyFile), "PUBLIC KEY", f.key.Public(), x509.MarshalPKIXPublicKey, 0o644)
}
