package yamlfile

import (
	"strconv"
	"strings"

	"github.com/natron/natron/internal/value"
)

// Value returns the node as event data, with plain maps.
func (n Node) Value() any {
	switch {
	case n.IsNull():
		return nil
	case n.IsList():
		list := []any{}
		for _, item := range n.Items() {
			list = append(list, item.Value())
		}
		return list
	case n.IsMap():
		m := map[string]any{}
		for key, val := range n.Pairs() {
			m[key.yaml.Value] = val.Value()
		}
		return m
	}
	return n.scalar()
}

// Ordered is Value with maps that keep their order.
func (n Node) Ordered() any {
	switch {
	case n.IsList():
		list := []any{}
		for _, item := range n.Items() {
			list = append(list, item.Ordered())
		}
		return list
	case n.IsMap():
		m := value.Map{}
		for key, val := range n.Pairs() {
			m = append(m, value.Pair{Key: key.yaml.Value, Value: val.Ordered()})
		}
		return m
	}
	return n.Value()
}

// RefuseOctal refuses an unquoted number such as 0644, which YAML reads as 420
// and Salt as 644.
func (n Node) RefuseOctal() {
	if n.IsScalar() && n.yaml.Style == 0 && leadingZero.MatchString(n.yaml.Value) {
		n.Errorf(`YAML reads a number with a leading zero as octal or drops the zero: quote it as "%s"`, n.yaml.Value)
	}
}

var saltBooleans = map[string]bool{"no": false, "off": false, "yes": true, "on": true}

func (n Node) scalar() any {
	text := n.yaml.Value
	n.RefuseOctal()
	if n.yaml.Style == 0 {
		// Natron's users write Salt's YAML all day, and "no" sent as text would be true there.
		if truth, isBoolean := saltBooleans[strings.ToLower(text)]; isBoolean {
			n.Warnf(`%s is read as %t, as in Salt: write %[2]t, or quote it to keep the text`, text, truth)
			return truth
		}
	}
	var v any
	if n.yaml.Tag == "!!timestamp" || n.yaml.Decode(&v) != nil {
		return text
	}
	losesAZero := strings.Contains(text, ".") && strings.HasSuffix(text, "0") && !strings.HasSuffix(text, ".0")
	if f, isFloat := v.(float64); isFloat && losesAZero {
		n.Warnf(`%s is read as the number %s: quote it if it is a version`, text, strconv.FormatFloat(f, 'f', -1, 64))
	}
	return v
}
