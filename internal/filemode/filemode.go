// Package filemode decides whether a file's permissions leave it open to other users.
package filemode

import (
	"io/fs"
	"os"

	"golang.org/x/sys/unix"
)

// readOnlyMount is ST_RDONLY on Linux and MNT_RDONLY on macOS.
const readOnlyMount = 1

// Exposed reports whether the open file's mode has any of these bits. A pipe is not
// exposed. Neither is a file on a read-only mount: Kubernetes and Docker deliver
// secrets there, to one container, with a mode that nobody can change.
func Exposed(file *os.File, bits fs.FileMode) bool {
	info, err := file.Stat()
	if err == nil && (!info.Mode().IsRegular() || info.Mode().Perm()&bits == 0) {
		return false
	}
	var mount unix.Statfs_t
	return unix.Fstatfs(int(file.Fd()), &mount) != nil || mount.Flags&readOnlyMount == 0
}
