package natsclient

import (
	"context"
	"testing"

	"github.com/nats-io/nats-server/v2/server"
	"github.com/nats-io/nats.go"

	"aipibridge/e2e/testbed"
)

// guarded returns a client, a connection that may do anything, and the function that
// replaces the subjects on which the client may not publish.
func guarded(t *testing.T) (c *Client, responder *nats.Conn, deny func(subjects ...string)) {
	t.Helper()
	users := func(denied []string) []*server.User {
		return []*server.User{
			{Username: "client", Password: "p", Permissions: &server.Permissions{Publish: &server.SubjectPermission{Deny: denied}}},
			{Username: "responder", Password: "p"},
		}
	}
	var running *server.Options
	broker := testbed.StartBroker(t, func(o *server.Options) { o.Users, running = users(nil), o })
	return connect(t, "nats://client:p@"+broker.Addr), broker.Connect(nats.UserInfo("responder", "p")), func(subjects ...string) {
		options := running.Clone()
		options.Users = users(subjects)
		testbed.Check(t, broker.Server.ReloadOptions(options))
	}
}

func TestDenialsEndEveryRequestOnTheirSubjectAndNoOther(t *testing.T) {
	t.Parallel()
	c, responder, deny := guarded(t)
	deny("closed", "shut")
	next := listen(t, responder, "*")
	allowed := send(t.Context(), c, Request{Subject: "open"})
	request := next()
	var denied []func() result
	for range 50 {
		denied = append(denied,
			send(t.Context(), c, Request{Subject: "closed"}),
			send(t.Context(), c, Request{Subject: "shut", SurvivesReconnect: true}))
	}
	for _, ended := range denied {
		want(t, ended(), "", ErrDenied)
	}
	testbed.Check(t, request.Respond([]byte("done")))
	want(t, allowed(), "done", nil)
}

func TestADenialThatFitsTwoWritesIsGivenToNeither(t *testing.T) {
	t.Parallel()
	c, responder, deny := guarded(t)
	next := listen(t, responder, "work")
	through := send(t.Context(), c, Request{Subject: "work", SurvivesReconnect: true})
	request := next()
	deny("work")
	ctx, giveUp := context.WithCancel(t.Context())
	denied := send(ctx, c, Request{Subject: "work", SurvivesReconnect: true})
	awaitError(t, c, "publish_denied")
	giveUp()
	want(t, denied(), "", ErrNoReply)
	testbed.Check(t, request.Respond([]byte("done")))
	want(t, through(), "done", nil)
	want(t, send(t.Context(), c, Request{Subject: "work", SurvivesReconnect: true})(), "", ErrDenied)
}

func TestADenialOfWhatElseUsesTheConnectionEndsNoRequest(t *testing.T) {
	t.Parallel()
	c, responder, deny := guarded(t)
	deny("bucket")
	next := listen(t, responder, "work")
	ended := send(t.Context(), c, Request{Subject: "work"})
	request := next()
	testbed.Check(t, c.Conn().Publish("bucket", nil))
	awaitError(t, c, "publish_denied")
	testbed.Check(t, request.Respond([]byte("done")))
	want(t, ended(), "done", nil)
}
