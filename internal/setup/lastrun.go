package setup

import (
	"os"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// A serviceRun is what a service has logged since it last started.
type serviceRun struct {
	started   time.Time // zero if that line is gone
	failure   string    // how it ended, if unasked
	awaited   []string  // the messages that it has yet to log before it works
	lastError string    // in the program's own words
}

// lastRun reads the log that RunLogged wrote. It is empty when there is none.
func (s service) lastRun() (run serviceRun) {
	text, _ := os.ReadFile(s.logPath())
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
			run = serviceRun{started: entry.Time, awaited: slices.Clone(s.ready)}
		case slices.Contains(run.awaited, entry.Message):
			run.awaited = slices.DeleteFunc(run.awaited, func(message string) bool { return message == entry.Message })
		case entry.Message == failed:
			run.failure = entry.Error
		case entry.AgentLevel == "eror" || entry.AgentLevel == "crit": // as ngrok spells them
			run.lastError = entry.Message + ": " + entry.AgentError + "\n"
		}
	}
	return run
}

// authtoken matches what ngrok's errors quote as one, and any other word that is long enough to be one.
var authtoken = regexp.MustCompile(`(?i)(authtoken: *)\S+|\w{32,}`)

// lastError is a sentence, or empty.
func (s service) lastError() string {
	words := s.lastRun().lastError
	if words == "" || !s.isInstalled() {
		return ""
	}
	return "The service's last error: " + authtoken.ReplaceAllString(words, "$1...")
}
