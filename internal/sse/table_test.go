package sse

import (
	"fmt"
	"strings"
	"testing"
	"testing/synctest"
	"time"
)

func TestASessionCanBeResumedForAMinute(t *testing.T) {
	onFakeTime(t, 8, func(t *testing.T, table *Table) {
		caller := newCaller("a", 2)
		early, late := open(t, table, caller, ""), open(t, table, caller, "")
		early.hangUp()
		late.hangUp()
		early.session.Notify([]byte("missed"))
		time.Sleep(59 * time.Second)
		open(t, table, caller, early.lastID).want("missed")
		time.Sleep(2 * time.Second)
		if open(t, table, caller, late.lastID).session == late.session {
			t.Error("a session was resumed after its minute")
		}
	})
}

func TestEventsAreKeptForAMinuteAndThenNothingIs(t *testing.T) {
	onFakeTime(t, 8, func(t *testing.T, table *Table) {
		caller := newCaller("a", 1)
		c := open(t, table, caller, "")
		start := c.lastID
		c.exchange("old")
		c.want("heartbeat", "heartbeat", "heartbeat", "heartbeat")
		time.Sleep(time.Second)
		c.exchange("new")
		resumed := open(t, table, caller, start)
		resumed.want("new")

		resumed.hangUp()
		time.Sleep(61 * time.Second)
		synctest.Wait()
		if left := len(table.byID) + len(table.byKey) + len(table.groups) + table.streams + table.keptBytes; left != 0 {
			t.Errorf("the table is not empty: %d", left)
		}
	})
}

func TestOnlyTheSameCallerAndCredentialResume(t *testing.T) {
	onFakeTime(t, 8, func(t *testing.T, table *Table) {
		caller := newCaller("a", 8)
		c := open(t, table, caller, "")
		rotated, renamed := caller, caller
		rotated.Credential, renamed.Name = [32]byte{}, "b"
		if open(t, table, rotated, c.lastID).session == c.session || open(t, table, renamed, c.lastID).session == c.session {
			t.Error("someone else resumed the session")
		}
		c.exchange("undisturbed")
	})
}

func TestSessionsWithoutAStreamAreBounded(t *testing.T) {
	onFakeTime(t, 8, func(t *testing.T, table *Table) {
		caller := newCaller("a", 3)
		var last *client
		for range 20 {
			last = open(t, table, caller, "")
			last.hangUp()
		}
		if newest, _ := table.Find(last.session.id); len(table.byID) != 3 || newest == nil {
			t.Errorf("one caller has %d sessions; the newest is %p", len(table.byID), newest)
		}
		for i := range 20 {
			open(t, table, newCaller(fmt.Sprint(i), 3), "").hangUp()
		}
		if len(table.byID) != table.MaxStreams {
			t.Errorf("all callers have %d sessions", len(table.byID))
		}
	})
}

func TestAtTheLimitOfAllStreamsTheCallerWithTheMostGivesWay(t *testing.T) {
	onFakeTime(t, 4, func(t *testing.T, table *Table) {
		greedy := newCaller("greedy", 64)
		modest := open(t, table, newCaller("modest", 64), "")
		waiting, used, idle := open(t, table, greedy, ""), open(t, table, greedy, ""), open(t, table, greedy, "")
		for _, c := range []*client{waiting, idle, used} {
			c.session.Reserve()
		}
		idle.session.Release()
		used.session.Release()

		newcomer := open(t, table, newCaller("new", 64), "")
		idle.wantEnd()
		open(t, table, greedy, "")
		used.wantEnd()
		wantStreams(t, table, 4)
		for _, c := range []*client{modest, waiting, newcomer} {
			c.exchange("still open")
		}
	})
}

func TestBusyCallersShareTheKeptBytesAndPushOutNoQuietOne(t *testing.T) {
	onFakeTime(t, 64, func(t *testing.T, table *Table) {
		quiet := open(t, table, newCaller("quiet", 1), "")
		quiet.hangUp()
		quiet.session.Notify([]byte("missed"))
		const callers = 40
		large := []byte(strings.Repeat("x", 64<<10))
		var busy []*Session
		for i := range callers {
			c := open(t, table, newCaller(fmt.Sprint(i), 1), "")
			c.hangUp()
			busy = append(busy, c.session)
		}
		for _, session := range busy {
			for range 32 {
				if session.Notify(large); table.keptBytes > 32<<20 {
					t.Fatalf("%d bytes are kept", table.keptBytes)
				}
			}
		}
		for i, session := range busy {
			if share := session.group.keptBytes; share < (32<<20)/callers/2 {
				t.Errorf("caller %d keeps only %d bytes", i, share)
			}
		}
		open(t, table, newCaller("quiet", 1), quiet.lastID).want("missed")
	})
}
