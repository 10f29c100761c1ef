package reclass_test

import (
	"testing"
)

func TestOverridesKeepTheRest(t *testing.T) {
	const block = "parameters:\n  _param:\n    controller: new\n"
	for name, tc := range map[string]struct{ before, after string }{
		"empty":         {"", block},
		"comments only": {"# a\n\n# b", "# a\n\n# b\n" + block},
		"marker":        {"---\n", "---\n" + block},
		"empty map":     {"{}\n", block},
		"no parameters": {"classes:\n- a\n", "classes:\n- a\n" + block},
		"null":          {"parameters: # why\nclasses: []\n", "parameters: # why\n  _param:\n    controller: new\nclasses: []\n"},
		"empty _param":  {"parameters:\n  _param: {} # why\n", "parameters:\n  _param: # why\n    controller: new\n"},
		"added": {
			"# top\nparameters:\n    _param:\n        a:   010   # octal\n\n        b:\n        - yes\n\n    # next\n    c: 'd'\n",
			"# top\nparameters:\n    _param:\n        a:   010   # octal\n\n        b:\n        - yes\n        controller: new\n\n    # next\n    c: 'd'\n",
		},
		"replaced": {
			"parameters:\n  _param:\n    # above\n    controller: 'old' # beside\n    # below\n    z: 1",
			"parameters:\n  _param:\n    # above\n    controller: new # beside\n    # below\n    z: 1",
		},
		"replaced list": {"parameters:\n  _param:\n    controller:\n    # inside\n    - a\n", "parameters:\n  _param:\n    # inside\n    controller: new\n"},
		"BOM and CRLF":  {"\ufeffparameters:\r\n  _param:\r\n    a: 1", "\ufeffparameters:\r\n  _param:\r\n    a: 1\r\n    controller: new\r\n"},
		"flow":          {"# top\nparameters: {_param: {a: no}}\n", "# top\nparameters:\n  _param:\n    a: no\n    controller: new\n"},
		"anchor":        {"parameters:\n  _param:\n    controller: &c old # why\n    b: *c\n", "parameters:\n  _param:\n    controller: new # why\n    b: old\n"},
		"alias":         {"x: &x {a: 1}\nparameters:\n  _param: *x\n", "x: &x {a: 1}\nparameters:\n  _param:\n    a: 1\n    controller: new\n"},
		"text block":    {"parameters:\n  _param:\n    a: |\n      b\n      # text\n", "parameters:\n  _param:\n    a: |\n      b\n      # text\n    controller: new\n"},
	} {
		r := newRig(t, basicMapping)
		r.write(overridesFile, tc.before)
		if _, err := r.try("ctl", data{"host": "ctl", "ip": "new"}); err != nil {
			t.Errorf("%s: %v", name, err)
		}
		equal(t, name, r.read(overridesFile), tc.after)
	}
}

func TestBrokenOverridesAreLeftAlone(t *testing.T) {
	for text, want := range map[string]string{
		"<<<<<<< HEAD\na: 1\n":        "overrides.yml:2:1: not valid YAML",
		"parameters:\n  _param: [a]":  "overrides.yml:2:11: parameters._param must be a map",
		"parameters: {}\n---\nb: 1\n": "overrides.yml:2:1: a second YAML document",
	} {
		r := newRig(t, basicMapping)
		r.write(overridesFile, text)
		_, err := r.try("ctl", data{"host": "ctl", "ip": "new"})
		wantError(t, err, want)
		equal(t, "file", r.read(overridesFile), text)
	}
}
