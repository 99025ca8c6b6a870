package check

import (
	"cmp"
	"context"
	"fmt"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"

	"aipibridge/internal/monitor"
	"aipibridge/internal/sseauth/oauth"
)

// These steps send no credential.

func (k *checker) reach(ctx context.Context) (detail string, err error) {
	k.reported, err = k.health(ctx)
	if is[healthHidden](err) {
		return "a server answers, but not on /health", nil
	}
	k.bridgeUp = err == nil
	detail = k.target.String()
	if k.target.root.Scheme == "http" && !k.target.isLoopback() {
		detail += " (plain HTTP: the network can read the credential)"
	}
	return detail, err
}

// checkParts makes a step of NATS, and of each other part that /health calls degraded.
func (k *checker) checkParts(ctx context.Context) {
	if k.reported.Status == "" {
		k.skip("NATS", "only /health tells")
		return
	}
	_ = k.step(ctx, "NATS", func(ctx context.Context) (string, error) {
		k.natsDown = k.reported.Status == degraded
		if len(k.reported.Parts) > 0 { // which make it degraded too
			ready, err := k.do(ctx, http.MethodGet, k.target.public("ready"), nil, nil)
			if err != nil {
				return "", err
			}
			if k.natsDown = ready.StatusCode == http.StatusServiceUnavailable; !k.natsDown && ready.StatusCode != http.StatusOK {
				return "", k.unexpected(ready)
			}
		}
		if k.natsDown {
			return "", &Problem{"nats_down", "The bridge is not connected to NATS.",
				"Start the broker, and check the bridge's NATS_URL and NATS credentials. Its log has the broker's answer."}
		}
		return "the bridge is connected to a broker", nil
	})
	for _, part := range k.reported.Parts {
		if part != string(monitor.Issuer) {
			_ = k.step(ctx, k.safeLine(part), func(context.Context) (string, error) {
				detail := fmt.Sprintf("The bridge serves, but its part %q has failed.", part)
				if part == string(monitor.CallersFile) && k.reported.CallersLine > 0 {
					detail = fmt.Sprintf("The callers file has a mistake on line %d.", k.reported.CallersLine)
				}
				return "", &Problem{"degraded", detail, cmp.Or(monitor.Part(part).Remedy(), "Read the bridge's status page.")}
			})
		}
	}
}

func (k *checker) refuseStrangers(ctx context.Context) (string, error) {
	for _, request := range []struct {
		method, route string
		body          []byte
	}{
		{http.MethodGet, transportSSE, nil},
		{http.MethodPost, transportMCP, []byte(`{"jsonrpc":"2.0","id":1,"method":"tools/list"}`)},
	} {
		raw, err := k.send(ctx, request.method, k.target.public(request.route), nil, request.body)
		if err != nil {
			return "", err
		}
		if raw.StatusCode == http.StatusOK && (isStream(raw) || k.bridgeUp) {
			raw.Body.Close()
			return "", &Problem{"open_door", fmt.Sprintf("%s /%s succeeds without a credential.", request.method, request.route),
				"Take this URL offline now. The bridge never allows that, so a proxy adds a token for everyone, or this is another server."}
		}
		r, err := read(raw)
		if err != nil {
			return "", err
		}
		if _, fromBridge := r.refusal(); !fromBridge || r.StatusCode != http.StatusUnauthorized {
			return "", k.unexpected(r)
		}
		k.bridgeUp, k.usesOAuth = true, strings.Contains(r.Header.Get("WWW-Authenticate"), "resource_metadata=")
	}
	return "HTTP 401 without a token, on /sse and /mcp", nil
}

// checkIssuer finds the issuer as a vendor would, and also believes the bridge's own report of it.
func (k *checker) checkIssuer(ctx context.Context) (string, error) {
	r, err := k.do(ctx, http.MethodGet, k.target.at(oauth.MetadataPath+"/"+transportMCP), nil, nil)
	if err != nil {
		return "", err
	}
	var metadata struct {
		Issuers []string `json:"authorization_servers"`
	}
	if json.Unmarshal(r.body, &metadata) != nil || len(metadata.Issuers) == 0 {
		return "", k.unexpected(r)
	}
	issuer := metadata.Issuers[0]
	if err := oauth.CheckIssuer(issuer); err != nil {
		return "", &Problem{causeIssuer, err.Error() + ".", monitor.Issuer.Remedy()}
	}
	if slices.Contains(k.reported.Parts, string(monitor.Issuer)) {
		return "", &Problem{causeIssuer, issuer + " answers here, but the bridge cannot use it.", monitor.Issuer.Remedy()}
	}
	return issuer, nil
}
