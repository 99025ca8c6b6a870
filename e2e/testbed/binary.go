package testbed

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/gofrs/flock"
)

var builds sync.Map // program name to func() (string, error)

// Binary returns the path of a program under cmd/, such as "bridge", built from
// the current source, and with the race detector if the test has it. TESTBED_BRIDGE
// names another build of the bridge, such as a release on which a new test should fail.
func Binary(t testing.TB, name string) string {
	t.Helper()
	if other := os.Getenv("TESTBED_BRIDGE"); other != "" && name == "bridge" {
		return other
	}
	if underRaceDetector() {
		return program(t, "race/"+name, "-race", "./cmd/"+name)
	}
	return program(t, name, "./cmd/"+name)
}

func underRaceDetector() bool {
	info, _ := debug.ReadBuildInfo()
	return slices.Contains(info.Settings, debug.BuildSetting{Key: "-race", Value: "true"})
}

func program(t testing.TB, name string, source ...string) string {
	t.Helper()
	once, _ := builds.LoadOrStore(name, sync.OnceValues(func() (string, error) { return build(name, source) }))
	path, err := once.(func() (string, error))()
	Check(t, err)
	return path
}

// Root returns the folder that holds go.mod.
func Root(t testing.TB) string {
	t.Helper()
	root, err := moduleRoot()
	Check(t, err)
	return root
}

var moduleRoot = sync.OnceValues(func() (string, error) {
	dir, err := os.Getwd()
	for ; err == nil && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if _, err := os.Stat(filepath.Join(dir, "go.mod")); err == nil {
			return dir, nil
		}
	}
	return "", errors.Join(err, errors.New("no folder above this one holds go.mod"))
})

// build keeps one copy for all test processes, and runs the compiler only when
// the source has changed.
func build(name string, source []string) (string, error) {
	root, err := moduleRoot()
	if err != nil {
		return "", err
	}
	path := filepath.Join(root, ".testbed", name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return "", err
	}
	lock := flock.New(path + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()

	current, err := fingerprint(root)
	if err != nil {
		return "", err
	}
	built, _ := os.ReadFile(path + ".source") // absent before the first build
	if _, err := os.Stat(path); err == nil && string(built) == current {
		return path, nil
	}
	// Symbols and DWARF slow the link.
	cmd := exec.Command("go", append([]string{"build", "-buildvcs=false", "-ldflags=-s -w", "-o", path}, source...)...)
	cmd.Dir = root
	if output, err := cmd.CombinedOutput(); err != nil {
		return "", fmt.Errorf("build %s: %w\n%s", name, err, output)
	}
	return path, os.WriteFile(path+".source", []byte(current), 0o644)
}

// fingerprint covers the toolchain, the modules and every file that a program can
// be built from. Reading them also tells `go test` when a cached pass is stale.
func fingerprint(root string) (string, error) {
	hash := sha256.New()
	info, _ := debug.ReadBuildInfo()
	fmt.Fprintln(hash, info.GoVersion, os.Getenv("GOFLAGS"))
	for _, top := range []string{"go.mod", "cmd", "internal", "deploy"} {
		err := filepath.WalkDir(filepath.Join(root, top), func(path string, entry fs.DirEntry, err error) error {
			if err != nil || !entry.Type().IsRegular() || strings.HasSuffix(path, "_test.go") {
				return err
			}
			text, err := os.ReadFile(path)
			fmt.Fprintf(hash, "%s %d\n%s", path, len(text), text)
			return err
		})
		if err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}
