// Package install tests docs/install.md and the files that a release ships. The tests
// of the packages and the image need the tag `external`, and the programs of .ci/operate.
package install

import (
	"debug/buildinfo"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"aipibridge/e2e/testbed"
)

func TestMain(m *testing.M) { testbed.Main(m) }

const notices = "THIRD_PARTY_NOTICES.txt"

// wantNotices expects one for Go, and for every module that the program links.
func wantNotices(t *testing.T, program, path string) {
	t.Helper()
	info, err := buildinfo.ReadFile(program)
	testbed.Check(t, err)
	names, text := []string{"Go"}, testbed.ReadFile(t, path)
	for _, module := range info.Deps {
		names = append(names, module.Path+" "+module.Version)
	}
	for _, name := range names {
		if !regexp.MustCompile(`\n=+ ` + regexp.QuoteMeta(name) + `: \S+\n\n[^=]{20}`).MatchString(text) {
			t.Errorf("%s has no licence for %s", path, name)
		}
	}
}

func TestTheNoticesCoverAllThatIsLinked(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), notices)
	if output, err := exec.Command("go", "run", "aipibridge/deploy/notices", path).CombinedOutput(); err != nil {
		t.Fatalf("%v: %s", err, output)
	}
	wantNotices(t, testbed.Binary(t, "bridge"), path)

	goRoot := strings.TrimSpace(string(testbed.Must(exec.Command("go", "env", "GOROOT").Output())))
	for _, file := range testbed.Captures(`\n=+ Go: (\S+)`, testbed.ReadFile(t, path)) {
		if _, err := os.Stat(filepath.Join(goRoot, file)); err != nil {
			t.Errorf("a heading names %s, which is no file of Go's", file)
		}
	}
}

// wantLinksToResolve follows each link of the manual in dir, to its file and its heading.
func wantLinksToResolve(t *testing.T, dir string) {
	t.Helper()
	pages := append(testbed.Must(filepath.Glob(dir+"/docs/*.md")), dir+"/README.md", dir+"/CHANGELOG.md", dir+"/CONTRIBUTING.md")
	for _, page := range pages {
		for _, link := range testbed.Captures(`\]\(([^):]+)\)`, testbed.ReadFile(t, page)) {
			name, anchor, _ := strings.Cut(link, "#")
			target := page
			if name != "" {
				target = filepath.Join(filepath.Dir(page), name)
			}
			if _, err := os.Stat(target); err != nil || anchor != "" && !slices.Contains(anchors(testbed.ReadFile(t, target)), anchor) {
				t.Errorf("%s links to %s, which is not shipped", page[len(dir)+1:], link)
			}
		}
	}
}

// anchors names the headings as GitHub does.
func anchors(page string) (names []string) {
	for _, heading := range testbed.Captures(`(?m)^#+ (.+)`, page) {
		names = append(names, strings.ReplaceAll(regexp.MustCompile(`[^\w -]`).ReplaceAllString(strings.ToLower(heading), ""), " ", "-"))
	}
	return names
}

// TestRelease does the same with the real archives and packages.
func TestTheShippedManualsLinksResolve(t *testing.T) {
	var release struct {
		Archives []struct{ Files []yaml.Node }
	}
	testbed.Check(t, yaml.Unmarshal([]byte(testbed.ReadFile(t, testbed.InRepo(t, ".goreleaser.yaml"))), &release))
	root, dir := testbed.Root(t), t.TempDir()
	for _, pattern := range release.Archives[0].Files {
		if pattern.Kind != yaml.ScalarNode {
			continue // it is made at build time
		}
		for _, path := range testbed.Must(filepath.Glob(filepath.Join(root, pattern.Value))) {
			shipped := dir + path[len(root):]
			testbed.Check(t, os.MkdirAll(filepath.Dir(shipped), 0o700))
			testbed.Check(t, os.Symlink(path, shipped))
		}
	}
	wantLinksToResolve(t, dir)
}
