package config

import (
	"fmt"
	"os"
	"reflect"
	"regexp"

	"github.com/alecthomas/kong"
)

// Flags is the option that makes kong read settings as the operator meant them, for
// every command. It covers each flag that has a variable, and each flag or argument
// whose placeholder is FILE or DIR. Call TidyEnvironment before parsing.
func Flags() kong.Option {
	return kong.OptionFunc(func(k *kong.Kong) error {
		if err := kong.Resolvers(kong.ResolverFunc(checkVariable)).Apply(k); err != nil {
			return err
		}
		return kong.PostBuild(func(k *kong.Kong) error { return kong.Visit(k.Model, adopt) }).Apply(k)
	})
}

func adopt(node kong.Visitable, next kong.Next) error {
	value, ok := node.(*kong.Value)
	if !ok || value.IsBool() {
		return next(nil)
	}
	hasVariable := value.Flag != nil && len(value.Flag.Envs) > 0
	switch placeholder := value.Tag.PlaceHolder; {
	case placeholder == "FILE" || placeholder == "DIR":
		value.Mapper = readWith(ReadPath, value.Mapper)
	case hasVariable && value.IsSlice():
		value.Mapper = readWith(readList, value.Mapper)
	case hasVariable && (value.Target.CanInt() || value.Target.CanUint()):
		value.Mapper = readWith(readNumber, value.Mapper)
	case hasVariable:
		value.Mapper = readWith(readValue, value.Mapper)
	}
	return next(nil)
}

func readWith(read func(string) (string, error), then kong.Mapper) kong.MapperFunc {
	return func(ctx *kong.DecodeContext, target reflect.Value) error {
		token, err := ctx.Scan.PopValue("string")
		if err != nil {
			return err
		}
		text, err := read(token.String())
		if err != nil {
			return err
		}
		return then.Decode(ctx.WithScanner(scan(text)), target)
	}
}

var leadingZeros = regexp.MustCompile(`^0+(\d)`)

// readNumber keeps 020 from being read as octal.
func readNumber(raw string) (string, error) {
	number, err := readValue(raw)
	return leadingZeros.ReplaceAllString(number, "$1"), err
}

// checkVariable is asked only about flags that are not on the command line. With it in
// place, kong neither fails on a variable that a flag overrides nor prints a wrong one.
func checkVariable(_ *kong.Context, _ *kong.Path, flag *kong.Flag) (any, error) {
	for _, name := range flag.Envs {
		if raw, set := os.LookupEnv(name); set {
			trial := reflect.New(flag.Target.Type()).Elem()
			if err := flag.Mapper.Decode(&kong.DecodeContext{Value: flag.Value, Scan: scan(raw)}, trial); err != nil {
				return nil, fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	return nil, nil
}

func scan(text string) *kong.Scanner { return kong.ScanAsType(kong.FlagValueToken, text) }
