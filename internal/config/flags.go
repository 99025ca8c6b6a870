package config

import (
	"errors"
	"os"
	"reflect"
	"strconv"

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
