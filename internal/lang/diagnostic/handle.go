package diagnostic

// A Handle lets a public type offer its diagnostics without exporting them: the
// type embeds the Handle under an unexported name, and Of asks it.
type Handle struct{ find func() List }

// NewHandle returns a Handle that calls find each time it is asked.
func NewHandle(find func() List) Handle { return Handle{find: find} }

func (h Handle) diagnostics() List { return h.find() }

// Of returns what is wrong, as of now, with the files behind an *sls.Files or a
// *reclass.Inventory.
func Of(public interface{ diagnostics() List }) List { return public.diagnostics() }
