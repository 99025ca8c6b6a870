package telemetry

import (
	"fmt"
	"runtime/debug"
	"slices"
	"time"

	"aipibridge/internal/program"
)

// A Part is something beside the call path that can fail while the bridge runs.
type Part string

// The parts.
const (
	Journal     Part = "journal"
	Bucket      Part = "bucket"
	LogOutput   Part = "log"
	CallersFile Part = "callers"
	Certificate Part = "certificate"
	Issuer      Part = "issuer"
)

// Each says what the failure costs, and then what to do.
var partRemedies = map[Part]string{
	Journal:     "Writes are refused, and reads go on. Free space on the disk that holds STATE_DIR, and let the bridge write there.",
	Bucket:      "Writes are refused, and reads go on. Check that every replica reaches the same JetStream, and may use the bucket there.",
	LogOutput:   "Log lines are dropped, and calls go on. Restart whatever reads the bridge's standard error, or free space on its disk.",
	CallersFile: "Only the file's valid entries are served. Correct it; `bridge token list` names each line at fault.",
	Certificate: "The last good certificate stays in force. Correct the files that TLS_CERT_FILE and TLS_KEY_FILE name.",
	Issuer:      "OAuth logins fail, and tokens go on working. Check OAUTH_ISSUER, and that the issuer is up.",
}

// Remedy tells the operator what to do when the part is degraded.
func (p Part) Remedy() string { return program.Commands(partRemedies[p]) }

// A DegradedPart has failed in a way that the bridge cannot mend.
type DegradedPart struct {
	Part   Part      `json:"part"`
	Since  time.Time `json:"since"`
	Detail string    `json:"detail"`
	Remedy string    `json:"remedy"`
}

// PartState records that a part has failed, or with nil that it works. Only a change
// is logged, and nothing for LogOutput, so that the log's own writer may call it.
func (r *Recorder) PartState(part Part, err error) {
	if !r.setPart(part, err) || part == LogOutput {
		return
	}
	if err == nil {
		r.log.Info("recovered", "part", part)
	} else {
		r.log.Error("degraded", "part", part, "error", clip(err.Error(), maxDetail))
	}
}

func (r *Recorder) setPart(part Part, err error) (changed bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	i := slices.IndexFunc(r.degraded, func(d DegradedPart) bool { return d.Part == part })
	switch {
	case err != nil && i >= 0:
		r.degraded[i].Detail = clip(err.Error(), maxDetail)
		return false
	case err != nil:
		r.degraded = append(r.degraded, DegradedPart{part, time.Now(), clip(err.Error(), maxDetail), part.Remedy()})
		r.metrics.degraded.WithLabelValues(string(part)).Set(1)
	case i >= 0:
		r.degraded = slices.Delete(r.degraded, i, i+1)
		r.metrics.degraded.WithLabelValues(string(part)).Set(0)
	default:
		return false
	}
	return true
}

// DegradedParts names the parts that have failed, and is nil if none has.
func (r *Recorder) DegradedParts() []string {
	r.mu.Lock()
	defer r.mu.Unlock()
	var names []string
	for _, d := range r.degraded {
		names = append(names, string(d.Part))
	}
	return names
}

const (
	reloadSucceeded = "ok"
	reloadFailed    = "failed"
)

// A Reload is the latest attempt to read a changed file.
type Reload struct {
	At    time.Time `json:"at"`
	Error string    `json:"error,omitzero"`
}

// Reloaded records an attempt to read the CallersFile or the Certificate again.
func (r *Recorder) Reloaded(file Part, err error) {
	r.setPart(file, err)
	name, reload := string(file), Reload{At: time.Now()}
	if err == nil {
		r.metrics.reloads.WithLabelValues(name, reloadSucceeded).Inc()
		r.metrics.reloadOK.WithLabelValues(name).Set(1)
		r.log.Info("reloaded", "file", name)
	} else {
		reload.Error = clip(err.Error(), maxDetail)
		r.metrics.reloads.WithLabelValues(name, reloadFailed).Inc()
		r.metrics.reloadOK.WithLabelValues(name).Set(0)
		r.log.Error("reload failed", "file", name, "error", clip(err.Error(), maxError))
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.reloads[name] = reload
}

// A Repair stands for Count identical ones that the bridge made by itself, the last At.
type Repair struct {
	At     time.Time `json:"at"`
	Count  int       `json:"count"`
	Part   Part      `json:"part"`
	Detail string    `json:"detail"`
}

// Mended records what the bridge did to put a part right.
func (r *Recorder) Mended(part Part, detail string) {
	r.metrics.mended.WithLabelValues(string(part)).Inc()
	detail = clip(detail, maxError)
	r.mu.Lock()
	e := r.repairs.touch(func(e *Repair) bool { return e.Part == part && e.Detail == detail })
	*e = Repair{At: time.Now(), Count: e.Count + 1, Part: part, Detail: detail}
	r.mu.Unlock()
	r.log.Warn("mended", "part", part, "detail", detail)
}

// LogLinesDropped counts lines that could not be written. It logs nothing.
func (r *Recorder) LogLinesDropped(n int) { r.metrics.dropped.Add(float64(n)) }

// Panicked logs what a deferred function has recovered, with the stack.
func (r *Recorder) Panicked(what string, cause any, attrs ...any) {
	r.metrics.panics.Inc()
	r.mu.Lock()
	r.lastPanic = time.Now()
	r.mu.Unlock()
	msg := what + " panicked"
	if log := r.throttled(msg, ""); log != nil {
		log.Error(msg, append(attrs, "error", shorten(fmt.Sprint(cause), maxError), "stack", string(debug.Stack()))...)
	}
}
