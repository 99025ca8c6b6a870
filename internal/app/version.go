package app

import (
	"runtime/debug"

	"aipibridge/internal/monitor"
)

// Version is set by the linker in a release.
var Version = "dev"

// Build names this program.
func Build() monitor.Build {
	build := monitor.Build{Version: Version, Commit: "unknown"}
	info, _ := debug.ReadBuildInfo() // every program that was built as a module has it
	for _, setting := range info.Settings {
		if setting.Key == "vcs.revision" {
			build.Commit = setting.Value
		}
	}
	return build
}
