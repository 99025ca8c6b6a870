package main

import (
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"

	"aipibridge/bench/internal/client"
	"aipibridge/bench/internal/issuer"
	"aipibridge/bench/internal/server"
)

const namedCallers = 1000

// A credential is one way of proving to be a caller.
type credential struct {
	name   string
	tokens []string // sessions take them in turn
	path   string
}

func (c credential) targets(base client.Target) []client.Target {
	base.URL += c.path
	base.PostURL += c.path
	targets := make([]client.Target, len(c.tokens))
	for i, token := range c.tokens {
		targets[i] = base
		targets[i].Token = token
	}
	return targets
}

// addCredentials has the bridges that start from now on accept every kind of credential.
// The single token comes first. stop ends the issuer.
func (r *rig) addCredentials() (credentials []credential, stop func(), err error) {
	// The audience is only compared, never contacted.
	const subject, audience = "bench", "https://bridge.localhost"
	provider, err := issuer.Start(subject, audience)
	if err != nil {
		return nil, nil, err
	}
	file := []byte("version: 1\ncallers:\n")
	add := func(name, entry string) {
		file = fmt.Appendf(file, "  %s:\n    tools: all\n    credentials:\n      - {%s}\n", name, entry)
	}
	tokens, pathSecret := make([]string, namedCallers), rand.Text()
	for i := range tokens {
		tokens[i] = rand.Text()
		add(fmt.Sprint("caller-", i), fmt.Sprintf(`token_sha256: "%x"`, sha256.Sum256([]byte(tokens[i]))))
	}
	add("by-path", fmt.Sprintf(`path_sha256: "%x"`, sha256.Sum256([]byte(pathSecret))))
	add("by-oauth", fmt.Sprintf("oauth_issuer: %q, oauth_subject: %s", provider.URL, subject))

	r.launcher.Set(server.Prefix+"PUBLIC_URL", audience)
	r.launcher.Set(server.Prefix+"TUNNEL_CHECK", "0")
	r.launcher.Set(server.Prefix+"OAUTH_ISSUER", provider.URL)
	r.launcher.Set(server.Prefix+"OAUTH_CLIENT_ID", issuer.ClientID)
	if err := errors.Join(
		r.setFile(server.Prefix+"CALLERS_FILE", file),
		r.setFile(server.Prefix+"OAUTH_CLIENT_SECRET_FILE", []byte(provider.ClientSecret)),
	); err != nil {
		provider.Close()
		return nil, nil, err
	}
	return []credential{
		{name: "Single token", tokens: []string{r.launcher.Token}},
		{name: fmt.Sprint("Named, among ", namedCallers), tokens: tokens},
		{name: "Secret path", tokens: []string{""}, path: "/k/" + pathSecret},
		{name: "OAuth JWT", tokens: []string{provider.JWT}},
		{name: "OAuth introspection", tokens: []string{provider.Opaque}},
	}, provider.Close, nil
}
