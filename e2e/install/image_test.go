//go:build external

package install

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/go-json-experiment/json"

	"aipibridge/e2e/testbed"
)

// newBuildah returns a buildah with a store of its own, which needs no engine and no registry.
func newBuildah(t *testing.T) func(args ...string) string {
	t.Helper()
	store := t.TempDir()
	testbed.Check(t, os.Chmod(filepath.Dir(store), 0o755))
	// By default buildah asks for higher limits than a CI container has.
	testbed.WriteFile(t, store+"/containers.conf", `
		[engine]
		helper_binaries_dir = ['/usr/lib/podman']
		[containers]
		default_ulimits = ['nofile=4096:4096', 'nproc=4096:4096']`)
	testbed.WriteFile(t, store+"/policy.json", `{"default": [{"type": "insecureAcceptAnything"}]}`)
	t.Setenv("CONTAINERS_CONF", store+"/containers.conf")
	t.Setenv("BUILDAH_ISOLATION", "chroot")
	return func(args ...string) string {
		t.Helper()
		if slices.Contains([]string{"from", "commit", "build"}, args[0]) {
			args = slices.Insert(args, 1, "--signature-policy", store+"/policy.json")
		}
		return testbed.RunProgram(t, store, "buildah", append([]string{"--storage-driver=vfs", "--root=" + store + "/root", "--runroot=" + store + "/run"}, args...)...)
	}
}

// buildImage runs the Dockerfile as it is. In place of the golang image it gets
// one that holds a shell and CA roots, with this machine's Go mounted in it.
func buildImage(t *testing.T, buildah func(...string) string, tag string) {
	t.Helper()
	source := clone(t)
	testbed.RunProgram(t, source, "go", "mod", "download")
	goImage := testbed.Captures(`FROM \S+ (\S+) AS build`, testbed.ReadFile(t, source+"/Dockerfile"))[0]
	goVersion := testbed.Captures(`\ntoolchain go(\S+)`, testbed.ReadFile(t, source+"/go.mod"))[0]
	if !strings.HasSuffix(goImage, ":"+goVersion) {
		t.Errorf("the Dockerfile builds with %s, and go.mod asks for %s", goImage, goVersion)
	}

	busybox, err := exec.LookPath("busybox")
	testbed.Check(t, err)
	const roots = "/etc/ssl/certs/ca-certificates.crt"
	base := buildah("from", "scratch")
	buildah("copy", base, busybox, "/bin/sh")
	buildah("copy", base, busybox, "/bin/mkdir")
	buildah("copy", base, roots, roots)
	buildah("run", base, "/bin/mkdir", "/tmp")
	buildah("config", "--env=PATH=/goroot/bin:/bin", "--env=GOMODCACHE=/gomodcache", "--env=GOCACHE=/gocache", "--env=GOPROXY=off", base)
	buildah("commit", base, goImage)

	build := []string{"build", "--pull=never", "--format=docker", "--build-arg=VERSION=" + version, "--tag=" + tag}
	for _, folder := range []string{"GOROOT", "GOMODCACHE", "GOCACHE"} {
		build = append(build, "--volume="+testbed.RunProgram(t, source, "go", "env", folder)+":/"+strings.ToLower(folder))
	}
	buildah(append(build, source)...)
}

func TestImage(t *testing.T) {
	buildah := newBuildah(t)
	buildImage(t, buildah, "aipi-bridge")
	var image struct {
		Docker struct {
			Config struct {
				User                 string
				Env, Entrypoint, Cmd []string
				Volumes              map[string]struct{}
				Healthcheck          struct{ Test []string }
			} `json:"config"`
		}
	}
	testbed.Check(t, json.Unmarshal([]byte(buildah("inspect", "--type=image", "aipi-bridge")), &image))
	config := image.Docker.Config
	const state = "/var/lib/aipi-bridge"
	if _, kept := config.Volumes[state]; !kept || config.User != "65532:65532" || !slices.Contains(config.Env, "AIPI_BRIDGE_MCP_HOST=0.0.0.0") {
		t.Errorf("want a volume for the state, a user that is not root, and every address: %+v", config)
	}

	container := buildah("from", "--pull=never", "aipi-bridge")
	root := buildah("mount", container)
	var files []string
	testbed.Check(t, fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files = append(files, path)
		}
		return err
	}))
	if want := []string{"etc/ssl/certs/ca-certificates.crt", "usr/local/bin/aipi-bridge", "usr/share/doc/aipi-bridge/" + notices}; !slices.Equal(files, want) {
		t.Errorf("the image holds %q, want only %q", files, want)
	}

	// buildah cannot make a root read-only, so mount does. A new volume starts as a copy of its folder.
	volume := filepath.Join(t.TempDir(), "volume")
	testbed.RunProgram(t, root, "cp", "--archive", root+state, volume)
	const start = `PATH=$PATH:/usr/bin:/usr/sbin && mount --bind --read-only "$0" "$0" && mount --bind "$1" "$0$2" && shift 2 && exec chroot "$@"`
	serve := exec.Command("unshare", slices.Concat(
		[]string{"--mount", "/bin/sh", "-c", start, root, volume, state, "--userspec=" + config.User, root}, config.Entrypoint, config.Cmd)...)
	serve.Env = slices.Concat(config.Env, settings(t), []string{"AIPI_BRIDGE_MCP_HOST=127.0.0.1", "AIPI_BRIDGE_MCP_TOKEN=" + testbed.Token, "TZ=Asia/Kathmandu"})
	process, port := wantServing(t, serve, testbed.Token)
	testbed.Contains(t, process.AwaitLog("listening")["time"], "+05:45") // with no zone file in the image

	inContainer := func(command ...string) string {
		return buildah(append([]string{
			"run", "--env=AIPI_BRIDGE_MCP_HOST=127.0.0.1", "--env=AIPI_BRIDGE_MCP_PORT=" + port, "--volume=" + volume + ":" + state, container, "--",
		}, command...)...)
	}
	testbed.Contains(t, inContainer(config.Healthcheck.Test[1:]...), "ok")
	testbed.Contains(t, inContainer("aipi-bridge", "version"), version)
	inContainer("aipi-bridge", "receipts", "verify")
	wantNotices(t, root+"/usr/local/bin/aipi-bridge", root+"/usr/share/doc/aipi-bridge/"+notices)
}

func TestComposeFile(t *testing.T) {
	t.Setenv("TZ", "Europe/Paris")
	t.Setenv("BRIDGE_USER", "1000:1000")
	t.Setenv("NATS_URL", "nats://broker.example:4222")
	var project struct {
		Services map[string]struct {
			User        string            `json:"user"`
			ReadOnly    bool              `json:"read_only"`
			Ports       []struct{}        `json:"ports"`
			Environment map[string]string `json:"environment"`
			Networks    map[string]struct {
				Address string `json:"ipv4_address"`
			} `json:"networks"`
		} `json:"services"`
	}
	testbed.Check(t, json.Unmarshal([]byte(testbed.RunProgram(t, testbed.InRepo(t, "deploy/ngrok"), "docker-compose", "config", "--format=json")), &project))
	for _, name := range []string{"bridge", "ngrok"} {
		if service := project.Services[name]; service.User != "1000:1000" || !service.ReadOnly || len(service.Ports) > 0 {
			t.Errorf("%s must run as the secrets' owner, read-only, with no published port: %+v", name, service)
		}
	}

	env := project.Services["bridge"].Environment
	if trusted, agent := env["AIPI_BRIDGE_MCP_TRUSTED_PROXIES"], project.Services["ngrok"].Networks["default"].Address; trusted != agent || agent == "" {
		t.Errorf("the bridge trusts %q, and the agent is at %q", trusted, agent)
	}
	if upstream := readAgentConfig(t, "ngrok.compose.yml").Endpoints[0].Upstream.URL; upstream != "http://bridge:39895" {
		t.Errorf("the agent forwards to %s", upstream)
	}

	if env["TZ"] != "Europe/Paris" {
		t.Errorf("TZ does not reach the bridge: %v", env)
	}
	delete(env, "TZ")

	help := testbed.Run(t, nil, "serve", "--help").Stdout
	for name := range env {
		testbed.Contains(t, help, "($"+name+")")
	}
	env["AIPI_BRIDGE_MCP_TOKEN_FILE"] = filepath.Join(t.TempDir(), "token")
	testbed.WriteFile(t, env["AIPI_BRIDGE_MCP_TOKEN_FILE"], testbed.Token)
	if checked := testbed.Run(t, env, "serve", "--dry-run"); checked.Code != 0 {
		t.Error(checked.Stderr)
	}
}
