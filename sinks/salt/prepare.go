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

// keywordText matches what a minion takes for name=value. It errs towards a match
// where Python's idea of a word may be wider than Go's.
var keywordText = regexp.MustCompile(`^([\pL\pM\p{Nl}\p{No}_][\pL\pM\pN_.-]*)=(?:[^=\n].*)?\n?$`)

func keyword(arg string) (name string) {
	if match := keywordText.FindStringSubmatch(arg); match != nil {
		return match[1]
	}
	return ""
}

func prepareCall(args sinks.Args) (sinks.Args, error) {
	call := callOf(args)
	for _, m := range append([]any{call.Kwarg}, call.Arg...) {
		if _, marked := wire.Ordered(m).Get(keywordMarker); marked {
			return nil, errors.New("an argument has the key " + keywordMarker + ", which would turn it into keyword arguments: write those under kwarg")
		}
	}
	return args, checkFun(args)
}

func prepareJob(args sinks.Args) (sinks.Args, error) {
	if _, err := prepareCall(args); err != nil {
		return nil, err
	}
	if err := checkJob(args); err != nil {
		return nil, err
	}
	args = maps.Clone(args)
	var err error
	if args["tgt"], err = escapeTarget(args.String("tgt_type"), args["tgt"]); err != nil {
		return nil, fmt.Errorf("tgt: %w", err)
	}
	args["arg"], args["kwarg"], err = separateKeywords(callOf(args))
	return args, err
}

// separateKeywords deals with the one thing that a minion does to a string: it takes
// a positional name=value for a keyword, and parses the value as YAML. If the rule's
// author wrote the name, the value moves to kwarg, where text stays text. If the name
// was filled in there is no way to send the string, and it is refused.
func separateKeywords(call wire.Call) (arg []any, kwarg map[string]any, err error) {
	arg, kwarg = []any{}, plain(call.Kwarg)
	for i, item := range call.Arg {
		text, _ := item.(sinks.Text)
		name, filled := keyword(text.String()), slices.IndexFunc(text, isFilled)
		if name == "" || filled < 0 {
			arg = append(arg, item)
			continue
		}
		written, ok := strings.CutPrefix(text[:filled].String(), name+"=")
		if !ok {
			return nil, nil, fmt.Errorf("arg %d: the minion would take the filled-in %q for a keyword argument: pass the text by name, under kwarg", i+1, name+"=…")
		}
		if written != "" && strings.ContainsAny(written[:1], `{["' `) {
			return nil, nil, fmt.Errorf("arg %d: the minion would parse filled-in text as YAML: write %s under kwarg", i+1, name)
		}
		if _, twice := kwarg[name]; twice {
			return nil, nil, fmt.Errorf("arg %d: %s is also under kwarg", i+1, name)
		}
		kwarg[name] = text.String()[len(name)+1:]
	}
	return arg, kwarg, nil
}

func isFilled(span sinks.Span) bool { return span.Filled }

// plain copies either kind of map.
func plain(m any) map[string]any {
	out := map[string]any{}
	for _, p := range wire.Ordered(m) {
		out[p.Key] = p.Value
	}
	return out
}

// prepareWheel escapes `match`, which Salt reads as globs with commas between.
func prepareWheel(args sinks.Args) (sinks.Args, error) {
	if _, err := prepareCall(args); err != nil {
		return nil, err
	}
	call := callOf(args)
	arg, kwarg := append([]any{}, call.Arg...), plain(call.Kwarg)
	var err error
	if match, ok := kwarg["match"]; ok {
		kwarg["match"], err = escapeMatch(match)
	} else if len(arg) > 0 && strings.HasPrefix(call.Fun, "key.") && !strings.HasPrefix(call.Fun, "key.gen") {
		arg[0], err = escapeMatch(arg[0])
	}
	if err != nil {
		return nil, fmt.Errorf("match: %w", err)
	}
	args = maps.Clone(args)
	args["arg"], args["kwarg"] = arg, kwarg
	return args, nil
}

func escapeMatch(match any) (any, error) {
	// key.accept_dict and its like take exact names, and make paths of them.
	escape := escapeGlob
	if len(wire.Ordered(match)) > 0 {
		escape = refusing("/")
	}
	var errs []error
	match = value.Rewrite(match, func(leaf any) any {
		escaped, err := escapeText(asText(leaf), escape)
		errs = append(errs, err)
		return escaped
	})
	return match, errors.Join(errs...)
}
