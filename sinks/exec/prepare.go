package exec

import (
	"errors"
	"fmt"
	"maps"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

var (
	errNotList = errors.New(`command: give a list, such as [systemctl, reload, nginx]; for a shell, write [sh, -c, "…"]`)

	envName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	// Variables that choose which code a program runs.
	envCode = regexp.MustCompile(`^(PATH|ENV|BASH_ENV|SHELLOPTS|PS4|LD_\w+|DYLD_\w+|PYTHONPATH|PERL5OPT|RUBYOPT|NODE_OPTIONS|GIT_SSH_COMMAND)$`)
)

func check(args sinks.Args) error {
	if args["command"] != nil {
		list, _ := args["command"].([]any)
		if len(list) == 0 {
			return errNotList
		}
		if _, err := arguments(list); err != nil {
			return err
		}
	}
	env, _ := args["env"].(map[string]any)
	_, err := prepareEnv(env)
	return err
}

func prepare(args sinks.Args) (sinks.Args, error) {
	list, _ := args["command"].([]any)
	if len(list) == 0 {
		return nil, errNotList
	}
	if i := slices.Index(list, nil); i >= 0 {
		return nil, fmt.Errorf("command: item %d is null", i+1)
	}
	argv, err := arguments(list)
	if err != nil {
		return nil, err
	}
	program := argv[0].String()
	if _, named := textOf(list[0]); !named || program == "" {
		return nil, errors.New("command: the first item must be the program's name; quote it if it looks like a number or a boolean")
	}
	dir, _ := textOf(args["dir"])
	if err := errors.Join(guardCommand(argv), guardDir(dir, program)); err != nil {
		return nil, err
	}

	out, command := maps.Clone(args), make([]any, len(argv))
	for i, arg := range argv {
		command[i] = arg.String()
	}
	out["command"] = command
	if env, ok := args["env"].(map[string]any); ok {
		if out["env"], err = prepareEnv(env); err != nil {
			return nil, err
		}
	}
	return out, nil
}

// textOf gives a value as text, and says whether it was a string to begin with.
func textOf(v any) (text sinks.Text, isString bool) {
	switch v := v.(type) {
	case nil:
		return nil, false
	case sinks.Text:
		return v, true
	case string:
		return sinks.Text{{Text: v}}, true
	case float64:
		return sinks.Text{{Text: value.FormatFloat(v)}}, false
	}
	return sinks.Text{{Text: fmt.Sprint(v)}}, false
}

// word gives a value as an argument or a variable can hold it.
func word(v any) (sinks.Text, error) {
	switch v.(type) {
	case []any, map[string]any:
		return nil, errors.New("is a list or a map; pass it through toJSON() or join()")
	}
	text, _ := textOf(v)
	if strings.Contains(text.String(), "\x00") {
		return nil, errors.New("holds a NUL, which a program cannot be given; pass it on stdin")
	}
	return text, nil
}

func arguments(list []any) ([]sinks.Text, error) {
	argv := make([]sinks.Text, len(list))
	options := true
	for i, item := range list {
		arg, err := word(item)
		if err != nil {
			return nil, fmt.Errorf("command: item %d %w", i+1, err)
		}
		// A number does not say who wrote it, and `kill -1` must not come from an event.
		_, isString := textOf(item)
		if options && strings.HasPrefix(arg.String(), "-") && (!isString || beginsFilled(arg)) {
			if !isString {
				return nil, fmt.Errorf(`command: item %d is the number %s, which would be read as an option; quote it if it is one, or put "--" before it`, i+1, arg)
			}
			return nil, fmt.Errorf(`command: item %d is filled in and starts with "-", so it would be read as an option; put "--" before it, or use raw()`, i+1)
		}
		options = options && (arg.String() != "--" || filled(arg))
		argv[i] = arg
	}
	return argv, nil
}

// prepareEnv leaves out a variable that is null.
func prepareEnv(env map[string]any) (map[string]any, error) {
	out := make(map[string]any, len(env))
	for _, name := range slices.Sorted(maps.Keys(env)) {
		text, err := word(env[name])
		switch {
		case !envName.MatchString(name):
			return nil, fmt.Errorf("env: %q is not a variable's name", name)
		case err != nil:
			return nil, fmt.Errorf("env: %s %w", name, err)
		case filled(text) && envCode.MatchString(name):
			return nil, fmt.Errorf("env: %s is filled in, and decides which code runs; use raw() if that is meant", name)
		case env[name] != nil:
			out[name] = text.String()
		}
	}
	return out, nil
}

func guardDir(dir sinks.Text, program string) error {
	if !filled(dir) {
		return nil
	}
	climbs := func(path string) int {
		return len(slices.DeleteFunc(strings.Split(path, "/"), func(part string) bool { return part != ".." }))
	}
	path, written := dir.String(), dir.Escape(func(string) string { return "x" })
	switch {
	case strings.Contains(path, "\x00"):
		return errors.New("dir: holds a NUL")
	case climbs(path) > climbs(written):
		return errors.New(`dir: filled-in text climbs with ".."; use raw() if that is meant`)
	case filepath.IsAbs(path) && !filepath.IsAbs(written):
		return errors.New("dir: filled-in text makes the path absolute; write its start in the rule, or use raw()")
	case strings.Contains(program, "/") && !filepath.IsAbs(program):
		return fmt.Errorf("dir: is filled in, and so would choose which %s runs; give the program's full path, or use raw()", program)
	}
	return nil
}

func filled(text sinks.Text) bool {
	return slices.ContainsFunc(text, func(s sinks.Span) bool { return s.Filled })
}

// beginsFilled also holds if an empty filled span is all that lets the author's text come first.
func beginsFilled(text sinks.Text) bool {
	i := slices.IndexFunc(text, func(s sinks.Span) bool { return s.Filled || s.Text != "" })
	return i >= 0 && text[i].Filled
}
