package release

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
)

// surveyKeys reads the keys of each kind of file from its JSON Schema. The tests
// of package schema hold the loaders to the same keys.
func surveyKeys(t *testing.T, s subject) facts {
	f := facts{}
	n := s.project(t, "")
	for _, kind := range []string{"config", "rules", "tests"} {
		var root schema
		must(t, json.Unmarshal([]byte(n.MustRun("schema", kind)), &root))
		walk := schemaWalk{facts: f, definitions: root.Definitions}
		walk.add(kind+" ", root)
	}
	return f
}

type schema struct {
	Ref                  string `json:"$ref"`
	Type, Enum, Required []string
	Default              json.RawMessage
	Items                *schema
	Properties           map[string]schema
	AdditionalProperties *schema
	AnyOf, OneOf         []schema
	Definitions          map[string]schema

	forbidden bool
}

// UnmarshalJSON also reads false, the schema that nothing fits.
func (s *schema) UnmarshalJSON(text []byte) error {
	if string(text) == "false" {
		s.forbidden = true
		return nil
	}
	type fields schema
	return json.Unmarshal(text, (*fields)(s))
}

// types returns the types that s itself allows. Its choices speak for themselves.
func (s schema) types() []string {
	takesAnything := s.Type == nil && s.Enum == nil && s.AnyOf == nil && s.OneOf == nil && s.Required == nil && s.Ref == ""
	if takesAnything {
		return []string{"array", "boolean", "integer", "null", "number", "object", "string"}
	}
	return s.Type
}

type schemaWalk struct {
	facts       facts
	definitions map[string]schema
	inside      []string // the definitions that led here
}

func (w schemaWalk) add(path string, s schema) {
	if s.forbidden {
		return
	}
	for _, name := range s.types() {
		w.facts.add(path, "takes %s", name)
	}
	for _, word := range s.Enum {
		w.facts.add(path, "takes %q", word)
	}
	if s.Default != nil {
		w.facts.add(path, "defaults to %s", strings.Join(strings.Fields(string(s.Default)), " "))
	}
	for key, property := range s.Properties {
		w.add(path+"."+key, property)
		if !slices.Contains(s.Required, key) {
			w.facts.add(path+"."+key, "is optional")
		}
	}
	if s.AdditionalProperties != nil {
		w.add(path+".*", *s.AdditionalProperties)
	}
	if s.Items != nil {
		w.add(path+"[]", *s.Items)
	}
	for _, choice := range slices.Concat(s.AnyOf, s.OneOf) {
		w.add(path, choice)
	}
	name, refers := strings.CutPrefix(s.Ref, "#/definitions/")
	if refers && !slices.Contains(w.inside, name) {
		w.inside = append(slices.Clone(w.inside), name)
		w.add(path, w.definitions[name])
	}
}
