package config

import (
	"errors"
	"os"
	"reflect"
	"strconv"

	"github.com/alecthomas/kong"
)

// Flags is the option that makes kong read numbers, paths and variables as the manual
// says. Call TidyEnvironment or File.Apply before parsing.
func Flags() kong.Option {
	return kong.PostBuild(func(k *kong.Kong) error {
		return errors.Join(kong.Resolvers(kong.ResolverFunc(checkVariable)).Apply(k), kong.Visit(k.Model, chooseMapper))
	})
}

func isPath(v *kong.Value) bool { return v.Tag.PlaceHolder == "FILE" || v.Tag.PlaceHolder == "DIR" }

func chooseMapper(node kong.Visitable, next kong.Next) error {
	if v, ok := node.(*kong.Value); ok {
		switch v.Target.Interface().(type) {
		case int, uint16:
			v.Mapper = kong.MapperFunc(decodeDecimal)
		case string:
			if isPath(v) {
				v.Mapper = kong.MapperFunc(decodePath)
			}
		}
	}
	return next(nil)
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

func decodePath(ctx *kong.DecodeContext, target reflect.Value) error {
	token, err := ctx.Scan.PopValue("path")
	if err != nil {
		return err
	}
	path, err := expandPath(token.String())
	target.SetString(path)
	return err
}

// checkVariable is asked only about flags that are not on the command line. With it in
// place, kong does not fail on a variable that a flag overrides, and names one that is wrong.
func checkVariable(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
	if len(flag.Envs) == 0 || os.Getenv(flag.Envs[0]) == "" {
		return nil, nil
	}
	given := kong.ScanAsType(kong.FlagValueToken, os.Getenv(flag.Envs[0]))
	return nil, blame(flag.Envs[0], errors.Unwrap(flag.Parse(given, reflect.New(flag.Target.Type()).Elem())))
}
