package schema

import "github.com/natron/natron/internal/offline/ruletest"

// Tests describes a file of rule tests.
func Tests() Schema {
	s := section("file").file("Natron rule tests")
	s.Definitions = Properties{"part": section("part")}
	return s
}

func section(name ruletest.Section) Schema {
	keys := Properties{}
	var required []string
	for _, key := range ruletest.Keys[name] {
		keys[key.Name] = testValue(key).doc(key.Doc)
		if key.Required {
			required = append(required, key.Name)
		}
	}
	if name == "step" {
		return anyOf(text.doc("The step's id."), object(keys, required...))
	}
	return object(keys, required...)
}

// plainTypes has the types of ruletest.Key that are no section.
var plainTypes = Properties{
	"string":   text,
	"integer":  count,
	"duration": duration,
	"boolean":  boolean,
	"object":   of("object"),
	"any":      {},
}

func testValue(key ruletest.Key) Schema {
	s, plain := plainTypes[key.Type]
	switch {
	case key.OneOf != nil:
		s = oneOf(key.OneOf...)
	case key.Type == "part": // which has steps, which have parts
		s = Schema{Ref: "#/definitions/part"}
	case !plain:
		s = section(key.Type)
	}
	switch {
	case key.List && key.Map:
		return named(oneOrMany(s))
	case key.Map:
		return named(s)
	case key.List && plain:
		return oneOrMany(s)
	case key.List:
		return listOf(s)
	}
	return s
}
