package app

import (
	"errors"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

type disk struct {
	writes []string
	full   bool
}

func (d *disk) Write(p []byte) (int, error) {
	if d.full {
		return 0, errors.New("no space left")
	}
	d.writes = append(d.writes, string(p))
	return len(p), nil
}

func TestLogLinesShareWritesAndStayWhole(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := new(disk)
		log, _ := NewLogger(d)
		for i := range 200 {
			log.Info("call", "padding", strings.Repeat("x", i))
		}
		time.Sleep(logDelay)
		synctest.Wait()
		for _, write := range d.writes {
			if !strings.HasSuffix(write, "}\n") {
				t.Fatalf("a write ends inside a line: %s", write)
			}
		}
		if lines := strings.Count(strings.Join(d.writes, ""), "\n"); lines != 200 || len(d.writes) > 20 {
			t.Errorf("%d lines in %d writes", lines, len(d.writes))
		}
	})
}

func TestTheLogGoesOnAfterAFullDisk(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := &disk{full: true}
		log, flush := NewLogger(d)
		log.Info("lost")
		flush()
		d.full = false
		log.Info("kept")
		flush()
		if len(d.writes) != 1 || !strings.Contains(d.writes[0], "kept") {
			t.Errorf("%q", d.writes)
		}
	})
}
