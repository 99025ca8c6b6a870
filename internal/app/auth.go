package app

import (
	"cmp"

	"aipibridge/internal/config"
	"aipibridge/internal/sseauth"
	"aipibridge/internal/sseauth/callers"
	"aipibridge/internal/sseauth/oauth"
	"aipibridge/internal/telemetry"
)

func newAuthenticator(settings *config.Settings, secrets config.Secrets, recorder *telemetry.Recorder) (*sseauth.Authenticator, error) {
	return sseauth.New(sseauth.Options{
		Token: secrets.Token, CallersFile: settings.CallersFile, Defaults: settings.PerCaller(settings.MaxSessions),
		OAuth: oauth.Options{
			Resource: oauth.Resource{
				URL: settings.PublicURL, Issuer: settings.OAuthIssuer, Audience: settings.OAuthAudience,
				ReadScope: cmp.Or(settings.OAuthReadScope, "read"), WriteScope: cmp.Or(settings.OAuthWriteScope, "write"),
			},
			ClientID: settings.OAuthClientID, ClientSecret: secrets.OAuthClientSecret,
			Panicked: func(cause any) { recorder.Panicked("request", cause) },
		},
		Log:           recorder.Log(),
		Serving:       showCallers(recorder),
		Reloaded:      func(err error) { recorder.Reloaded(telemetry.CallersFile, err) },
		IssuerChecked: func(err error) { recorder.PartState(telemetry.Issuer, err) },
	})
}

// showCallers puts each list of callers on the status page. A credential's last use outlives a reload.
func showCallers(recorder *telemetry.Recorder) func([]callers.Caller) map[callers.ID]func() {
	uses := map[callers.ID]*telemetry.Use{}
	return func(list []callers.Caller) map[callers.ID]func() {
		used := map[callers.ID]func(){}
		var shown []telemetry.CallerInfo
		for _, caller := range list {
			info := telemetry.CallerInfo{Name: caller.Name, Tools: caller.Tools.Names()}
			for _, c := range caller.Credentials {
				use := cmp.Or(uses[c.ID], new(telemetry.Use))
				uses[c.ID] = use
				used[c.ID] = use.Touch
				info.Credentials = append(info.Credentials, telemetry.Credential{Kind: string(c.Kind), Created: c.Created, Expires: c.Expires, Use: use})
			}
			if len(info.Credentials) > 0 {
				shown = append(shown, info)
			}
		}
		recorder.Callers(shown)
		return used
	}
}
