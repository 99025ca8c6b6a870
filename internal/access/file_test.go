package access

import (
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
)

func TestAPipeMayHoldASecretButNotWhoMayCall(t *testing.T) {
	path := filepath.Join(t.TempDir(), "pipe")
	if err := syscall.Mkfifo(path, 0o644); err != nil {
		t.Fatal(err)
	}
	if _, err := ReadTrustedFile(path); err == nil || !strings.Contains(err.Error(), "not a regular file") {
		t.Errorf("with no writer: %v", err)
	}
	written := make(chan error)
	go func() { written <- os.WriteFile(path, []byte("secret\r\n"), 0) }()
	if file, err := ReadFile(path); err != nil || file != (File{Text: "secret\n"}) {
		t.Errorf("%+v, %v", file, err)
	}
	if err := <-written; err != nil {
		t.Error(err)
	}
}

func TestNoErrorShowsThePath(t *testing.T) {
	folder := t.TempDir()
	for _, path := range []string{folder, filepath.Join(folder, "absent")} {
		if _, err := ReadFile(path); err == nil || strings.Contains(err.Error(), folder) {
			t.Errorf("%s: %v", path, err)
		}
	}
}
