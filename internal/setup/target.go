package setup

import (
	"net"
	"strconv"
	"strings"

	"aipibridge/internal/access"
	"aipibridge/internal/check"
	"aipibridge/internal/config"
)

// LocalURL is where this machine reaches a bridge's public listener.
func LocalURL(l config.Listener) string {
	scheme := "http://"
	if l.TLSCertFile != "" {
		scheme = "https://"
	}
	return scheme + access.Reachable(net.JoinHostPort(strings.Trim(l.Host, "[] "), strconv.Itoa(int(l.Port))))
}

// FindBridge completes the URL and the token that the user gave `check` or `call`, either of which may be empty.
// A token that they did not choose goes only to a URL in the settings file. With no URL, the plan of a bridge that
// was set up also covers the services and the tunnel.
func FindBridge(file *config.File, given config.Token, options check.Options) (plan check.Plan, err error) {
	noURL := options.URL == ""
	if noURL {
		current, err := config.FromEnvironment()
		if err != nil {
			return plan, err
		}
		options.URL = LocalURL(current.Listener)
		options.Local = true
	}
	token, err := given.Read()
	if err != nil {
		return plan, err
	}
	if !file.Applied(tokenVariable) && !file.Applied(tokenVariable+"_FILE") {
		options.Token = token
	}

	// Settings that a bridge would refuse name no bridge, and so get no token.
	var saved *config.Settings
	if file.Exists {
		err = file.AsService(func(s *config.Settings) error { saved = s; return nil })
	}
	switch {
	case err != nil && noURL:
		return plan, err
	case saved != nil && check.SameBridge(options.URL, LocalURL(saved.Listener)):
		if !exists(cliCaller.tokenPath()) {
			options.Token = token // of a settings file that was written by hand
		}
		if noURL {
			return wholePlan(saved, options)
		}
		options.Local = true
		plan.Bridge, err = cliCaller.client(options)
	case saved != nil && check.SameBridge(options.URL, saved.PublicURL):
		plan.Bridge, err = tunnelCaller.client(options)
	default:
		plan.Bridge, err = check.New(options)
	}
	return plan, err
}
