package ruleset

import (
	"regexp"
	"strconv"
	"strings"

	"gopkg.in/yaml.v3"

	"github.com/natron/natron/internal/lang/expression"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/value"
)

// MaskSource hides the credentials that are written in the YAML of a rule or a flow.
// An expression that only refers to one stays as it is.
func MaskSource(source string) string {
	var document yaml.Node
	if err := yaml.Unmarshal([]byte(source), &document); err != nil || len(document.Content) == 0 {
		return mask.Text(source)
	}
	var m sourceMasker
	m.body(document.Content[0])
	m.comments(&document)
	if !m.hasChanged {
		return source
	}
	masked, err := yaml.Marshal(&document)
	if err != nil {
		return mask.Hidden
	}
	return string(masked)
}

// A sourceMasker changes nodes in place. It knows which keys are the language's and which
// are names of the author's, since a branch called rotate_token holds steps, not a token.
type sourceMasker struct{ hasChanged bool }

func eachPair(n *yaml.Node, visit func(key string, v *yaml.Node)) {
	for i := 0; n.Kind == yaml.MappingNode && i+1 < len(n.Content); i += 2 {
		visit(n.Content[i].Value, n.Content[i+1])
	}
}

// body takes a rule, a flow, a step, or a list of steps.
func (m *sourceMasker) body(n *yaml.Node) {
	switch n.Kind {
	case yaml.SequenceNode:
		for _, step := range n.Content {
			m.body(step)
		}
	case yaml.MappingNode:
		eachPair(n, m.entry)
	default:
		m.data("", n)
	}
}

func (m *sourceMasker) entry(key string, n *yaml.Node) {
	switch key {
	case "steps", "on_failure", "between", "threshold", KindEach, KindWait:
		m.body(n)
	case KindParallel:
		eachPair(n, func(_ string, steps *yaml.Node) { m.body(steps) })
	case KindApprove:
		eachPair(n, m.question)
	case "inputs":
		eachPair(n, m.input)
	case "if", "expect", "for_each", "distinct":
		m.bareExpression(n)
	default:
		m.data("", n)
	}
}

func (m *sourceMasker) input(name string, n *yaml.Node) {
	eachPair(n, func(key string, v *yaml.Node) {
		switch {
		case key == "choices" && v.Kind == yaml.SequenceNode:
			for _, choice := range v.Content {
				m.data(name, choice)
			}
		case key == "default", key == "choices", key == "pattern" && mask.IsSensitive(name):
			m.data(name, v)
		}
	})
}

// question takes a key of an approve step, whose text is written for people to read.
func (m *sourceMasker) question(key string, n *yaml.Node) {
	if key != "text" || n.Kind != yaml.ScalarNode {
		m.data(key, n)
		return
	}
	s := newSketch(n.Value)
	m.set(n, s.restore(s.text))
}

func (m *sourceMasker) bareExpression(n *yaml.Node) {
	if n.Kind != yaml.ScalarNode || expression.IsTemplate(n.Value) {
		m.data("", n)
		return
	}
	m.set(n, expression.MaskSource(n.Value))
}

// data masks n as if it were event data under a key.
func (m *sourceMasker) data(key string, n *yaml.Node) {
	masked, _ := mask.Value(value.Map{{Key: key, Value: sketchOf(n)}}).(value.Map)
	m.take(n, masked[0].Value)
}

// sketchOf returns n as event data, with a placeholder for each expression.
func sketchOf(n *yaml.Node) any {
	switch {
	case n.Kind == yaml.SequenceNode:
		list := make([]any, len(n.Content))
		for i, item := range n.Content {
			list[i] = sketchOf(item)
		}
		return list
	case n.Kind == yaml.MappingNode:
		pairs := value.Map{}
		eachPair(n, func(key string, v *yaml.Node) { pairs = append(pairs, value.Pair{Key: key, Value: sketchOf(v)}) })
		return pairs
	case n.Kind == yaml.AliasNode || n.Tag == "!!null" || n.Tag == "!!bool":
		return nil
	}
	return newSketch(n.Value).text
}

// take gives n the values of its masked sketch.
func (m *sourceMasker) take(n *yaml.Node, masked any) {
	switch masked := masked.(type) {
	case []any:
		for i, item := range masked {
			m.take(n.Content[i], item)
		}
	case value.Map:
		for i, p := range masked {
			m.set(n.Content[2*i], p.Key)
			m.take(n.Content[2*i+1], p.Value)
		}
	case string:
		m.set(n, newSketch(n.Value).restore(masked))
	}
}

func (m *sourceMasker) set(n *yaml.Node, text string) {
	if text != n.Value {
		n.SetString(text)
		m.hasChanged = true
	}
}

func (m *sourceMasker) comments(n *yaml.Node) {
	for _, comment := range []*string{&n.HeadComment, &n.LineComment, &n.FootComment} {
		masked := mask.Text(*comment)
		m.hasChanged = m.hasChanged || masked != *comment
		*comment = masked
	}
	for _, child := range n.Content {
		m.comments(child)
	}
}

// A sketch is a template with numbered placeholders for its expressions.
type sketch struct {
	text     string
	standIns []standIn
}

// A standIn is an expression as it is shown, and as it is where its value is a credential.
type standIn struct{ masked, asCredential string }

// add returns the expression's placeholder.
func (s *sketch) add(shown standIn) string {
	s.standIns = append(s.standIns, shown)
	return "\x01" + strconv.Itoa(len(s.standIns)-1) + "\x02"
}

var placeholder = regexp.MustCompile("\x01([0-9]+)\x02")

func newSketch(template string) *sketch {
	s := new(sketch)
	s.text = expression.ReplaceExpressions(template, func(source string) string {
		return s.add(standIn{
			masked:       expression.Enclose(expression.MaskSource(source)),
			asCredential: expression.Enclose(expression.MaskCredential(source)),
		})
	})
	return s
}

// restore returns the template, given what masking has made of the sketch. What it has
// hidden comes back if that was only expressions.
func (s *sketch) restore(masked string) string {
	anywhere := func(shown standIn) string { return shown.masked }
	gaps, isAligned := mask.Gaps(s.text, masked)
	if !isAligned {
		return s.fill(masked, anywhere)
	}
	var out strings.Builder
	for i, piece := range strings.Split(masked, mask.Hidden) {
		out.WriteString(s.fill(piece, anywhere))
		switch {
		case i == len(gaps):
		case isOnlyExpressions(gaps[i]):
			out.WriteString(s.fill(gaps[i], func(shown standIn) string { return shown.asCredential }))
		default:
			out.WriteString(mask.Hidden)
		}
	}
	return out.String()
}

func isOnlyExpressions(text string) bool {
	return placeholder.MatchString(text) && mask.IsFiller(placeholder.ReplaceAllString(text, ""))
}

func (s *sketch) fill(text string, form func(standIn) string) string {
	return placeholder.ReplaceAllStringFunc(text, func(found string) string {
		i, err := strconv.Atoi(strings.Trim(found, "\x01\x02"))
		if err != nil || i >= len(s.standIns) { // the author's own text
			return found
		}
		return form(s.standIns[i])
	})
}
