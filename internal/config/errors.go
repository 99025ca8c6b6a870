package config

import (
	"errors"
	"fmt"
)

// Locate adds the file and line to an error about a setting that came from there.
func (f *File) Locate(err error) error {
	wrong, _ := errors.AsType[settingError](err)
	if !f.Applied(wrong.variable) {
		return err
	}
	return fmt.Errorf("%w (%s, line %d)", err, f.Path, f.find(wrong.variable)+1)
}

// A settingError knows which setting is at fault.
type settingError struct {
	error
	variable string
}

// blame puts a setting's name before an error, if there is one.
func blame(name string, err error) error {
	if err == nil {
		return nil
	}
	return settingError{fmt.Errorf("%s: %w", name, err), variableNamed(name)}
}

// require returns an error that reads "NAME otherwise", unless the rule holds.
func require(holds bool, name, otherwise string) error {
	if holds {
		return nil
	}
	return settingError{errors.New(name + " " + otherwise), variableNamed(name)}
}
