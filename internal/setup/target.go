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

const checkTimeout = 15 * time.Second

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
		options.URL, options.Local = LocalURL(current.Listener), true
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
		err = file.Alone(func(s *config.Settings) error { recorded = s; return nil })
	}
	switch {
	case err != nil && t.URL == "":
		return plan, err
	case recorded != nil && check.SameBridge(options.URL, LocalURL(recorded.Listener)):
		if options.Token == "" && !exists(cliCaller.tokenPath()) {
			options.Token = token // of a settings file that was written by hand
		}
		if t.URL == "" {
			return ownPlan(recorded, options)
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

func ownPlan(settings *config.Settings, options check.Options) (plan check.Plan, err error) {
	manager, _ := findManager()
	plan.Services = []check.Service{bridgeService.checkStep(manager)}
	if hasTunnel(settings, manager) {
		plan.Services = append(plan.Services, tunnelService.checkStep(manager))
	}
	options.URL, options.Local = LocalURL(settings.Listener), true
	if plan.Bridge, err = cliCaller.client(options); err != nil || settings.PublicURL == "" {
		return plan, err
	}
	plan.Tunnel, err = tunnelCaller.client(check.Options{URL: settings.PublicURL, Timeout: options.Timeout, Version: options.Version})
	return plan, err
}

// client calls as this caller, unless the options hold a token of the user's choice.
func (o ownCaller) client(options check.Options) (_ *check.Client, err error) {
	if options.Token == "" {
		options.TokenRemedy = "Run `aipi-bridge setup`, which makes a new token for the caller " + o.name + "."
		if options.Token, err = o.token(); err != nil {
			return nil, err
		}
	}
	return check.New(options)
}
