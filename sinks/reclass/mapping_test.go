package reclass_test

import (
	"os"
	"strings"
	"testing"
)

func TestMappingFormsAgree(t *testing.T) {
	indent := func(by string) string { return by + strings.ReplaceAll(basicMapping, "\n", "\n"+by) }
	for name, text := range map[string]string{
		"class file":   "classes: [a]\nparameters:\n  reclass:\n    storage:\n" + indent("      "),
		"pillar":       "---\nreclass:\n  storage:\n" + indent("    "),
		"BOM and CRLF": "\ufeff# note\r\n" + strings.ReplaceAll(basicMapping, "\n", "\r\n"),
		"anchors": `base: &base {expression: never__equals__true, node_class: {value: role.worker}}
ip: &ip {value_template: <<ip>>}
class_mapping: {worker: {<<: *base, expression: [all], node_param: {address: *ip}}}`,
		"reference": "parameters: {_param: {a: '${_param:b}', b: cmp}}\n" + strings.Replace(basicMapping, "__cmp", "__${_param:a}", 1),
	} {
		r := newRig(t, text)
		result := r.classify("cmp1", data{"host": "cmp1", "ip": "x"})
		equal(t, name, []any{result["classes"], result["node_params"]}, []any{[]any{"role.worker"}, data{"address": "x"}})
		equal(t, name+" warnings", len(r.inv.Warnings()), 0)
	}
}

func TestFilesMergeAsInReclass(t *testing.T) {
	r := newRig(t, basicMapping)
	r.write("site.yml", `class_mapping:
  worker:
    node_class: {value: [role.extra, role.worker]}
    node_param: {debug: {value: no}}
  ~controller:
    cluster_param: {site: {value: ams}}
`)
	r.must(r.open("mapping.yml", "site.yml"))
	result := r.classify("cmp1", data{"host": "cmp1", "ip": true})
	equal(t, "classes", result["classes"], []any{"role.worker", "role.extra"})
	equal(t, "node_params", result["node_params"], data{"address": "True", "debug": false})
	equal(t, "cluster_params", result["cluster_params"], data{"site": "ams"})
}

func TestProblemsNameTheirPlace(t *testing.T) {
	for text, want := range map[string][]string{
		"":                                {":1:1: no class_mapping"},
		"a:\u00a0b\nclass_mapping: {}":    {"no-break space"},
		"class_mapping: [a]":              {":1:16: class_mapping must be a map"},
		"class_mapping:\n\ta: {}":         {":2:1: not valid YAML", "not tabs"},
		"{% if a %}\nclass_mapping: {}":   {"Jinja is not rendered"},
		"class_mapping: {}\n---\na: 1":    {":2:1: a second YAML document"},
		"class_mapping: &a {b: *a}":       {"past the limit"},
		"class_mapping:\n  expression: a": {":2:3: expression is directly under class_mapping"},
		`class_mapping:
  a:
    expression: [<<x>>__like__y, nonsense]
    node_class: [b]
    node_param:
      c: text
      d: {value_template: "${_param:<<x>>}"}
`: {`:3:18: unknown operator "like"`, `:3:34: expression "nonsense"`, ":4:17: node_class must be a map", ":6:10: c must be a map", ":7:27: <<x>> is inside a reclass reference"},
	} {
		r := &rig{TB: t, dir: t.TempDir()}
		r.write("mapping.yml", text)
		err := r.open("mapping.yml", "absent.yml")
		for _, part := range append(want, r.path("mapping.yml")+":", "absent.yml:1:1: cannot read") {
			wantError(t, err, part)
		}
	}
}

func TestWarnings(t *testing.T) {
	r := newRig(t, `class_mapping:
  a: {}
  a:
    expresion: all
    node_class: {value: [role.absent]}
  b:
    expression: <<host>>__equals__${_param:unknown}
    cluster_param: {p: {value: <<ip>>}}
`)
	equal(t, "cluster_params", r.classify("n", data{"host": "${_param:unknown}"})["cluster_params"], data{})
	r.write(overridesFile, "parameters: [a]")
	want := []string{
		`mapping.yml:3:3: warning: "a" is repeated`,
		`mapping.yml:4:5: warning: "expresion" in a is ignored`,
		"mapping.yml:5:26: warning: class role.absent has no file",
		"mapping.yml:7:17: warning: the entry never applies",
		"mapping.yml:8:32: warning: <<key>> is not filled in",
		overridesFile + ":1:13: warning: parameters must be a map",
	}
	got := r.inv.Warnings()
	if len(got) != len(want) {
		t.Fatalf("warnings: %q", got)
	}
	for i := range want {
		if !strings.HasPrefix(got[i], r.path(want[i])) {
			t.Errorf("got %s, want %s", got[i], want[i])
		}
	}
}

func TestEditedMappingIsPickedUp(t *testing.T) {
	r := newRig(t, basicMapping)
	classes := func() any { return r.classify("cmp", data{"host": "cmp", "ip": "x"})["classes"] }
	r.write("mapping.yml", strings.Replace(basicMapping, "role.worker", "role.edited", 1))
	equal(t, "after an edit", classes(), []any{"role.edited"})
	r.write("mapping.yml", "class_mapping: [")
	equal(t, "after a bad edit", classes(), []any{"role.edited"})
	classes()
	equal(t, "errors logged", strings.Count(r.log.String(), "keeping the last good one"), 1)
	r.must(os.Remove(r.path("mapping.yml")))
	equal(t, "with the file gone", classes(), []any{"role.edited"})
	r.write("mapping.yml", basicMapping)
	equal(t, "after the mend", classes(), []any{"role.worker"})
}
