package reaction

import (
	"regexp"
	"slices"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/natron/natron/internal/lang/diagnostic"
)

var (
	templateTags = regexp.MustCompile(`(?s)\{#.*?#\}|\{%.*?%\}|\{\{.*?\}\}`)
	callLine     = regexp.MustCompile(`^(\w+)\.[\w.]+:?\s*(#.*)?$`)
	paramLine    = regexp.MustCompile(`^(\s*-\s+)(\w+):(\s.*)?$`)

	// localKeys are the parameters of a local call that do something, or harmlessly nothing.
	localKeys = strings.Fields("tgt tgt_type arg kwarg args ret order name names timeout")
)

// Lint warns of what Salt would ignore without a word.
// A template has no YAML until an event renders it, so this goes by the
// indentation of the source, and stays quiet where it cannot tell.
func Lint(file, source string) (warnings diagnostic.List) {
	source = templateTags.ReplaceAllStringFunc(source, func(tag string) string {
		breaks := strings.Repeat("\n", strings.Count(tag, "\n"))
		if tag[1] == '{' {
			return "X" + breaks // stands for whatever is printed
		}
		return breaks
	})
	idIndent, callIndent, paramIndent, client := -1, -1, -1, ""
	afterKwarg := false
	var last param
	for i, line := range strings.Split(source, "\n") {
		text := strings.TrimSpace(line)
		indent := len(line) - len(strings.TrimLeft(line, " "))
		warning := ""
		switch {
		case text == "" || text[0] == '#' || text == "X" || text == "---":
		case idIndent < 0 || indent <= idIndent:
			idIndent, callIndent, client = indent, -1, ""
		case text[0] != '-' && (callIndent < 0 || indent == callIndent):
			callIndent, paramIndent, client = indent, -1, ""
			last = param{}
			if m := callLine.FindStringSubmatch(text); m != nil {
				if client = m[1]; kinds[client] == "" && !strings.Contains(client, "X") {
					warning = unknownClient(client)
				}
			}
		case afterKwarg && text[0] == '-' && indent > paramIndent:
			warning = "kwarg needs a mapping: Salt drops a list, and with it these arguments"
		case kinds[client] != "" && (paramIndent < 0 || indent == paramIndent):
			paramIndent = indent
			last = parseParam(line)
			if last.key != "" {
				warning = lintParam(kinds[client], last.key, last.value)
			}
		case kinds[client] != "" && text[0] != '-' && last.linesUpWith(indent):
			warning = lintNeighbour(kinds[client], last, parseParam("- "+text))
		}
		if text != "" && text[0] != '#' {
			afterKwarg = last.key == "kwarg" && last.value == "" && kinds[client] == "salt" && indent == paramIndent
		}
		if warning != "" {
			warnings.Warnf(diagnostic.Pos{File: file, Line: i + 1, Col: indent + 1}, "%s", warning)
		}
	}
	return warnings
}

// A param is a line such as "- tgt: web". It is empty for any other line, or if its key is templated.
type param struct {
	key    string
	value  string // empty if it is not on this line
	column int    // of the key
}

func parseParam(line string) param {
	m := paramLine.FindStringSubmatch(line)
	if m == nil || strings.Contains(m[2], "X") {
		return param{}
	}
	value := strings.TrimSpace(m[3])
	if strings.HasPrefix(value, "#") {
		value = ""
	}
	return param{key: m[2], value: value, column: len(m[1])}
}

// linesUpWith reports whether YAML takes a key at indent for the neighbour of p's, and not for a part of its value.
func (p param) linesUpWith(indent int) bool {
	return p.key != "" && indent == p.column && !p.isLeftOpen()
}

// isLeftOpen reports whether a bracket or a quote of the value is closed only on a later line.
func (p param) isLeftOpen() bool {
	opens := strings.IndexAny(p.value, `{["'`) == 0
	return opens && yaml.Unmarshal([]byte(p.value), new(yaml.Node)) != nil
}

// lintNeighbour judges a key that shares its dash with p. Salt takes it for one more parameter of the call.
func lintNeighbour(kind string, p, neighbour param) string {
	switch {
	case neighbour.key == "":
		return ""
	case p.value == "" && (p.key == "kwarg" || p.key == "args"):
		return neighbour.key + " stands beside " + p.key + " and not under it, so the function does not get it: indent it by two more spaces"
	}
	return lintParam(kind, neighbour.key, neighbour.value)
}

func lintParam(kind, key, value string) string {
	switch {
	case slices.Contains(requisites, key):
		return key + " does nothing in a reactor file: reactions start without waiting for each other"
	case key == "arg" && value != "" && !strings.ContainsAny(value[:1], "[X#*&"):
		return "arg needs a list: Salt passes each character of a text as an argument"
	case kind == "caller" && !slices.Contains(localKeys, key):
		return key + " does nothing here; put the function's arguments under args"
	case kind != "salt" || slices.Contains(localKeys, key):
		return ""
	case key == "batch" || key == "subset":
		return key + " does nothing in a reactor file: the job goes to all of the target at once"
	case key == "expr_form":
		return "expr_form does nothing, so the target is read as a glob; write tgt_type"
	case slices.Contains(publishKeys, key):
		return "Natron cannot send a job with " + key + ", so this reaction will not run"
	case key == "metadata" || key == "ret_config" || key == "ret_kwargs":
		return "Natron does not pass " + key + " on to the minion"
	}
	return key + " does nothing here; put the function's arguments under args"
}
