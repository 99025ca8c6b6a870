// Command notices writes the licences of everything that the bridge links, for
// the archives, the packages and the image:
//
//	go run ./deploy/notices FILE
package main

import (
	"bytes"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

func main() {
	if err := run(os.Args[1:]); err != nil {
		fmt.Fprintln(os.Stderr, "notices:", err)
		os.Exit(1)
	}
}

func run(args []string) error {
	if len(args) != 1 {
		return errors.New("name the file to write")
	}
	modules, err := linkedModules()
	if err != nil {
		return err
	}
	text := bytes.NewBufferString("The AIPI bridge includes the following software, each under its own terms.\n" +
		"To get a module's source, run: go mod download NAME@VERSION\n")
	for _, name := range slices.Sorted(maps.Keys(modules)) {
		if err := modules[name].writeNotices(text, name); err != nil {
			return err
		}
	}
	return os.WriteFile(args[0], text.Bytes(), 0o644)
}

// A module's notices are in its root, and beside any code that it has copied from elsewhere.
type module struct {
	root string
	dirs map[string]bool // those of its linked packages, and their parents
}

// listFormat prints a package's module, that module's root and the package's folder. Go's own
// root is filled in, because .Root names another module for the packages that Go has vendored.
const listFormat = "{{if .Standard}}Go\t{{%q}}\t{{.Dir}}{{else if not .Module.Main}}{{.Module.Path}} {{.Module.Version}}\t{{.Module.Dir}}\t{{.Dir}}{{end}}"

// linkedModules covers every platform that is released.
func linkedModules() (map[string]module, error) {
	goRoot, err := exec.Command("go", "env", "GOROOT").Output()
	if err != nil {
		return nil, fmt.Errorf("go env: %w", err)
	}
	format := fmt.Sprintf(listFormat, bytes.TrimSpace(goRoot))
	modules := map[string]module{}
	for _, system := range []string{"linux", "darwin"} {
		for _, architecture := range []string{"amd64", "arm64"} {
			list := exec.Command("go", "list", "-deps", "-f", format, "aipibridge/cmd/bridge")
			list.Env = append(os.Environ(), "CGO_ENABLED=0", "GOOS="+system, "GOARCH="+architecture)
			list.Stderr = os.Stderr
			packages, err := list.Output()
			if err != nil {
				return nil, fmt.Errorf("go list: %w", err)
			}
			for line := range strings.Lines(string(packages)) {
				fields := strings.Split(strings.TrimSpace(line), "\t")
				name, root := fields[0], fields[1]
				if _, known := modules[name]; !known {
					modules[name] = module{root, map[string]bool{}}
				}
				for dir := fields[2]; strings.HasPrefix(dir, root); dir = filepath.Dir(dir) {
					modules[name].dirs[dir] = true
				}
			}
		}
	}
	return modules, nil
}

var noticeName = regexp.MustCompile(`(?i)^(licen[cs]e|copying|notice|patents)([._-][\w.-]*)?$`)

func (m module) writeNotices(text *bytes.Buffer, name string) error {
	before := text.Len()
	for _, dir := range slices.Sorted(maps.Keys(m.dirs)) {
		entries, err := os.ReadDir(dir)
		if err != nil {
			return err
		}
		for _, entry := range entries {
			path := filepath.Join(dir, entry.Name())
			if entry.IsDir() || filepath.Ext(path) == ".go" || !noticeName.MatchString(entry.Name()) {
				continue
			}
			notice, err := os.ReadFile(path)
			if err != nil {
				return err
			}
			fmt.Fprintf(text, "\n======== %s: %s\n\n%s\n", name, path[len(m.root)+1:], bytes.TrimSpace(notice))
		}
	}
	if text.Len() == before {
		return fmt.Errorf("%s has no licence file, and so cannot be shipped", name)
	}
	return nil
}
