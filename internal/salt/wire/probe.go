package wire

import (
	_ "embed" // for searchTemplate

	"github.com/natron/natron/internal/salt/verdict"
)

//go:embed search.jinja
var searchTemplate string

// FindJobCall asks a minion whether it is running a job. The return is empty unless it is.
func FindJobCall(jid string) Call {
	return Call{Fun: verdict.FindJob, Arg: []any{jid}}
}

// SearchCall asks a minion for a verdict.Search. It is needed since find_job looks for
// a minion's queues where they are not, and it takes a template since no function
// tells where they are. The template only reads.
func SearchCall(jid string) Call {
	return Call{Fun: "slsutil.renderer", Kwarg: map[string]any{
		"string":           searchTemplate,
		"default_renderer": "jinja|json",
		"job":              jid,
		"key":              verdict.SearchKey,
	}}
}
