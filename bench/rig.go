package main

import (
	"context"
	"crypto/rand"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"time"

	"aipibridge/bench/internal/backend"
	"aipibridge/bench/internal/client"
	"aipibridge/bench/internal/server"
)

// A rig is what every mode needs: a folder, the broker with its responder, and a launcher.
type rig struct {
	dir       string
	keep      bool
	responder *backend.Responder
	launcher  *server.Launcher
}

func newRig(bridge, keep string) (*rig, error) {
	dir, err := os.MkdirTemp(keep, "bench-")
	if err != nil {
		return nil, err
	}
	r := &rig{dir: dir, keep: keep != ""}
	if r.responder, err = backend.Start(dir); err == nil {
		r.launcher = server.NewLauncher(dir, r.responder.URL())
		if bridge != "" {
			r.launcher.Use(server.Bridge, bridge)
		}
	}
	if err != nil {
		r.close()
		return nil, err
	}
	return r, nil
}

func (r *rig) close() {
	if r.responder != nil {
		r.responder.Stop()
	}
	if r.keep {
		progress("logs are in %s", r.dir)
	} else {
		os.RemoveAll(r.dir)
	}
}

// setFile writes a private file, and gives the servers its path in a variable.
func (r *rig) setFile(variable string, content []byte) error {
	path := filepath.Join(r.dir, variable)
	r.launcher.Set(variable, path)
	return os.WriteFile(path, content, 0o600)
}

// A setup says what to start, and how clients reach it.
type setup struct {
	server     string
	transport  string
	replicas   int         // with two, SSE streams are on the first and their POSTs go to the second
	credential *credential // nil for the single token
}

func (s setup) String() string {
	return fmt.Sprintf("%s over %s with %d replicas", s.server, s.transport, s.replicas)
}

// A deployment is a setup that is running.
type deployment struct {
	processes []*server.Process
	targets   []client.Target // one for each token
	counted   time.Duration   // the CPU time that samples already hold
}

var clusterSecret = server.Prefix + "CLUSTER_SECRET=" + rand.Text()

func (r *rig) deploy(ctx context.Context, s setup) (*deployment, error) {
	if err := r.launcher.Build(ctx, s.server); err != nil {
		return nil, err
	}
	var env []string
	if s.replicas > 0 {
		env = []string{clusterSecret}
	}
	d := &deployment{}
	for range max(1, s.replicas) {
		p, err := r.launcher.Start(ctx, s.server, s.transport == client.Stdio, env...)
		if err != nil {
			d.stop()
			return nil, err
		}
		d.processes = append(d.processes, p)
	}
	first, last := d.processes[0], d.processes[len(d.processes)-1]
	d.targets = []client.Target{{
		Transport: s.transport, URL: first.URL, PostURL: last.URL, Token: r.launcher.Token,
		Stdin: first.Stdin, Stdout: first.Stdout, Raw: s.server == server.Floor,
	}}
	if s.credential != nil {
		d.targets = s.credential.targets(d.targets[0])
	}
	return d, nil
}

func (d *deployment) stop() {
	for _, p := range slices.Backward(d.processes) {
		p.Stop()
	}
}

// cpu is the sum over the replicas. The broker's is never counted.
func (d *deployment) cpu() (sum time.Duration, err error) {
	for _, p := range d.processes {
		used, err := p.CPU()
		if err != nil {
			return 0, fmt.Errorf("reading CPU time: %w; the log ends: %s", err, p.LogTail())
		}
		sum += used
	}
	return sum, nil
}

// bounded ends the context, and so the servers and sessions under it, long after
// work that should take span. A server that stops answering cannot hang a run.
func bounded(ctx context.Context, span time.Duration) (context.Context, context.CancelFunc) {
	return context.WithTimeout(ctx, 4*span+5*time.Minute)
}
