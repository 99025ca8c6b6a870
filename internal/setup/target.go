package setup

import (
	"net"
	"strconv"
	"strings"
	"time"

	"aipibridge/internal/access"
	"aipibridge/internal/app"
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

// A Target is what the user gave `aipi-bridge check` or `aipi-bridge call`. What is left
// empty comes from the set-up, whose tokens go only to the URLs in its settings file.
type Target struct {
	URL     string
	Token   config.Token
	Timeout time.Duration
}

// Client returns a client of the target.
func (t Target) Client(file *config.File) (*check.Client, error) {
	plan, err := t.Plan(file)
	return plan.Bridge, err
}

// Plan says what a check covers: for the set-up's own bridge, with no URL given, also the services and the tunnel.
func (t Target) Plan(file *config.File) (plan check.Plan, err error) {
	options := check.Options{URL: t.URL, Timeout: t.Timeout, Version: app.Version}
	if t.URL == "" {
		current, err := config.FromEnvironment()
		if err != nil {
			return plan, file.Locate(err)
		}
		options.URL = LocalURL(current.Listener)
		options.Local = true
	}
	token, err := t.Token.Read()
	if err != nil {
		return plan, file.Locate(err)
	}
	if !file.Applied(tokenVariable) && !file.Applied(tokenVariable+"_FILE") {
		options.Token = token
	}

	// Settings that a bridge would refuse name no bridge, and so get no token.
	var recorded *config.Settings
	if file.Exists {
		err = file.AsService(func(s *config.Settings) error { recorded = s; return nil })
	}
	switch {
	case err != nil && t.URL == "":
		return plan, err
	case recorded != nil && check.SameBridge(options.URL, LocalURL(recorded.Listener)):
		if !exists(cliCaller.tokenPath()) {
			options.Token = token // of a settings file that was written by hand
		}
		if t.URL == "" {
			return t.ownPlan(recorded, options.Token)
		}
		options.Local = true
		plan.Bridge, err = cliCaller.client(options)
	case recorded != nil && check.SameBridge(options.URL, recorded.PublicURL):
		plan.Bridge, err = tunnelCaller.client(options)
	default:
		plan.Bridge, err = check.New(options)
	}
	return plan, err
}

// ownPlan takes an empty token for set-up's own.
func (t Target) ownPlan(settings *config.Settings, token string) (plan check.Plan, err error) {
	manager, _ := findManager()
	plan.Machine = machineSteps(settings, manager)
	plan.Broker = "The settings name " + settings.NATS.Servers() + "."
	plan.AgentError = func() string {
		if !tunnelService.isInstalled(manager) {
			return ""
		}
		return LastRun(manager.LogPath(tunnelService.name)).errorSentence()
	}
	plan.Bridge, err = cliCaller.client(check.Options{URL: LocalURL(settings.Listener), Token: token, Local: true, Timeout: t.Timeout, Version: app.Version})
	if err == nil && settings.PublicURL != "" {
		plan.Tunnel, err = tunnelCaller.client(check.Options{URL: settings.PublicURL, Timeout: t.Timeout, Version: app.Version})
	}
	return plan, err
}

// client calls as this caller, unless the options hold a token of the user's choice.
func (o ownCaller) client(options check.Options) (_ *check.Client, err error) {
	if options.Token != "" {
		return check.New(options)
	}
	options.Token, err = o.token()
	if err != nil {
		return nil, err
	}
	if !config.HasPackage() {
		options.TokenRemedy = "Run `aipi-bridge setup`, which makes a new token for the caller " + o.name + "."
	}
	return check.New(options)
}
