package mask

import (
	_ "embed"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

// The keys under which events, schedules and steps name a Salt function and its arguments.
var (
	functionKeys = []string{"fun", "function"}
	argumentKeys = []string{"arg", "fun_args", "args", "job_args"}
)

// saltArguments has a line for each function that takes a credential: its name, and
// the positions of those. A test compares it with Salt's source.
//
//go:embed salt_arguments.txt
var saltArguments string

var secretPositions = parsePositions(saltArguments)

func parsePositions(table string) map[string][]int {
	positions := map[string][]int{}
	for line := range strings.Lines(table) {
		fields := strings.Fields(line)
		for _, field := range fields[1:] {
			position, _ := strconv.Atoi(field) // the test has read it too
			positions[fields[0]] = append(positions[fields[0]], position)
		}
	}
	return positions
}

var (
	// setters take a name and a value, and getters a name. The name says whether the value is a credential.
	setters = []string{"grains.setval", "grains.set", "grains.append", "environ.setval", "data.update", "redis.set_key", "etcd.set"}
	getters = []string{
		"pillar.get", "pillar.fetch", "grains.get", "grains.fetch", "config.get", "config.option",
		"environ.get", "data.get", "redis.get_key", "etcd.get",
	}
	// secretSources return nothing but credentials.
	secretSources = []string{
		"sdb.get", "sdb.get_or_set_hash", "vault.read_secret", "shadow.gen_password", "grains.get_or_set_hash",
		"gpg.decrypt", "nacl.dec",
	}
)

// saltFunctionNames returns those that the other hints would miss, cut to their modules.
func saltFunctionNames() []string {
	modules := map[string]bool{}
	for _, name := range slices.Concat(slices.Collect(maps.Keys(secretPositions)), secretSources) {
		module, _, _ := strings.Cut(name, ".")
		modules[module+"."] = true
	}
	return slices.Collect(maps.Keys(modules))
}

// A saltCall is what a mapping says of a call of a Salt function.
type saltCall struct {
	function  any // a name or, in a compound job, a list of names; nil if it is no call
	arguments any
}

func saltCallIn(get getter) saltCall {
	first := func(keys []string) any {
		for _, key := range keys {
			if v, isPresent := get(key); isPresent {
				return v
			}
		}
		return nil
	}
	function := first(functionKeys)
	if function == nil {
		return saltCall{}
	}
	return saltCall{function: function, arguments: first(argumentKeys)}
}

// nameOf leaves out what the events of runners put before a function's name.
func nameOf(function any) string {
	name, _ := function.(string)
	return strings.TrimPrefix(strings.TrimPrefix(name, "runner."), "wheel.")
}

// isReactionWithSecret reports whether a key of a reactor file, such as local.user.add,
// calls a function that is commonly given a credential by position.
func isReactionWithSecret(key string) bool {
	const lastCommon = 3
	client, function, _ := strings.Cut(key, ".")
	positions := secretPositions[function]
	return positions != nil && positions[0] <= lastCommon && slices.Contains([]string{"local", "caller", "runner", "wheel"}, client)
}

func firstOf(arguments any) any {
	if list, _ := arguments.([]any); len(list) > 0 {
		return list[0]
	}
	return arguments
}

func (c saltCall) returnsSecret() bool {
	name := nameOf(c.function)
	return slices.Contains(secretSources, name) || slices.Contains(getters, name) && namesCredential(firstOf(c.arguments))
}

// ReturnsSecret reports whether a step's keys call a Salt function for a credential.
func ReturnsSecret(keys map[string]any) bool { return saltCallIn(getterOf(keys)).returnsSecret() }

func maskArguments(function, given any) any {
	list, isList := given.([]any)
	if !isList {
		masked, _ := maskArguments(function, []any{given}).([]any)
		return masked[0]
	}
	if functions, isCompound := function.([]any); isCompound && len(functions) == len(list) {
		masked := make([]any, len(list))
		for i := range list {
			masked[i] = maskArguments(functions[i], list[i])
		}
		return masked
	}
	a := arguments{positions: positionsFor(nameOf(function), list)}
	if a.positions == nil {
		return maskList(list)
	}
	return a.mask(list)
}

func positionsFor(function string, given []any) []int {
	_, inModule, _ := strings.Cut(function, ".")
	switch {
	case secretPositions[function] != nil:
		return secretPositions[function]
	case slices.Contains(setters, function) && namesCredential(firstOf(given)):
		return []int{1}
	case IsSensitive(inModule): // a site's own, such as vault.rotate_token: the first says whose it is
		return []int{1, 2, 3, 4}
	}
	return nil
}

// arguments counts those of one call.
type arguments struct {
	positions []int
	count     int
	named     int // how many of count look like name=value
}

var namedArgument = regexp.MustCompile(`^[A-Za-z_][\w.-]*=([^=]|$)`)

// isSecret takes the next argument. A password may look like name=value, so one that does
// is counted both ways.
func (a *arguments) isSecret(text string) bool {
	isSecret := slices.Contains(a.positions, a.count)
	if namedArgument.MatchString(text) {
		a.named++
	} else {
		isSecret = isSecret || slices.Contains(a.positions, a.count-a.named)
	}
	a.count++
	return isSecret
}

func (a *arguments) mask(list []any) []any {
	masked := maskList(list)
	for i, item := range list {
		if _, isKeywords := getterOf(item)("__kwarg__"); isKeywords {
			continue
		}
		if text, _ := item.(string); a.isSecret(text) {
			masked[i] = hide(item)
		}
	}
	return masked
}
