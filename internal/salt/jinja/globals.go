package jinja

import (
	"slices"

	"github.com/natron/natron/internal/salt/py"
)

// A namespace is what namespace() makes: the one thing that set can change from inside a loop.
type namespace struct{ py.Dict }

func (n *namespace) Attr(name string) (py.Value, bool) { return n.Get(name) }

// global returns a name that every reactor file has.
func (r *renderer) global(name string) py.Value {
	switch name {
	case "range":
		return py.Func(py.Range)
	case "dict":
		return py.Func(func(a py.Args) py.Value {
			d := &py.Dict{}
			d.Update(a)
			return d
		})
	case "namespace":
		return py.Func(func(a py.Args) py.Value {
			n := &namespace{}
			n.Update(a)
			return n
		})
	case "raise":
		return py.Func(func(a py.Args) py.Value {
			py.Raise("%s", py.Str(a.Bind("msg")[0]))
			return nil
		})
	case "salt":
		return saltModules{r: r}
	case "pillar": // the master has none while it renders a reactor file
		return &py.Dict{}
	case "saltenv":
		return py.Literal("base")
	case "sls", "slspath", "sls_path", "slsdotpath", "slscolonpath":
		return py.Literal("")
	}
	if slices.Contains(foreignNames, name) {
		py.Unsupported("the variable %s", name)
	}
	return py.Undefinedf("%s is undefined", name)
}
