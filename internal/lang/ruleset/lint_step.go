package ruleset

import (
	"regexp"
	"slices"

	"github.com/natron/natron/internal/lang/diagnostic"
	"github.com/natron/natron/internal/lang/yamlfile"
	"github.com/natron/natron/sinks"
)

// shellFunctions hand their command to a shell when a master sends the job.
var shellFunctions = []string{"cmd.run", "cmd.run_all", "cmd.run_stdout", "cmd.run_stderr", "cmd.run_bg", "cmd.retcode", "cmd.shell"}

var startsAShell = regexp.MustCompile(`\b(ba|da|k|z)?sh\s+(-\w+\s+)*-\w*c\b`)

// lintStep warns of what one step, whose keys f have been read, will do wrong for every event.
func (l *loader) lintStep(s *Step, f yamlfile.Fields) {
	l.warnOfKeys(s.kind, f)
	switch s.Kind {
	case "exec":
		l.lintCommand(s, f["command"])
	case "salt":
		l.lintRemoteShell(s, f["fun"])
	case KindWait:
		for _, pattern := range f["on"].OneOrMany() {
			if hasScalar(pattern) {
				l.lintSaltTag(pattern.Pos(), pattern.Text())
			}
		}
	}
}

// warnOfKeys gives the warnings that a kind has for the keys that are written.
func (l *loader) warnOfKeys(kind sinks.Kind, f yamlfile.Fields) {
	for _, key := range kind.Keys {
		if key.Warning != "" && f[key.Name].Present() {
			l.problems.BlameConfig(diagnostic.Warnf(f[key.Name].Pos(), "%s", key.Warning))
		}
	}
}

// lintCommand has the step's own guards judge where filled-in text will land, such as in the script of sh -c.
func (l *loader) lintCommand(s *Step, command yamlfile.Node) {
	if _, isList := s.args["command"].(list); !isList || s.kind.Prepare == nil {
		return
	}
	args, _ := l.sketch(s.args).(map[string]any)
	if _, err := s.kind.Prepare(args); err != nil {
		command.Warnf("this step will fail: %v", err)
	}
}

// lintRemoteShell warns of text that a minion's shell will read, as nothing escapes it on the way.
func (l *loader) lintRemoteShell(s *Step, fun yamlfile.Node) {
	name, _ := literal(s.args["fun"]).(string)
	if !slices.Contains(shellFunctions, name) {
		return
	}
	kwarg, _ := l.sketch(s.args["kwarg"]).(map[string]any)
	command := kwarg["cmd"]
	if arg, _ := l.sketch(s.args["arg"]).([]any); len(arg) > 0 {
		command = arg[0]
	}
	text, _ := command.(sinks.Text)
	isFilled := slices.ContainsFunc(text, func(span sinks.Span) bool { return span.Filled })
	switch {
	case !isFilled:
	case kwarg["python_shell"] != false:
		fun.Warnf("filled-in text will be part of the script that %s gives the minion's shell: "+
			"pass it in the kwarg env, set python_shell to false, or use raw()", name)
	case startsAShell.MatchString(text.String()):
		fun.Warnf("filled-in text may be part of the script of the shell that this command starts: pass it in the kwarg env, or use raw()")
	}
}

// sketch returns an argument as Kind.Prepare would get it, with a plain word for each expression.
func (l *loader) sketch(a argument) any {
	switch a := a.(type) {
	case constant:
		return asAuthored(a.value)
	case template:
		if a.Template == nil {
			return sinks.Text{{Text: "x"}} // its mistake has been reported
		}
		return a.Sketch(l.opts.Secrets)
	case list:
		items := make([]any, len(a))
		for i, item := range a {
			items[i] = l.sketch(item)
		}
		return items
	case mapping:
		entries := map[string]any{}
		for key, entry := range a {
			entries[key] = l.sketch(entry)
		}
		return entries
	}
	return nil
}
