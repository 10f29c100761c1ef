// Package schema describes Natron's YAML files as JSON Schema, for editors.
//
// A schema says less than a loader does: it knows keys and types, and nothing of
// expressions. Tests keep the two in step.
package schema

import (
	"encoding/json"
	"io"
)

// A Schema is the part of JSON Schema, draft 7, that is used here. Editors know that draft best.
type Schema struct {
	Draft       string `json:"$schema,omitempty"`
	Title       string `json:"title,omitempty"`
	Description string `json:"description,omitempty"`
	Ref         string `json:"$ref,omitempty"`

	Type    []string `json:"type,omitempty"`
	Enum    []string `json:"enum,omitempty"`
	Pattern string   `json:"pattern,omitempty"`
	Minimum int      `json:"minimum,omitempty"`
	Default any      `json:"default,omitempty"`

	Items             *Schema    `json:"items,omitempty"`
	Required          []string   `json:"required,omitempty"`
	Properties        Properties `json:"properties,omitempty"`
	PatternProperties Properties `json:"patternProperties,omitempty"`
	// AdditionalProperties is false or a Schema.
	AdditionalProperties any `json:"additionalProperties,omitempty"`

	AnyOf       []Schema   `json:"anyOf,omitempty"`
	OneOf       []Schema   `json:"oneOf,omitempty"`
	Not         *Schema    `json:"not,omitempty"`
	Definitions Properties `json:"definitions,omitempty"`
}

// Properties are schemas by name.
type Properties map[string]Schema

// Write writes the schema as indented JSON.
func (s Schema) Write(w io.Writer) error {
	enc := json.NewEncoder(w)
	enc.SetEscapeHTML(false)
	enc.SetIndent("", "  ")
	return enc.Encode(s)
}

func (s Schema) file(title string) Schema {
	s.Draft = "http://json-schema.org/draft-07/schema#"
	s.Title = title
	return s
}

func (s Schema) doc(description string) Schema {
	s.Description = description
	return s
}

func (s Schema) or(fallback any) Schema {
	s.Default = fallback
	return s
}

func of(types ...string) Schema { return Schema{Type: types} }

var (
	// text is any scalar, since the loaders take one as it was written.
	text = of("string", "number", "boolean")
	// The loaders read yes and no as Salt does; editors, which follow YAML 1.2, take them for text.
	boolean  = anyOf(of("boolean"), Schema{Type: []string{"string"}, Pattern: `^([Yy]es|YES|[Nn]o|NO|[Oo]n|ON|[Oo]ff|OFF|[YyNn])$`})
	count    = Schema{Type: []string{"integer"}, Minimum: 1}
	duration = Schema{Type: []string{"string"}, Pattern: `^((\d+\.?\d*|\.\d+)(d|h|m|s|ms|us|µs|ns))+$`}
	mapping  = of("object", "null")
)

func anyOf(choices ...Schema) Schema { return Schema{AnyOf: choices} }

func oneOf(words ...string) Schema { return Schema{Enum: words} }

func listOf(item Schema) Schema { return Schema{Type: []string{"array", "null"}, Items: &item} }

func oneOrMany(item Schema) Schema { return anyOf(item, listOf(item)) }

// named is a mapping whose keys are the user's own.
func named(value Schema) Schema { return Schema{Type: mapping.Type, AdditionalProperties: value} }

// exactly is a mapping with no other keys. One that needs none may be left empty.
func exactly(properties Properties, required ...string) Schema {
	s := Schema{Type: mapping.Type, Properties: properties, Required: required, AdditionalProperties: false}
	if required != nil {
		s.Type = []string{"object"}
	}
	return s
}

// object is exactly, but for keys that start with x-, which are places for anchors.
func object(properties Properties, required ...string) Schema {
	s := exactly(properties, required...)
	s.PatternProperties = Properties{"^x-": {}}
	return s
}

// withOneOf has s hold exactly one of keys.
func (s Schema) withOneOf(keys ...string) Schema {
	s.Type = []string{"object"}
	for _, key := range keys {
		s.OneOf = append(s.OneOf, Schema{Required: []string{key}})
	}
	return s
}
