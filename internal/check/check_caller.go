package check

import (
	"cmp"
	"context"
	"strings"
)

// connect makes a handshake on each transport. If one succeeds and tools are
// offered, it calls use with the session of the transport that the URL named.
func (k *checker) connect(ctx context.Context, use func(s *session, offered []string)) {
	var open *stream
	var overSSE, overMCP *session
	p := k.step(ctx, "stream", func(ctx context.Context) (_ string, err error) {
		open, err = k.openStream(ctx)
		return "the first event arrives unbuffered", blameBuffering(err)
	})
	if p == nil {
		defer open.close()
		overSSE = k.handshake(ctx, transportSSE, open)
	} else {
		k.skip("handshake /sse", "there is no stream")
	}
	if p != nil && p.aboutCredential() {
		k.skip("handshake /mcp", "the credential is not accepted")
	} else {
		overMCP = k.handshake(ctx, transportMCP, streamable{k.Client})
	}

	s := cmp.Or(overSSE, overMCP)
	if k.target.transport == transportMCP {
		s = cmp.Or(overMCP, overSSE)
	}
	if s == nil {
		k.skip("catalogue", "no handshake succeeded")
	} else if offered := k.catalogue(ctx, s); offered != nil {
		use(s, offered)
	}
}

// handshake returns nil when it fails.
func (k *checker) handshake(ctx context.Context, name string, over transport) *session {
	s := &session{transport: over}
	if k.step(ctx, "handshake /"+name, func(ctx context.Context) (string, error) {
		server, err := s.handshake(ctx, k.name)
		if name == transportSSE {
			err = blameBuffering(err)
		}
		return server, err
	}) != nil {
		return nil
	}
	return s
}

// catalogue returns nil when it fails.
func (k *checker) catalogue(ctx context.Context, s *session) (offered []string) {
	if k.step(ctx, "catalogue", func(ctx context.Context) (_ string, err error) {
		if offered, err = s.toolNames(ctx); err == nil && len(offered) == 0 {
			err = &Problem{"no_tools", "This caller is offered no tool.", "Give it some with `aipi-bridge token set NAME --tools`, or ask for a token with a scope."}
		}
		return strings.Join(offered, ", "), err
	}) != nil {
		return nil
	}
	return offered
}
