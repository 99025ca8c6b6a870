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
	"golang.org/x/sys/unix"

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
	if err := s.editSettings(); err != nil {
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

// editSettings changes the file in memory.
func (s *installer) editSettings() (err error) {
	file := s.file
	set := func(name, value string) { err = cmp.Or(err, file.Set(name, value)) }

	// A first run's service is the bridge that ran in this terminal by hand.
	inShell := file.ShellVariables()
	names := slices.Sorted(maps.Keys(inShell))
	if !file.Exists {
		set(natsURLVariable, "nats://localhost:4222")
		for _, name := range names {
			set(name, inShell[name])
		}
	} else if len(names) > 0 {
		fmt.Printf("This terminal sets %s, which the service does not see. For that, edit %s\n", strings.Join(names, ", "), file.Path)
	}

	if s.NATSURL != "" {
		set(natsURLVariable, strings.TrimSpace(s.NATSURL))
	}
	if s.Domain != "" {
		domain, err := parseDomain(s.Domain)
		if err != nil {
			return err
		}
		// A path under the same domain is the owner's, and stays.
		if !strings.HasPrefix(file.Get(publicURLVariable), "https://"+domain+"/") {
			set(publicURLVariable, "https://"+domain)
		}
	}

	// The home folder's path stays out of the settings, so that a home can move.
	if isDefault(file.Get(stateDirVariable), config.DefaultStateDir()) {
		set(stateDirVariable, "")
	}
	callersFile := file.Get(callersFileVariable)
	if callersFile == "" || isDefault(callersFile, inConfigDir(defaultCallersFile)) {
		set(callersFileVariable, defaultCallersFile)
	}
	return err
}

// isDefault reports whether a path is this default, or was that of a home which is now out of reach.
func isDefault(path, defaultPath string) bool {
	inOtherHome := strings.HasSuffix(path, strings.TrimPrefix(defaultPath, xdg.Home))
	readable := unix.Access(path, unix.R_OK) == nil
	leftBehind := inOtherHome && !readable
	return path == defaultPath || leftBehind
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
