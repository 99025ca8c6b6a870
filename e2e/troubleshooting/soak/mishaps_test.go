//go:build linux

package soak

import (
	"fmt"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"

	"github.com/nats-io/nats.go"
)

// A mishap returns once its cause has gone. What the bridge must go on doing
// meanwhile, it checks itself.
type mishap struct {
	name   string
	happen func(*soak)
}

var restarts = []mishap{
	{"kill", func(s *soak) { s.bridge.Load().Kill(); s.startBridge() }},
	{"planned restart", func(s *soak) { s.bridge.Load().Stop(); s.startBridge() }},
	{"damaged journal tail", (*soak).damageJournal},
	{"archived months", (*soak).archiveMonths},
}

var mishaps = []mishap{
	{"log unread", (*soak).stallLog},
	{"log reader gone", (*soak).closeLog},
	{"state folder deleted", func(s *soak) { s.deleteState(".") }},
	{"state files deleted", func(s *soak) { s.deleteState(pick(s.random, "*", "*.jsonl", "receipts.key", "receipts.pub")) }},
	{"lock deleted", func(s *soak) { s.deleteState("lock") }},
	{"callers file rewritten", (*soak).rewriteCallers},
	{"issuer down", func(s *soak) { s.issuer.Down.Store(true); s.pause(time.Second); s.issuer.Down.Store(false) }},
	{"idle strangers", (*soak).connectStrangers},
	{"broker restart", (*soak).restartBrokers},
	{"broker in lame duck mode", (*soak).retireBroker},
	{"freeze", (*soak).freeze},
	{"lost replies", (*soak).loseReplies},
	{"task bot in trouble", (*soak).troubleTaskBot},
}

func (s *soak) stallLog() {
	s.log.stalled.Lock()
	defer s.log.stalled.Unlock()
	for range 40 { // several times what the pipe holds
		if s.try(testbed.Token, http.MethodPost, "/mcp", testbed.CallRequest(1, "random_roll", `{"notation":"1d6"}`)).Status == 0 {
			s.t.Fatal("a call gets no answer")
		}
	}
	s.pause(500 * time.Millisecond)
	s.awaitWrite()
}

func (s *soak) closeLog() {
	s.log.closeReader()
	defer s.log.openReader()
	s.try("", http.MethodGet, "/nowhere", "")
	s.pause(500 * time.Millisecond)
	s.awaitWrite()
}

func (s *soak) stateFiles(pattern string) []string {
	return testbed.Must(filepath.Glob(filepath.Join(s.stateDir, pattern)))
}

func (s *soak) deleteState(pattern string) {
	for _, path := range s.stateFiles(pattern) {
		_ = os.RemoveAll(path) // fails when the bridge is already putting files back
	}
	if slices.Contains([]string{".", "*", "*.jsonl"}, pattern) {
		// Deleted receipts are lost, and the chain goes on without them.
		s.losses.Add(1)
		s.head = ""
	}
	s.awaitServing()
	testbed.Eventually(s.t, "the key and the lock are back", func() bool {
		return len(s.stateFiles("receipts.key")) > 0 && len(s.stateFiles("receipts.pub")) > 0 && len(s.stateFiles("lock")) > 0
	})
	s.verifyJournal(s.stateDir)
}

// damageJournal leaves what a power cut can: zeros and half a record, or noise.
func (s *soak) damageJournal() {
	s.bridge.Load().Kill()
	noise := make([]byte, 1+s.random.IntN(600))
	for i := range noise {
		noise[i] = byte(s.random.UintN(256))
	}
	zeros := strings.Repeat("\x00", len(noise))
	months := s.stateFiles("receipts-*.jsonl")
	file := testbed.Must(os.OpenFile(months[len(months)-1], os.O_WRONLY|os.O_APPEND, 0))
	testbed.Must(file.WriteString(pick(s.random, string(noise), zeros+`{"v":1,"seq":`, zeros+`"event":"done"}`+"\n")))
	testbed.Check(s.t, file.Close())
	s.startBridge()
	s.awaitServing()
	s.verifyJournal(s.stateDir)
}

// archiveMonths takes all but the newest month away, as the manual allows, and checks that
// the archive and the folder together hold one chain.
func (s *soak) archiveMonths() {
	// Under earlier names the files are past months, so the bridge begins another.
	s.bridge.Load().Stop()
	for i, month := range s.stateFiles("receipts-*.jsonl") {
		testbed.Check(s.t, os.Rename(month, filepath.Join(s.stateDir, fmt.Sprintf("receipts-2000-%02d.jsonl", i+1))))
	}
	s.startBridge()
	s.awaitServing()

	s.bridge.Load().Stop()
	archive := s.t.TempDir()
	for _, month := range s.stateFiles("receipts-2000-*.jsonl") {
		testbed.Check(s.t, os.Rename(month, filepath.Join(archive, filepath.Base(month))))
	}
	s.losses.Add(1)
	s.startBridge()
	s.awaitServing()
	for _, month := range s.stateFiles("receipts-*.jsonl") {
		testbed.Check(s.t, os.WriteFile(filepath.Join(archive, filepath.Base(month)), testbed.Must(os.ReadFile(month)), 0o600))
	}
	s.verifyJournal(archive)
}

func (s *soak) connectStrangers() {
	for range descriptorLimit + 50 {
		if conn, err := net.DialTimeout("tcp", s.bridge.Load().Public, time.Second); err == nil {
			defer conn.Close()
		}
	}
	s.awaitWrite()
	s.pause(500 * time.Millisecond)
}

func (s *soak) restartBrokers() {
	stopped := pick(s.random, s.brokers[:1], s.brokers[1:], s.brokers[:])
	for _, broker := range stopped {
		broker.Stop()
	}
	s.pause(500 * time.Millisecond)
	for _, broker := range stopped {
		broker.Restart()
	}
}

func (s *soak) retireBroker() {
	for _, broker := range s.brokers {
		broker.Server.LameDuckShutdown()
		s.awaitWrite()
		broker.Restart()
	}
}

func (s *soak) freeze() {
	s.bridge.Load().Pause()
	s.pause(2 * time.Second)
	s.bridge.Load().Signal(syscall.SIGCONT)
}

func (s *soak) loseReplies() {
	for _, subject := range []string{standin.SubjectCreate, pick(s.random, standin.SubjectComplete, standin.SubjectList, standin.SubjectChat)} {
		s.army.Intercept(subject, func(*nats.Msg, []byte) {
			if subject == standin.SubjectChat {
				s.lostChats.Add(1)
			}
		})
		defer s.army.Intercept(subject, nil)
	}
	s.pause(500 * time.Millisecond)
}

func (s *soak) troubleTaskBot() {
	s.army.Set(pick(s.random,
		standin.Conditions{Standby: standin.StandbyFirstAnswer},
		standin.Conditions{Standby: standin.StandbyBothAnswers},
		standin.Conditions{Breaker: true, BreakerTime: time.Second, TimesOut: true},
		standin.Conditions{Breaker: true, BreakerTime: time.Second, TaskBotDown: true},
		standin.Conditions{MessageTime: 200 * time.Millisecond},
	))
	s.pause(time.Second)
	s.army.Set(standin.Conditions{})
}
