//go:build external

package oauth

import (
	"context"
	"encoding/base64"
	"fmt"
	"net/http"
	"net/url"
	"os/exec"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"
	"golang.org/x/oauth2"

	"aipibridge/e2e/testbed"
)

func TestTheGoClientGoesFromThe401ToACallAndAsksForMoreScope(t *testing.T) {
	inBothFormats(t, func(t *testing.T, s *oauthSite) {
		consents := []string{"read", "read write"} // the user agrees to writing only when asked again
		handler, err := auth.NewAuthorizationCodeHandler(&auth.AuthorizationCodeHandlerConfig{
			RedirectURL: callback,
			DynamicClientRegistrationConfig: &auth.DynamicClientRegistrationConfig{
				Metadata: &oauthex.ClientRegistrationMetadata{RedirectURIs: []string{callback}, TokenEndpointAuthMethod: "none"},
			},
			AuthorizationCodeFetcher: func(ctx context.Context, args *auth.AuthorizationArgs) (*auth.AuthorizationResult, error) {
				back, err := browse(ctx, args.URL, "owner", consents[0])
				consents = consents[1:]
				return &auth.AuthorizationResult{Code: back.Get("code"), State: back.Get("state"), Iss: back.Get("iss")}, err
			},
		})
		testbed.Check(t, err)
		ctx, cancel := context.WithTimeout(t.Context(), testbed.Patience)
		defer cancel()
		session, err := mcp.NewClient(&mcp.Implementation{Name: "go-sdk", Version: "1"}, nil).
			Connect(ctx, &mcp.StreamableClientTransport{Endpoint: s.public + "/mcp", OAuthHandler: handler}, nil)
		testbed.Check(t, err)
		defer session.Close()

		for i, call := range []*mcp.CallToolParams{
			{Name: roll, Arguments: map[string]string{"notation": "1d6"}},
			{Name: create, Arguments: map[string]string{"title": "Buy milk"}},
		} {
			result, err := session.CallTool(ctx, call)
			testbed.Check(t, err)
			if result.IsError || len(consents) != 1-i || len(s.Army.Tasks()) != i {
				t.Fatalf("%s: %+v, with %d consents left", call.Name, result.Content[0], len(consents))
			}
		}
	})
}

func TestTheTypeScriptClientGoesFromThe401ToACall(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ format, prefix string }{{"jwt", ""}, {"opaque", "/aipi"}} {
		t.Run(c.format+c.prefix, func(t *testing.T) {
			s := startOAuth(t, c.format, c.prefix)
			for _, endpoint := range []string{"/sse", "/mcp"} {
				if out := testbed.Start(t, exec.Command("node", "node/client.js", s.public+endpoint)).Wait(); out.Code != 0 {
					t.Fatalf("%s: %+v", endpoint, out)
				}
			}
			if calls := s.Metric("aipi_bridge_calls_total", "caller", "owner", "outcome", "ok"); calls != 2 {
				t.Errorf("%v calls succeeded, want 2", calls)
			}
		})
	}
}

func TestTheIssuerRefusesAResourceThatWasNotRegistered(t *testing.T) {
	s := startOAuth(t, "jwt", "")
	vendor := oauth2.Config{ClientID: "vendor", RedirectURL: callback, Scopes: []string{"read"}, Endpoint: oauth2.Endpoint{AuthURL: s.issuer.URL + "/auth"}}
	address := vendor.AuthCodeURL("state", oauth2.S256ChallengeOption(oauth2.GenerateVerifier()), oauth2.SetAuthURLParam("resource", s.public))
	_, err := browse(t.Context(), address, "owner", "read")
	testbed.Contains(t, fmt.Sprint(err), "invalid_target")
}

func TestScopesAndTheCallersFileBothLimitAnAccount(t *testing.T) {
	inBothFormats(t, func(t *testing.T, s *oauthSite) {
		reader, write := s.signIn("owner", "read"), testbed.CallRequest(1, create, milk)
		testbed.WantTools(t, reader.RPC, roll)
		for endpoint, response := range map[string]testbed.Response{
			"/mcp": reader.Do(http.MethodPost, "/mcp", write),
			"/sse": reader.Connect().Post(write),
		} {
			testbed.Contains(t, response.Want(t, http.StatusForbidden, "insufficient_scope").Header.Get("WWW-Authenticate"),
				`error="insufficient_scope", scope="read write"`, s.public+"/.well-known/oauth-protected-resource"+endpoint+`"`)
		}
		if len(s.Army.Tasks()) != 0 {
			t.Error("a refused write was carried out")
		}
		writer := s.signIn("owner", "write")
		testbed.WantTools(t, writer.RPC, "gtd_task_create random_roll")
		writer.Call(create, milk).Want(t, "ok")
		if reply := writer.RPC("tools/call", `{"name":"gtd_task_list"}`); reply.Error == nil || reply.Error.Code != -32602 {
			t.Errorf("a tool that no scope would give: %s", reply.Raw)
		}
	})
}

func TestOnlyAMappedAccountsAccessTokenForThisBridgeGetsIn(t *testing.T) {
	inBothFormats(t, func(t *testing.T, s *oauthSite) {
		s.signIn("stranger", "read write").Ping().Want(t, http.StatusForbidden, "unknown_subject")
		testbed.Contains(t, s.AwaitLog("refused", "reason", "unknown_subject")["detail"], `"stranger"`)

		tokens := s.signInFor(s.public+"/mcp", "owner", "read")
		others := []string{tokens.RefreshToken, tokens.Extra("id_token").(string), s.signInFor(otherResource, "owner", "read").AccessToken}
		for _, token := range others {
			s.Client(token).Ping().Want(t, http.StatusUnauthorized, "invalid_token")
		}
		s.Client("").Do(http.MethodPost, "/mcp?access_token="+tokens.AccessToken, testbed.Request(1, "ping", "{}")).Want(t, http.StatusUnauthorized, "token_in_query")

		stream := s.Client(tokens.AccessToken).Connect()
		s.Callers.Token("revoke", "owner")
		stream.AwaitEnd()
		s.Client(tokens.AccessToken).Ping().Want(t, http.StatusForbidden, "unknown_subject")
	})
}

func TestAStreamEndsWithItsAccessToken(t *testing.T) {
	inBothFormats(t, func(t *testing.T, s *oauthSite) {
		client := s.signIn("brief", "read")
		client.Open().AwaitEnd()
		testbed.Contains(t, client.Ping().Want(t, http.StatusUnauthorized, "expired_token").Header.Get("WWW-Authenticate"), `error="invalid_token"`)
	})
}

func TestATokenRevokedAtTheIssuerStopsWorking(t *testing.T) {
	s := startOAuth(t, "opaque", "")
	token := s.signInFor(s.public+"/mcp", "owner", "read").AccessToken
	client := s.Client(token)
	client.Ping().Want(t, http.StatusOK, "")
	response, err := http.PostForm(s.issuer.URL+"/token/revocation", url.Values{"client_id": {"vendor"}, "token": {token}})
	testbed.Check(t, err)
	response.Body.Close()
	s.Restart() // in place of waiting until the cached answer is too old
	client.Ping().Want(t, http.StatusUnauthorized, "invalid_token")
}

func TestAnOutageGives503AndLeavesStaticTokensAlone(t *testing.T) {
	inBothFormats(t, func(t *testing.T, s *oauthSite) {
		client := s.signIn("owner", "read")
		s.issuer.down.Store(true)
		s.Restart()
		s.AwaitReady()
		if client.Ping().Want(t, http.StatusServiceUnavailable, "issuer_unavailable").Header.Get("Retry-After") == "" {
			t.Error("no Retry-After")
		}
		s.Client(s.static).Connect().Call(create, milk).Want(t, "ok")

		s.issuer.down.Store(false)
		testbed.Eventually(t, "the token works again", func() bool {
			return client.Do(http.MethodPost, "/mcp", testbed.Request(1, "ping", "{}")).Status == http.StatusOK
		})
	})
}

func TestJunkTokensDoNotFloodTheIssuer(t *testing.T) {
	inBothFormats(t, func(t *testing.T, s *oauthSite) {
		const junk = 3000
		known, newcomer, sender := s.signIn("owner", "read"), s.signIn("owner", "write"), s.Client("")
		known.Ping().Want(t, http.StatusOK, "")
		known.Header.Set("X-Forwarded-For", "192.0.2.1")
		sender.Header.Set("X-Forwarded-For", "192.0.2.1")

		before, began := s.issuer.requests.Load(), time.Now()
		for i := range junk {
			token := fmt.Sprint("junk", i)
			if i%2 == 0 {
				token = base64.RawURLEncoding.EncodeToString(fmt.Appendf(nil, `{"alg":"RS256","kid":"%d"}`, i)) + ".e30.c2ln"
			}
			sender.Header.Set("Authorization", "Bearer "+token)
			if response := sender.Do(http.MethodPost, "/mcp", testbed.Request(1, "ping", "{}")); response.Status != http.StatusUnauthorized {
				response.Want(t, http.StatusTooManyRequests, "too_many_failures")
			}
			if i%100 == 0 {
				known.Ping().Want(t, http.StatusOK, "")
			}
		}
		asked, took := s.issuer.requests.Load()-before, time.Since(began)
		t.Logf("%d junk tokens in %v caused %d requests to the issuer", junk, took.Round(time.Millisecond), asked)
		if allowed := 15 + 4*int64(took.Seconds()+1); asked > allowed {
			t.Errorf("that is more than %d", allowed)
		}
		newcomer.Ping().Want(t, http.StatusOK, "")
	})
}
