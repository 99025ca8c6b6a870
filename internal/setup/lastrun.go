package setup

import (
	"io"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
)

// A serviceRun is the end of what a service has logged since it last started.
type serviceRun struct {
	Started time.Time // zero if that line is too far back
	Lines   []string  // the program's own
	Failure string    // how it ended, if unasked
}

// LastRun reads the end of a log that RunLogged wrote. It is empty when there is none.
func LastRun(path string) (run serviceRun) {
	const tailBytes = 64 << 10
	file, err := os.Open(path)
	if err != nil {
		return run
	}
	defer file.Close()
	_, _ = file.Seek(-tailBytes, io.SeekEnd) // a shorter file is read from its start
	tail, _ := io.ReadAll(file)
	for line := range strings.Lines(string(tail)) {
		switch e := parseEntry(line); {
		case e.Message == started:
			run = serviceRun{Started: e.Time}
		case e.Message == failed:
			run.Failure = e.Error
		case strings.TrimSpace(line) != "":
			run.Lines = append(run.Lines, strings.TrimSpace(line))
		}
	}
	return run
}

// Logged reports whether the program wrote a JSON line with this message.
func (r serviceRun) Logged(message string) bool {
	return slices.ContainsFunc(r.Lines, func(line string) bool { return parseEntry(line).Message == message })
}

type entry struct {
	Time    time.Time `json:"time"`
	Message string    `json:"msg"`
	Error   string    `json:"error"`
}

func parseEntry(line string) (e entry) {
	_ = json.Unmarshal([]byte(line), &e) // a line of plain text has no message
	return e
}
