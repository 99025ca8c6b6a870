package app

import (
	"cmp"
	"runtime/debug"

	"aipibridge/internal/telemetry"
)

// Version is set by the linker in a release.
var Version = "dev"

// Build names this program.
func Build() telemetry.Build {
	build := telemetry.Build{Version: Version}
	if info, ok := debug.ReadBuildInfo(); ok {
		for _, setting := range info.Settings {
			if setting.Key == "vcs.revision" {
				build.Commit = setting.Value
			}
		}
	}
	build.Commit = cmp.Or(build.Commit, "unknown")
	return build
}
