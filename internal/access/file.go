package access

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"strings"

	"golang.org/x/sys/unix"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxFileBytes bounds each file that the owner writes.
const MaxFileBytes = 4 << 20

// ErrTooLarge is the error for a file above MaxFileBytes.
var ErrTooLarge = errors.New("the file may hold at most 4 MiB")

// A File is one that the owner writes: the settings, the callers or a secret.
type File struct {
	Text string      // with LF line ends, and decoded if it had a byte order mark
	Mode fs.FileMode // zero where the mode protects nothing
}

var lineEnds = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// ReadFile reads a file or a pipe. Its errors leave out the path, which may be a misplaced secret.
func ReadFile(path string) (File, error) {
	file, err := os.Open(path)
	if err != nil {
		return File{}, errors.Unwrap(err)
	}
	defer file.Close()
	saved, err := io.ReadAll(io.LimitReader(file, MaxFileBytes+1))
	if len(saved) > MaxFileBytes {
		return File{}, ErrTooLarge
	}
	text, _, _ := transform.String(unicode.BOMOverride(transform.Nop), string(saved)) // bad UTF-16 becomes U+FFFD
	return File{lineEnds.Replace(text), modeOf(file)}, errors.Unwrap(err)
}

// ReadTrustedFile reads a file that says who may call, unless other users could have written it.
func ReadTrustedFile(path string) (File, error) {
	// Opening a pipe would wait for a writer.
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return File{}, errors.New("it is not a regular file")
	}
	file, err := ReadFile(path)
	if file.Mode&0o022 != 0 {
		return File{}, errors.New("other users can change it, and so let themselves in: run `chmod go-w` on it")
	}
	return file, err
}

// modeOf is zero for a pipe, and for a file on a read-only mount: Kubernetes and
// Docker deliver secrets there, to one container, with a mode that nobody can change.
func modeOf(file *os.File) fs.FileMode {
	const readOnly = 1 // ST_RDONLY on Linux, MNT_RDONLY on macOS
	info, err := file.Stat()
	if err != nil {
		return fs.ModePerm
	}
	var mount unix.Statfs_t
	onReadOnlyMount := unix.Fstatfs(int(file.Fd()), &mount) == nil && mount.Flags&readOnly != 0
	if onReadOnlyMount || !info.Mode().IsRegular() {
		return 0
	}
	return info.Mode()
}
