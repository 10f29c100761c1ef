package schema

import (
	"fmt"

	"github.com/natron/natron/internal/service/config"
)

// Config describes natron.yaml.
func Config() Schema { return configValue(config.Describe()).file("natron.yaml") }

func configValue(shape config.Shape) Schema { return configForm(shape).or(shape.Default) }

func configForm(shape config.Shape) Schema {
	switch shape.Form {
	case config.FormText:
		return text
	case config.FormAddress:
		return Schema{Type: []string{"string"}, Pattern: `:\d+$`}
	case config.FormBool:
		return boolean
	case config.FormCount:
		return count
	case config.FormDuration:
		return duration
	case config.FormSize:
		return of("string", "integer")
	case config.FormChoice:
		return oneOf(shape.Choices...)
	case config.FormMapping:
		return mapping
	case config.FormSection:
		return configSection(shape.Keys)
	case config.FormSecret:
		return anyOf(text, configSection(shape.Keys).withOneOf(shape.KeyNames()...))
	case config.FormOneOrMany:
		return oneOrMany(configValue(*shape.Item))
	case config.FormNamed:
		return named(configValue(*shape.Item))
	case config.FormReactorOptions:
		return listOf(object(withPacing(Properties{
			"rule":   text.doc("A glob on the names of reactor files' rules."),
			"follow": boolean.doc("Waits for each reaction's result, and fails the run if that is a failure."),
		}), "rule"))
	default:
		panic(fmt.Sprintf("the config's form %d has no schema", shape.Form))
	}
}

func configSection(keys []config.Key) Schema {
	properties := Properties{}
	var required []string
	for _, key := range keys {
		properties[key.Name] = configValue(key.Shape).doc(key.Doc)
		if key.Required {
			required = append(required, key.Name)
		}
	}
	return object(properties, required...)
}
