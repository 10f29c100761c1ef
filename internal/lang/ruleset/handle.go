package ruleset

import (
	"cmp"

	"github.com/natron/natron/internal/lang/yamlfile"
)

// A Handle lets a public type carry a Set without exporting it: the type embeds
// the Handle under an unexported name, and Of gets the Set out again.
type Handle struct{ set *Set }

// NewHandle returns a Handle on set.
func NewHandle(set *Set) Handle { return Handle{set} }

// unwrap gives a set with no rules for the zero Handle.
func (h Handle) unwrap() *Set { return cmp.Or(h.set, noRules) }

var noRules = new(Set)

// Of returns the Set behind a *rules.Set.
func Of(public interface{ unwrap() *Set }) *Set { return public.unwrap() }

// An OptionsHandle lets public options carry ScriptOptions without exporting them.
type OptionsHandle struct{ scriptOptions []yamlfile.Node }

func (h *OptionsHandle) options() *OptionsHandle { return h }

// SetScriptOptions gives the items of salt.reactor_options to a *rules.Options.
func SetScriptOptions(public interface{ options() *OptionsHandle }, items []yamlfile.Node) {
	public.options().scriptOptions = items
}

// ScriptOptionsOf undoes SetScriptOptions.
func ScriptOptionsOf(h OptionsHandle) []yamlfile.Node { return h.scriptOptions }
