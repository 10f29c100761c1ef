// Package hooks is how Natron's service joins the fleet to a reactor, whose Config is public.
package hooks

import (
	"context"

	"github.com/natron/natron/internal/store/history"
)

// Hooks are what a reactor calls.
type Hooks struct {
	// Index returns the index of history once that has all that is filed, or else nil.
	Index func(context.Context) history.Index
	// Own is called as this instance becomes the owner. It must not block.
	Own func(Term)
}

// A Term is one spell as the owner.
type Term struct {
	// Context ends with it.
	Context context.Context
	// AwaitProof waits until it is certain that nobody has taken over, and reports whether the term lasts.
	AwaitProof func() bool
}

// A Handle lets a public type carry Hooks without exporting them: the type embeds
// the Handle under an unexported name.
type Handle struct{ hooks *Hooks }

func (h *Handle) handle() *Handle { return h }

// Attach gives hooks to a *reactor.Config.
func Attach(public interface{ handle() *Handle }, hooks Hooks) { public.handle().hooks = &hooks }

// Of returns what Attach has given, or else Hooks that do nothing.
func Of(h Handle) Hooks {
	if h.hooks != nil {
		return *h.hooks
	}
	return Hooks{
		Index: func(context.Context) history.Index { return nil },
		Own:   func(Term) {},
	}
}
