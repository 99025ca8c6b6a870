//go:build external

package interop

import (
	"fmt"
	"strings"
	"testing"

	"aipibridge/e2e/testbed"
	"aipibridge/internal/standin"
)

// A cutCall is a create whose stream was cut after Bot Army had stored the task, and before it replied.
type cutCall struct {
	t       *testing.T
	drive   driver
	bridge  *testbed.Bridge
	army    *standin.Army
	link    *testbed.Proxy
	release func() // Bot Army's reply
	reply   chan reply
}

var oilTheGate = callOrder("gtd_task_create", `{"title":"Oil the gate"}`)

func cutDuringACall(t *testing.T, version string, resumes bool, call order) *cutCall {
	t.Parallel()
	rig := testbed.StartRig(t, testbed.Options{Env: testbed.Env{"TIMEOUT": "1m"}})
	c := &cutCall{
		t: t, drive: startDriver(t, "", "node", "node/driver.js", version),
		bridge: rig.Bridge, army: rig.Army, release: rig.Army.Hold(standin.SubjectCreate), reply: make(chan reply, 1),
	}
	c.link = testbed.StartProxy(t, c.bridge.Addr)
	url := "http://" + c.link.Addr
	c.drive.do(t, order{Do: "connect", Transport: "sse", URL: url + "/sse", Token: testbed.Token, Revision: lastHandshake, Resumes: resumes})

	go func() { c.reply <- c.drive(t, call) }()
	testbed.Eventually(t, "the task is stored", func() bool { return len(c.army.Tasks()) == 1 })
	// A later request on the same link: by its end, the call's 202 has passed too.
	testbed.NewClient(t, url, testbed.Token).RPC("ping", `{}`)
	c.awaitStreams(1)
	c.link.Cut()
	c.awaitStreams(0)
	return c
}

func (c *cutCall) awaitStreams(open float64) {
	testbed.Eventually(c.t, fmt.Sprint(open, " streams are open"), func() bool { return c.bridge.Metric("aipi_bridge_sessions") == open })
}

func (c *cutCall) answer() {
	c.release()
	c.bridge.AwaitLog("call", "tool", "gtd_task_create", "outcome", "ok")
}

func (c *cutCall) reconnect() {
	c.link.Restore()
	c.awaitStreams(1)
}

func (c *cutCall) wantResumed() {
	// The client complains of the broken stream, and later would of an answer that came twice.
	r := <-c.reply
	if r.Error != "" || len(r.Complaints) == 0 {
		c.t.Fatalf("%+v", r)
	}
	if result := r.toolResult(c.t); result.Data.TaskID != c.army.Tasks()[0].ID || result.Data.Repeat {
		c.t.Errorf("after the cut: %+v", result)
	}
	// Structured results show that the session has kept its revision, without a second handshake.
	listed := c.drive.do(c.t, callOrder("gtd_task_list", `{}`)).toolResult(c.t)
	if len(listed.Data.Tasks) != 1 || len(c.bridge.Log("connected")) != 1 {
		c.t.Errorf("on the resumed stream: %+v", listed)
	}
}

func TestTheTypeScriptClientAndACutStream(t *testing.T) {
	for _, version := range []string{"1", "2"} {
		t.Run(version+"/gets the answer that it missed", func(t *testing.T) {
			c := cutDuringACall(t, version, true, oilTheGate)
			c.answer()
			c.reconnect()
			c.wantResumed()
		})
		t.Run(version+"/gets the answer of a call still running", func(t *testing.T) {
			c := cutDuringACall(t, version, true, oilTheGate)
			c.reconnect()
			c.answer()
			c.wantResumed()
		})
		t.Run(version+"/as shipped it times out, and its repeat is merged", func(t *testing.T) {
			impatient := oilTheGate
			impatient.Timeout = 8000
			c := cutDuringACall(t, version, false, impatient)
			c.answer()
			c.reconnect()
			if r := <-c.reply; !strings.Contains(r.Error, "timed out") {
				t.Fatalf("if it sends Last-Event-ID now, update docs/protocol.md: %+v", r)
			}
			again := c.drive.do(t, oilTheGate).toolResult(t)
			if tasks := c.army.Tasks(); again.IsError || len(tasks) != 1 || !strings.Contains(again.Text, tasks[0].ID[:8]) {
				t.Errorf("%+v, and Bot Army holds %+v", again, tasks)
			}
		})
	}
}
