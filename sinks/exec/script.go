package exec

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"

	"github.com/natron/natron/sinks"
)

// An interpreter is a program that takes code as an argument.
type interpreter struct {
	name   *regexp.Regexp
	inline *regexp.Regexp // the option that says so
	valued *regexp.Regexp // options that take the next argument as their value
}

var (
	interpreters = []interpreter{
		{regexp.MustCompile(`^(a|ba|da|k|mk|z|c|tc|fi)?sh$`), regexp.MustCompile(`^-[A-Za-z]*c[A-Za-z]*$`), regexp.MustCompile(`^([-+][A-Za-z]*[oO]|--rcfile|--init-file)$`)},
		{regexp.MustCompile(`^python[\d.]*$`), regexp.MustCompile(`^-[A-Za-z]*c`), regexp.MustCompile(`^-[WX]$`)},
		{regexp.MustCompile(`^(perl|ruby|node)[\d.]*$`), regexp.MustCompile(`^(-[A-Za-z]*[eE]|--eval)`), regexp.MustCompile(`^-[Ir]$`)},
	}
	option = regexp.MustCompile(`^[-+]`)

	// These hand their arguments to a shell, wherever in the list they stand.
	shellRelays = []string{"ssh", "su", "runuser"}
	shellSafe   = regexp.MustCompile(`^[\w@%+=:,./-]*$`)
)

// guardCommand refuses filled text where it would be run as code. It looks past
// the first item, to see through wrappers such as sudo, env and timeout.
func guardCommand(argv []sinks.Text) error {
	if filled(argv[0]) {
		return errors.New("command: the program's name is filled in; write it in the rule, or use raw()")
	}
	for i, arg := range argv {
		if filled(arg) {
			continue
		}
		name, rest := filepath.Base(arg.String()), argv[i+1:]
		for _, in := range interpreters {
			if !in.name.MatchString(name) {
				continue
			}
			// Later in the list and with no -c, the name may be a mere argument: usermod -s /bin/sh.
			if code, inline := in.code(rest); (inline || i == 0) && slices.ContainsFunc(code, filled) {
				return fmt.Errorf(`command: filled-in text would be part of the script that %s runs; `+
					`pass it in env, or after the script as "$1", or use raw()`, name)
			}
		}
		if slices.Contains(shellRelays, name) && (i == 0 || filepath.Base(argv[0].String()) == "sudo") && slices.ContainsFunc(rest, unsafeInShell) {
			return fmt.Errorf("command: %s hands its arguments to a shell, and filled-in text holds a space or a character that is special there; "+
				"pass it on stdin, or use raw()", name)
		}
	}
	return nil
}

// code returns the interpreter's own arguments, which end with the script or its file's name.
func (in interpreter) code(args []sinks.Text) (code []sinks.Text, inline bool) {
	for i := 0; i < len(args); i++ {
		arg := args[i].String()
		continued := inline && i+1 < len(args) && !filled(args[i+1]) && in.inline.MatchString(args[i+1].String()) // perl -e a -e b
		if !option.MatchString(arg) && !continued {
			return args[:i+1], inline
		}
		inline = inline || in.inline.MatchString(arg)
		if in.valued.MatchString(arg) {
			i++
		}
	}
	return args, inline
}

func unsafeInShell(text sinks.Text) bool {
	return slices.ContainsFunc(text, func(s sinks.Span) bool { return s.Filled && !shellSafe.MatchString(s.Text) })
}
