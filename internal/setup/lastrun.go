package setup

import (
	"os"
	"regexp"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// A serviceRun is what a service has logged since it last started.
type serviceRun struct {
	Started   time.Time // zero if that line is gone
	Failure   string    // how it ended, if unasked
	ready     bool      // it has logged that it works
	lastError string    // in the program's own words
}

// LastRun reads a log that RunLogged wrote. It is empty when there is none.
func LastRun(path string) (run serviceRun) {
	text, _ := os.ReadFile(path)
	for line := range strings.Lines(string(text)) {
		var entry struct {
			Time       time.Time `json:"time"`
			Message    string    `json:"msg"`
			Error      string    `json:"error"`
			AgentLevel string    `json:"lvl"`
			AgentError string    `json:"err"`
		}
		_ = json.Unmarshal([]byte(line), &entry)
		switch {
		case !strings.HasPrefix(line, "{"): // both programs end with plain text when they fail
			run.lastError += line
		case entry.Message == started:
			run = serviceRun{Started: entry.Time}
		case entry.Message == bridgeService.ready || entry.Message == tunnelService.ready:
			run.ready = true
		case entry.Message == failed:
			run.Failure = entry.Error
		case entry.AgentLevel == "eror" || entry.AgentLevel == "crit": // as ngrok spells them
			run.lastError = entry.Message + ": " + entry.AgentError + "\n"
		}
	}
	return run
}

// authtoken matches what ngrok's errors quote as one, and any other word that is long enough to be one.
var authtoken = regexp.MustCompile(`(?i)(authtoken: *)\S+|\w{32,}`)

// errorSentence starts with a space, or is empty.
func (r serviceRun) errorSentence() string {
	if r.lastError == "" {
		return ""
	}
	return " The service's last error: " + authtoken.ReplaceAllString(r.lastError, "$1...")
}
