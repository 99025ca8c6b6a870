package config

import (
	"errors"
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/alecthomas/kong"
)

// NewParser returns a parser that reads numbers, paths and variables as the manual
// says. Call TidyEnvironment or File.Apply before parsing.
func NewParser(grammar any, options ...kong.Option) *kong.Kong {
	return kong.Must(grammar, append(options,
		kong.KindMapper(reflect.Int, kong.MapperFunc(decodeDecimal)),
		kong.KindMapper(reflect.Uint16, kong.MapperFunc(decodeDecimal)),
		kong.KindMapper(reflect.String, kong.MapperFunc(decodeText)),
		kong.Resolvers(kong.ResolverFunc(checkVariable)),
	)...)
}

func isPath(v *kong.Value) bool { return v.Tag.PlaceHolder == "FILE" || v.Tag.PlaceHolder == "DIR" }

// decodeDecimal keeps 020 from being read as octal.
func decodeDecimal(ctx *kong.DecodeContext, target reflect.Value) error {
	token, missing := ctx.Scan.PopValue("number")
	n, err := strconv.ParseUint(token.String(), 10, target.Type().Bits())
	if missing != nil || err != nil {
		return errors.New("expected a whole number within its range")
	}
	target.Set(reflect.ValueOf(n).Convert(target.Type()))
	return nil
}

func decodeText(ctx *kong.DecodeContext, target reflect.Value) error {
	token, err := ctx.Scan.PopValue("string")
	text := token.String()
	if err == nil && isPath(ctx.Value) {
		text, err = expandPath(text)
	}
	target.SetString(text)
	return err
}

var leadingFolder = regexp.MustCompile(`^(~|\$\w+|\$\{\w+\})(/|$)`)

// expandPath replaces a leading ~ or variable, since only a shell would have done so.
// Its error does not quote the path, which may be a misplaced secret.
func expandPath(path string) (string, error) {
	if strings.IndexAny(path, `~$"'`) != 0 {
		return path, nil
	}
	lead := leadingFolder.FindString(path)
	variable := strings.Replace(strings.TrimSuffix(lead, "/"), "~", "$HOME", 1)
	folder := os.ExpandEnv(variable)
	if !filepath.IsAbs(folder) {
		return "", errors.New("it starts with a ~, variable or quote that names no folder here: write the full path")
	}
	return filepath.Join(folder, path[len(lead):]), nil
}

// checkVariable is asked only about flags that are not on the command line. With it in
// place, kong does not fail on a variable that a flag overrides, and names one that is wrong.
func checkVariable(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
	if len(flag.Envs) == 0 || os.Getenv(flag.Envs[0]) == "" {
		return nil, nil
	}
	given := kong.ScanAsType(kong.FlagValueToken, os.Getenv(flag.Envs[0]))
	scratch := reflect.New(flag.Target.Type()).Elem()
	err := flag.Parse(given, scratch)
	return nil, blame(flag.Envs[0], errors.Unwrap(err)) // unwrapped, since kong would name the flag
}
