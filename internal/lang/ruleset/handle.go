package ruleset

// A Handle lets a public type carry a Set without exporting it: the type embeds
// the Handle under an unexported name, and Of gets the Set out again.
type Handle struct{ set *Set }

// NewHandle returns a Handle on set.
func NewHandle(set *Set) Handle { return Handle{set} }

func (h Handle) unwrap() *Set { return h.set }

// Of returns the Set behind a *rules.Set.
func Of(public interface{ unwrap() *Set }) *Set { return public.unwrap() }
