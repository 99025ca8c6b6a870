package sse

import (
	"strconv"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"aipibridge/internal/mcp"
	"aipibridge/internal/outcome"
)

func TestAQuietStreamHasAHeartbeatAndNoEnd(t *testing.T) {
	onFakeTime(t, 8, func(t *testing.T, table *Table) {
		began, c := time.Now(), open(t, table, newCaller("a", 1), "")
		for due := heartbeat; due < time.Hour; due += heartbeat {
			if c.want("heartbeat"); time.Since(began) != due {
				t.Fatalf("the heartbeat due at %v came after %v", due, time.Since(began))
			}
		}
		c.exchange("late")
	})
}

func TestAStreamIsCutWhenAWriteStallsForFiveSeconds(t *testing.T) {
	onFakeTime(t, 8, func(t *testing.T, table *Table) {
		caller := newCaller("a", 2)
		stuck, healthy := open(t, table, caller, ""), open(t, table, caller, "")
		go stuck.session.Notify([]byte("unread"))
		time.Sleep(4900 * time.Millisecond)
		healthy.exchange("unhindered")
		wantStreams(t, table, 2)
		time.Sleep(200 * time.Millisecond)
		wantStreams(t, table, 1)
	})
}

func TestNoRequestWaitsForAStalledWrite(t *testing.T) {
	onFakeTime(t, 8, func(t *testing.T, table *Table) {
		began, caller := time.Now(), newCaller("a", 1)
		stuck := open(t, table, caller, "")
		var sent []string
		for i := range 1 + mcp.Backlog {
			if refused := stuck.session.Reserve(); refused != nil {
				t.Fatalf("message %d got %v", i, refused.Reason)
			}
			sent = append(sent, strconv.Itoa(i))
			go stuck.session.Notify([]byte(sent[i]))
			synctest.Wait()
		}
		if refused := stuck.session.Reserve(); refused == nil || refused.Reason != outcome.StreamBacklog {
			t.Errorf("one message too many got %+v", refused)
		}
		open(t, table, caller, stuck.lastID).want(sent...)
		if time.Since(began) != 0 {
			t.Errorf("something waited for %v", time.Since(began))
		}
	})
}

func TestEventsLeaveInTheOrderOfTheirIDs(t *testing.T) {
	onFakeTime(t, 8, func(t *testing.T, table *Table) {
		c := open(t, table, newCaller("a", 1), "")
		const events = 200
		for range events {
			go c.session.Notify([]byte("same"))
		}
		for number := range uint64(events) {
			if c.next(); c.lastID != c.session.eventID(number+1) {
				t.Fatalf("event %d has the id %s", number+1, c.lastID)
			}
		}
	})
}

func TestAResponseIsDeliveredWhenItIsWrittenAndOnlyOnce(t *testing.T) {
	onFakeTime(t, 8, func(t *testing.T, table *Table) {
		caller := newCaller("a", 1)
		first := open(t, table, caller, "")
		var deliveries atomic.Int32
		wantDeliveries := func(when string, want int32) {
			t.Helper()
			if synctest.Wait(); deliveries.Load() != want {
				t.Fatalf("%s there were %d deliveries", when, deliveries.Load())
			}
		}
		go first.session.Respond([]byte("answer"), func() { deliveries.Add(1) })
		wantDeliveries("during the write", 0)
		first.hangUp()
		wantDeliveries("after the write failed", 0)
		for range 2 {
			open(t, table, caller, first.lastID).want("answer")
			wantDeliveries("after resuming", 1)
		}
	})
}

func TestAStreamEndsWithItsCredentialAndCanBeResumed(t *testing.T) {
	onFakeTime(t, 8, func(t *testing.T, table *Table) {
		caller, expires := newCaller("a", 1), time.Now().Add(3*time.Second)
		caller.Live = func(now time.Time) bool { return now.Before(expires) }
		c := open(t, table, caller, "")
		if c.wantEnd(); time.Since(expires) < 0 || time.Since(expires) > 500*time.Millisecond {
			t.Errorf("the stream ended %v after its credential", time.Since(expires))
		}
		if refused := c.session.Reserve(); refused == nil || refused.Reason != outcome.UnknownSession {
			t.Errorf("a message without a stream got %+v", refused)
		}
		c.session.Notify([]byte("missed"))
		open(t, table, newCaller("a", 1), c.lastID).want("missed")
	})
}

func TestClosingTheTableWaitsForNoClient(t *testing.T) {
	onFakeTime(t, 8, func(t *testing.T, table *Table) {
		caller := newCaller("a", 3)
		reading, stuck := open(t, table, caller, ""), open(t, table, caller, "")
		open(t, table, caller, "") // does not read the response's end
		go stuck.session.Notify([]byte("unread"))
		synctest.Wait()
		began, took := time.Now(), make(chan time.Duration)
		go func() {
			table.Close()
			took <- time.Since(began)
		}()
		reading.wantEnd()
		if took := <-took; took > closeTimeout {
			t.Errorf("closing took %v", took)
		}
	})
}
