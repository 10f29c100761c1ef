package expression

import (
	"fmt"
	"maps"
	"slices"
	"unicode"

	"github.com/expr-lang/expr/ast"
	"github.com/expr-lang/expr/builtin"

	"github.com/natron/natron/internal/lang/suggest"
)

// checkNames refuses unknown names, and returns those in use. Each has the
// members that are taken of it, or nil if it is also used as a whole.
func checkNames(root ast.Node, names Names) (map[string][]string, error) {
	c := &nameChecker{
		names:  names,
		bound:  map[string]bool{},
		member: map[ast.Node]*ast.StringNode{},
		called: map[ast.Node]bool{},
	}
	ast.Walk(&root, c)
	uses := map[string][]string{}
	whole := map[string]bool{}
	for _, id := range c.identifiers {
		if c.bound[id.Value] {
			continue
		}
		if err := c.check(id); err != nil {
			return nil, err
		}
		if member := c.member[id]; member != nil && !whole[id.Value] {
			uses[id.Value] = append(uses[id.Value], member.Value)
		} else if !c.called[id] {
			uses[id.Value] = nil
			whole[id.Value] = true
		}
	}
	return uses, c.err
}

type nameChecker struct {
	names       Names
	identifiers []*ast.IdentifierNode
	bound       map[string]bool // by let
	member      map[ast.Node]*ast.StringNode
	called      map[ast.Node]bool
	err         error
}

func (c *nameChecker) Visit(node *ast.Node) {
	switch n := (*node).(type) {
	case *ast.IdentifierNode:
		c.identifiers = append(c.identifiers, n)
	case *ast.VariableDeclaratorNode:
		c.bound[n.Name] = true
	case *ast.MemberNode:
		property, _ := n.Property.(*ast.StringNode)
		c.member[n.Node] = property
		// Only times and durations have methods, and Go writes those with a capital.
		if n.Method && property != nil && unicode.IsLower([]rune(property.Value)[0]) {
			c.err = mistake(property, `values have no method %q: write it as a function or an operator, as in split(s, ".") or s startsWith "web"`, property.Value)
		}
	case *ast.CallNode:
		c.called[n.Callee] = true
	}
}

func (c *nameChecker) check(id *ast.IdentifierNode) error {
	name := id.Value
	members, known := c.names[name]
	_, constant := constants[name]
	switch member := c.member[id]; {
	case c.called[id] && (name == "secret" || name == "raw"):
		return mistake(id, "%s() must be the whole of a ${{ }} in a step", name)
	case c.called[id] && !slices.Contains(ownFunctions, name):
		return mistake(id, "unknown function %q: %s", name, suggest.Instead(name, slices.Concat(ownFunctions, builtin.Names)))
	case c.called[id] || constant:
	case name == "True" || name == "False" || name == "None":
		return mistake(id, "unknown name %q: write true, false or nil", name)
	case !known:
		return mistake(id, "unknown name %q: %s", name, suggest.Instead(name, slices.Collect(maps.Keys(c.names))))
	case member != nil && members != nil && !slices.Contains(members, member.Value):
		err := mistake(member, "%s %q: %s", noSuchMember(name), member.Value, suggest.Instead(member.Value, members))
		err.BlamesConfig = name == "vars"
		return err
	}
	return nil
}

func noSuchMember(name string) string {
	switch name {
	case "steps":
		return "no earlier step has the id"
	case "vars":
		return "the config has no var"
	}
	return name + " has no member"
}

func mistake(at ast.Node, format string, args ...any) *Error {
	return &Error{Offset: at.Location().From, Message: fmt.Sprintf(format, args...)}
}
