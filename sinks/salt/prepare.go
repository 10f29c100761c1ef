package salt

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/natron/natron/internal/salt/wire"
	"github.com/natron/natron/internal/value"
	"github.com/natron/natron/sinks"
)

// keywordMarker makes a minion take a map for keyword arguments.
const keywordMarker = "__kwarg__"

// yamlOpeners are the characters with which a value that is meant as YAML starts.
const yamlOpeners = `{["' `

var (
	jobID = regexp.MustCompile(`^[\w-]{1,64}$`)
	// keywordText matches what a minion takes for name=value. It errs towards a match
	// where Python's idea of a word may be wider than Go's.
	keywordText = regexp.MustCompile(`^([\pL\pM\p{Nl}\p{No}_][\pL\pM\pN_.-]*)=(?:[^=\n].*)?\n?$`)
)

// keywordName returns the name of an argument that reads as name=value, or else "".
func keywordName(arg string) string {
	match := keywordText.FindStringSubmatch(arg)
	if match == nil {
		return ""
	}
	return match[1]
}

func hasKeywordMarker(argument any) bool {
	_, marked := wire.Ordered(argument).Get(keywordMarker)
	return marked
}

func prepareCall(args sinks.Args) (sinks.Args, error) {
	call := decodeCallArgs(args).function
	if hasKeywordMarker(call.Kwarg) || slices.ContainsFunc(call.Arg, hasKeywordMarker) {
		return nil, errors.New("an argument has the key " + keywordMarker + ", which would turn it into keyword arguments: write those under kwarg")
	}
	return args, checkFun(args)
}

func prepareFollow(args sinks.Args) (sinks.Args, error) {
	if jid := args.String("jid"); !jobID.MatchString(jid) {
		return nil, fmt.Errorf("jid: %.100q is not a job id", jid)
	}
	return args, checkLimits(args)
}

func prepareJob(args sinks.Args) (sinks.Args, error) {
	if _, err := prepareCall(args); err != nil {
		return nil, err
	}
	if err := checkJob(args); err != nil {
		return nil, err
	}
	prepared, err := prepareTarget(args)
	if err != nil {
		return nil, err
	}
	arg, kwarg, err := separateKeywords(decodeCallArgs(args).function)
	if err != nil {
		return nil, err
	}
	prepared["arg"] = arg
	prepared["kwarg"] = kwarg
	return prepared, nil
}

// separateKeywords deals with the one thing that a minion does to a string: it takes
// a positional name=value for a keyword, and parses the value as YAML. If the rule's
// author wrote the name, the value moves to kwarg, where text stays text. If the name
// was filled in there is no way to send the string, and it is refused.
func separateKeywords(call wire.Call) (arg []any, kwarg map[string]any, err error) {
	arg = []any{}
	kwarg = copyMap(call.Kwarg)
	for i, item := range call.Arg {
		text, _ := item.(sinks.Text)
		name := keywordName(text.String())
		written, hasFilled := writtenPrefix(text)
		if name == "" || !hasFilled {
			arg = append(arg, item)
			continue
		}
		writtenValue, nameIsWritten := strings.CutPrefix(written, name+"=")
		if !nameIsWritten {
			return nil, nil, fmt.Errorf("arg %d: the minion would take the filled-in %q for a keyword argument: pass the text by name, under kwarg", i+1, name+"=…")
		}
		if startsAsYAML(writtenValue) {
			return nil, nil, fmt.Errorf("arg %d: the minion would parse filled-in text as YAML: write %s under kwarg", i+1, name)
		}
		if _, taken := kwarg[name]; taken {
			return nil, nil, fmt.Errorf("arg %d: %s is also under kwarg", i+1, name)
		}
		kwarg[name] = strings.TrimPrefix(text.String(), name+"=")
	}
	return arg, kwarg, nil
}

func startsAsYAML(text string) bool {
	return text != "" && strings.ContainsAny(text[:1], yamlOpeners)
}

// writtenPrefix returns what the author wrote before the first filled-in span, and
// whether there is such a span.
func writtenPrefix(text sinks.Text) (written string, hasFilled bool) {
	for i, span := range text {
		if span.Filled {
			return text[:i].String(), true
		}
	}
	return text.String(), false
}

// copyMap copies either kind of map.
func copyMap(m any) map[string]any {
	out := map[string]any{}
	for _, pair := range wire.Ordered(m) {
		out[pair.Key] = pair.Value
	}
	return out
}

// prepareWheel escapes `match`, which Salt reads as globs with commas between.
func prepareWheel(args sinks.Args) (sinks.Args, error) {
	if _, err := prepareCall(args); err != nil {
		return nil, err
	}
	call := decodeCallArgs(args).function
	arg := append([]any{}, call.Arg...)
	kwarg := copyMap(call.Kwarg)

	var err error
	match, matchIsNamed := kwarg["match"]
	switch {
	case matchIsNamed:
		kwarg["match"], err = escapeMatch(match)
	case len(arg) > 0 && takesMatchFirst(call.Fun):
		arg[0], err = escapeMatch(arg[0])
	}
	if err != nil {
		return nil, fmt.Errorf("match: %w", err)
	}

	prepared := maps.Clone(args)
	prepared["arg"] = arg
	prepared["kwarg"] = kwarg
	return prepared, nil
}

// takesMatchFirst reports whether a wheel function's first argument is `match`.
func takesMatchFirst(fun string) bool {
	return strings.HasPrefix(fun, "key.") && !strings.HasPrefix(fun, "key.gen")
}

func escapeMatch(match any) (any, error) {
	escape := escapeGlob
	if len(wire.Ordered(match)) > 0 {
		// key.accept_dict and its like take exact names, and make paths of them.
		escape = refuseChars("/")
	}
	var errs []error
	match = value.Rewrite(match, func(leaf any) any {
		escaped, err := escapeText(asText(leaf), escape)
		errs = append(errs, err)
		return escaped
	})
	return match, errors.Join(errs...)
}
