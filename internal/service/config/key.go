package config

import (
	"fmt"

	"github.com/natron/natron/internal/lang/yamlfile"
)

// A Form is a way in which a value is written.
type Form int

// The forms.
const (
	FormText Form = iota
	FormAddress
	FormBool
	FormCount
	FormDuration
	FormSize
	// FormChoice is one of the Shape's Choices.
	FormChoice
	// FormMapping is a mapping with any keys and values.
	FormMapping
	// FormSection is a mapping with the Shape's Keys.
	FormSection
	// FormSecret is text, or a mapping with exactly one of the Shape's Keys.
	FormSecret
	// FormOneOrMany is the Shape's Item, or a list of them.
	FormOneOrMany
	// FormNamed is a mapping from names of the user's to the Shape's Item.
	FormNamed
	// FormReactorOptions is a list whose items have keys of a rule.
	FormReactorOptions
)

// A Shape says what may be written as a value.
type Shape struct {
	Form    Form
	Choices []string
	Keys    []Key
	Item    *Shape
	// Default is what leaving the value out means, as it would be written. It may be nil.
	Default any
}

// KeyNames returns the names of the shape's Keys, in order.
func (s Shape) KeyNames() []string { return namesOf(s.Keys) }

func sectionOf(keys []Key) Shape { return Shape{Form: FormSection, Keys: keys} }

// A Key is a key of a section, bound to the field that it fills.
type Key struct {
	Name     string
	Doc      string
	Shape    Shape
	Required bool

	// read fills the field. The node may be absent.
	read func(node)
	// current returns the field as text, for comparing. It is nil for a section.
	current func() string
	// isReloaded says that a running service takes up a change.
	isReloaded bool
}

// key returns a Key whose value p reads into field.
func key[T any](name string, field *T, p parser[T], doc string) Key {
	return Key{
		Name:    name,
		Doc:     doc,
		Shape:   p.shape,
		read:    func(n node) { *field = p.parse(n) },
		current: func() string { return fmt.Sprint(*field) },
	}
}

// section returns a Key whose value is a mapping with keys.
func section(name string, keys []Key, doc string) Key {
	return Key{
		Name:  name,
		Doc:   doc,
		Shape: sectionOf(keys),
		read:  func(n node) { n.readSection(keys) },
	}
}

// checkedBy has check look at a section's keys together, once they have been read.
func (k Key) checkedBy(check func(node, yamlfile.Fields)) Key {
	k.read = func(n node) { check(n, n.readSection(k.Shape.Keys)) }
	return k
}

func (k Key) required() Key {
	k.Required = true
	return k
}

func (k Key) reloaded() Key {
	k.isReloaded = true
	return k
}

func namesOf(keys []Key) []string {
	var names []string
	for _, k := range keys {
		names = append(names, k.Name)
	}
	return names
}
