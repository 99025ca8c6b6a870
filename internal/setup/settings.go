package setup

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/adrg/xdg"

	"aipibridge/internal/app"
	"aipibridge/internal/config"
	"aipibridge/internal/sseauth/callers"
)

const (
	natsURLVariable     = "NATS_URL"
	callersFileVariable = config.Prefix + "CALLERS_FILE"
	publicURLVariable   = config.Prefix + "PUBLIC_URL"
	stateDirVariable    = config.Prefix + "STATE_DIR"
	tokenVariable       = config.Prefix + "TOKEN"

	exampleDomain = "NAME.ngrok-free.app"

	// defaultCallersFile is relative to the settings file, so that the two can move.
	defaultCallersFile = "callers.yaml"
)

// writeSettings saves nothing that a bridge would not start with.
func (s *installer) writeSettings(ctx context.Context) error {
	if err := cmp.Or(s.takeShellVariables(), s.takeOptions(), s.shortenDefaultPaths()); err != nil {
		return err
	}
	var token string
	err := s.file.AsService(func(settings *config.Settings) (err error) {
		s.settings = settings
		if settings.Port == 0 {
			return errors.New("PORT is 0, but other commands and the tunnel must find the bridge: choose a port")
		}
		token, err = settings.Token.Read()
		return err
	})
	if err == nil && !exists(s.settings.CallersFile) {
		err = s.write(s.settings.CallersFile, []byte(callers.EmptyFile), 0o600)
	}
	if err == nil && !s.DryRun {
		err = s.file.AsService(app.Check)
	}
	if err == nil && token != "" {
		err = cmp.Or(s.moveSingleToken(ctx, token), s.file.Set(tokenVariable, ""), s.file.Set(tokenVariable+"_FILE", ""))
	}
	if err != nil {
		return err
	}
	return s.write(s.file.Path, s.file.Bytes(), 0o600)
}

// takeShellVariables makes a first run's service the bridge that ran in this terminal by hand.
func (s *installer) takeShellVariables() (err error) {
	inShell := s.file.ShellVariables()
	names := slices.Sorted(maps.Keys(inShell))
	if s.file.Exists {
		if len(names) > 0 {
			fmt.Printf("This terminal sets %s, which the service does not see. For that, edit %s\n", strings.Join(names, ", "), s.file.Path)
		}
		return nil
	}
	err = s.file.Set(natsURLVariable, "nats://localhost:4222")
	for _, name := range names {
		err = cmp.Or(err, s.file.Set(name, inShell[name]))
	}
	return err
}

func (s *installer) takeOptions() error {
	err := s.file.Set(natsURLVariable, cmp.Or(strings.TrimSpace(s.NATSURL), s.file.Get(natsURLVariable)))
	if err != nil || s.Domain == "" {
		return err
	}
	domain, err := parseDomain(s.Domain)
	// A path under the same domain is the owner's, and stays.
	if err != nil || strings.HasPrefix(s.file.Get(publicURLVariable), "https://"+domain+"/") {
		return err
	}
	return s.file.Set(publicURLVariable, "https://"+domain)
}

// shortenDefaultPaths keeps the home folder's path out of the settings, so that a home can move.
func (s *installer) shortenDefaultPaths() error {
	stateDir := s.file.Get(stateDirVariable)
	if isDefault(stateDir, config.DefaultStateDir()) {
		stateDir = ""
	}
	callersFile := s.file.Get(callersFileVariable)
	if callersFile == "" || isDefault(callersFile, inConfigDir(defaultCallersFile)) {
		callersFile = defaultCallersFile
	}
	return cmp.Or(s.file.Set(stateDirVariable, stateDir), s.file.Set(callersFileVariable, callersFile))
}

// isDefault reports whether a path is this default, in this home or in an earlier one.
// A path that holds the only copy is not given up.
func isDefault(path, defaultPath string) bool {
	onlyCopy := exists(path) && !exists(defaultPath)
	return strings.HasSuffix(path, strings.TrimPrefix(defaultPath, xdg.Home)) && !onlyCopy
}

var domainPattern = regexp.MustCompile(`^(?:https?://)?((?:[a-z0-9](?:[a-z0-9-]*[a-z0-9])?\.)+[a-z][a-z0-9-]+)\.?(?:/sse|/mcp)?/?$`)

// parseDomain also takes the URL that ngrok's dashboard copies. Its error does not
// quote the text, which may be the authtoken pasted by mistake.
func parseDomain(typed string) (string, error) {
	match := domainPattern.FindStringSubmatch(strings.ToLower(strings.TrimSpace(typed)))
	if match == nil {
		return "", errors.New("--domain must be a whole name such as NAME.ngrok-free.app, with no port or path: yours is at https://dashboard.ngrok.com/domains")
	}
	return match[1], nil
}
