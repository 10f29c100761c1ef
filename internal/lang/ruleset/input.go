package ruleset

import (
	"errors"
	"fmt"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/natron/natron/internal/lang/expression"
	"github.com/natron/natron/internal/lang/suggest"
	"github.com/natron/natron/internal/lang/yamlfile"
	"github.com/natron/natron/internal/mask"
	"github.com/natron/natron/internal/value"
)

// An InputType says what an input holds.
type InputType string

// The types of input.
const (
	InputText    InputType = "text"
	InputNumber  InputType = "number"
	InputBoolean InputType = "boolean"
	InputMinion  InputType = "minion"
	InputList    InputType = "list"
)

// InputTypes lists them.
var InputTypes = []string{"text", "number", "boolean", "minion", "list"}

// An Input is a value that a flow is called with, or that a rule is started with.
// Its fields are for reading only.
type Input struct {
	Name        string
	Type        InputType
	Description string
	Default     any // nil if it is required
	// Choices and Pattern hold for the value or, in a list, for each item.
	Choices []string
	Pattern string

	pattern *regexp.Regexp
}

// IsRequired reports whether the input has no default.
func (in *Input) IsRequired() bool { return in.Default == nil }

// HidesLimits reports whether the choices or the pattern could give a credential away.
func (in *Input) HidesLimits() bool {
	holdsCredential := func(choice string) bool { return mask.Text(choice) != choice }
	return mask.IsSensitive(in.Name) || slices.ContainsFunc(in.Choices, holdsCredential)
}

// Inputs are those of one rule or flow, in the order written.
type Inputs []*Input

func (ins Inputs) find(name string) *Input {
	for _, in := range ins {
		if in.Name == name {
			return in
		}
	}
	return nil
}

// Minion returns the minion that values are about, if just one of the inputs is a minion.
func (ins Inputs) Minion(values map[string]any) string {
	minions := slices.DeleteFunc(slices.Clone(ins), func(in *Input) bool { return in.Type != InputMinion })
	if len(minions) != 1 {
		return ""
	}
	minion, _ := values[minions[0].Name].(string)
	return minion
}

// names never returns nil, which would allow any name.
func (ins Inputs) names() []string {
	all := []string{}
	for _, in := range ins {
		all = append(all, in.Name)
	}
	return all
}

func readInputs(n yamlfile.Node) Inputs {
	var ins Inputs
	for key, spec := range n.Pairs() {
		if !identifier.MatchString(key.Text()) {
			key.Want("a name of letters, digits and _, so that inputs.<name> can name it")
		}
		ins = append(ins, readInput(key.Text(), spec))
	}
	return ins
}

func readInput(name string, n yamlfile.Node) *Input {
	f := n.Fields("type", "default", "choices", "pattern", "description")
	n.Require(f, "type")
	in := &Input{Name: name, Description: f["description"].Text(), Pattern: f["pattern"].Text()}
	if f["type"].Present() {
		in.Type = InputType(f["type"].OneOf(InputTypes...))
	}
	if !slices.Contains(InputTypes, string(in.Type)) {
		in.Type = "" // which takes anything, so that the one mistake brings no others
	}
	in.readChoices(f["choices"])
	if f["pattern"].Present() {
		_, err := regexp.Compile(in.Pattern)
		if err != nil {
			f["pattern"].Errorf("%v", err)
		}
		in.pattern, _ = regexp.Compile(`^(?:` + in.Pattern + `)$`)
	}
	if !f["default"].Present() {
		return in
	}
	if f["default"].IsScalar() && expression.IsTemplate(f["default"].Text()) {
		f["default"].Errorf("a default cannot be filled in")
	}
	in.Default = in.read(f["default"])
	return in
}

func (in *Input) readChoices(n yamlfile.Node) {
	if n.Present() && len(n.OneOrMany()) == 0 {
		n.Want("at least one choice")
	}
	one := Input{Name: in.Name, Type: in.Type}
	if in.Type == InputList {
		one.Type = InputText
	}
	for _, choice := range n.Items() {
		in.Choices = append(in.Choices, expression.AsText(one.read(choice)))
	}
}

// read returns a value that is written out in a file.
func (in *Input) read(n yamlfile.Node) any {
	var written any
	if hasScalar(n) {
		n.RefuseOctal()
		written = n.Text() // 1.10 is not 1.1
	} else {
		written = n.Value()
	}
	v, err := in.conform(written)
	if err != nil {
		n.Errorf("%v", err)
		return "" // not nil, which would make the input required too
	}
	return v
}

// conform checks a value, converting it where no meaning is lost.
func (in *Input) conform(v any) (any, error) {
	converted, err := in.convert(v)
	if err == nil {
		err = in.restrict(converted)
	}
	if err != nil {
		return nil, fmt.Errorf("input %s: %w", in.Name, err)
	}
	return converted, nil
}

func (in *Input) convert(v any) (any, error) {
	_, isList := v.([]any)
	_, isMapping := v.(map[string]any)
	switch {
	case in.Type == "" || in.Type == InputList && isList:
		return v, nil
	case in.Type == InputList || isList || isMapping || v == nil:
		return nil, fmt.Errorf("want %s, not %s", in.Type.describe(), expression.Describe(v))
	}
	text := expression.AsText(v)
	converted, fits := in.Type.parse(text)
	if !fits {
		return nil, fmt.Errorf("want %s, not %q", in.Type.describe(), text)
	}
	return converted, nil
}

func (t InputType) describe() string {
	return map[InputType]string{
		InputText:    "text",
		InputNumber:  "a number",
		InputBoolean: "true or false",
		InputMinion:  "a minion's id",
		InputList:    "a list",
	}[t]
}

var booleans = map[string]bool{"true": true, "yes": true, "on": true, "false": false, "no": false, "off": false}

func (t InputType) parse(text string) (v any, fits bool) {
	switch t {
	case InputNumber:
		return parseNumber(strings.TrimSpace(text))
	case InputBoolean:
		v, fits = booleans[strings.ToLower(strings.TrimSpace(text))]
		return v, fits
	case InputMinion: // Salt keeps a minion's key in a file of that name
		return text, text != "" && !strings.ContainsAny(text, "/\\\x00")
	}
	return text, true
}

func parseNumber(text string) (v any, fits bool) {
	if whole, err := strconv.Atoi(text); err == nil {
		return whole, true
	}
	number, err := strconv.ParseFloat(text, 64)
	return number, err == nil && !math.IsNaN(number) && !math.IsInf(number, 0)
}

func (in *Input) restrict(v any) error {
	if in.Choices == nil && in.pattern == nil {
		return nil
	}
	items, isList := v.([]any)
	if !isList {
		items = []any{v}
	}
	for _, item := range items {
		text := expression.AsText(item)
		isChoice := in.Choices == nil || slices.Contains(in.Choices, text)
		fitsPattern := in.pattern == nil || in.pattern.MatchString(text)
		switch {
		case isChoice && fitsPattern:
		case in.HidesLimits():
			return errors.New("the value does not fit its choices or its pattern, which are masked")
		case !isChoice:
			return fmt.Errorf("%q is not among the choices: %s", text, suggest.Instead(text, in.Choices))
		default:
			return fmt.Errorf("%q does not fit the pattern %s", text, in.Pattern)
		}
	}
	return nil
}

// take returns the input's value among those given, or its default.
func (in *Input) take(given map[string]any) (any, error) {
	v, isGiven := given[in.Name]
	switch {
	case isGiven:
		return in.conform(v)
	case in.IsRequired():
		return nil, fmt.Errorf("input %s is missing: give %s", in.Name, in.Type.describe())
	}
	return in.Default, nil
}

// bind returns a value for each input. The error has a line for each that is wrong.
func (ins Inputs) bind(given map[string]any) (map[string]any, error) {
	values := map[string]any{}
	var errs []error
	for _, in := range ins {
		v, err := in.take(given)
		values[in.Name] = v
		errs = append(errs, err)
	}
	return values, errors.Join(errs...)
}

// bindTyped is bind for what a person has typed.
func (ins Inputs) bindTyped(typed map[string]any) (map[string]any, error) {
	given := map[string]any{}
	for _, name := range names(typed) {
		in := ins.find(name)
		if in == nil {
			return nil, fmt.Errorf("there is no input %q: %s", name, suggest.Instead(name, ins.names()))
		}
		v, err := in.parseTyped(typed[name])
		if err != nil {
			return nil, fmt.Errorf("input %s: %w", name, err)
		}
		given[name] = v
	}
	return ins.bind(given)
}

func (in *Input) parseTyped(v any) (any, error) {
	text, isText := v.(string)
	switch {
	case isText && in.Type == InputList && in.IsRequired() && strings.TrimSpace(text) == "":
		return nil, errors.New("it is empty: for a list of no items, write []")
	case isText && in.Type == InputList:
		return parseList(strings.TrimSpace(text))
	case isText && in.Type == InputMinion:
		return parseMinion(text)
	}
	return v, nil
}

// parseList reads JSON, or items with commas or line breaks between them.
func parseList(text string) (any, error) {
	if strings.HasPrefix(text, "[") {
		list, err := value.Decode([]byte(text))
		if err != nil {
			return nil, fmt.Errorf(`write a list as a,b or as JSON, such as ["a", "b"]: %w`, err)
		}
		return list, nil
	}
	items := []any{}
	for item := range strings.FieldsFuncSeq(text, func(r rune) bool { return r == ',' || r == '\n' }) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items, nil
}

// parseMinion refuses what was surely meant as a target, and would match nobody.
func parseMinion(text string) (string, error) {
	if strings.ContainsAny(text, "*?,") {
		return "", fmt.Errorf("want one minion's id, not a target such as %q", text)
	}
	return strings.TrimSpace(text), nil
}
