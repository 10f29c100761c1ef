package config

import (
	"github.com/natron/natron/internal/lang/yamlfile"
)

// A node is a value in the config file, or the absence of one.
type node struct {
	yamlfile.Node
	config *Config
	// key leads to the value, as in bus.tls.cert. It is empty at the top.
	key string
	// name is the key as it is written, if that is a name of the user's.
	name yamlfile.Node
}

func (n node) child(name string, value yamlfile.Node) node {
	if n.key != "" {
		name = n.key + "." + name
	}
	return node{Node: value, config: n.config, key: name}
}

// read fills c from the documents of its file, which together make one mapping.
func (c *Config) read(docs []yamlfile.Node) {
	keys := c.keys()
	top := yamlfile.Fields{}
	for _, doc := range docs {
		for name, value := range doc.Fields(namesOf(keys)...) {
			if earlier := top[name]; earlier.Present() {
				value.Errorf("key %q is repeated; it is first on line %d", name, earlier.Pos().Line)
			}
			top[name] = value
		}
	}
	node{config: c}.readFields(keys, top)
}

// readSection is readKeys, and reports each required key that is missing.
func (n node) readSection(keys []Key) yamlfile.Fields {
	fields := n.readKeys(keys)
	for _, k := range keys {
		if k.Required {
			n.Require(fields, k.Name)
		}
	}
	return fields
}

// readKeys reads a mapping that may have only keys, and returns those that it has.
func (n node) readKeys(keys []Key) yamlfile.Fields {
	fields := n.Fields(namesOf(keys)...)
	n.readFields(keys, fields)
	return fields
}

// readFields reads the keys that are absent too, which gives them their defaults.
func (n node) readFields(keys []Key, fields yamlfile.Fields) {
	for _, k := range keys {
		value := n.child(k.Name, fields[k.Name])
		if value.Present() {
			n.config.positions[value.key] = value.Pos()
		}
		k.read(value)
	}
}
