package reclass_test

import (
	"fmt"
	"math/rand/v2"
	"os/exec"
	"strings"
	"testing"
)

var awkward = []string{
	"no", "No", "ON", "y", "~", "null", "", "=", "<<", "010", "0o10", "0x1F", "0b1", "1_000", "1:30", "1:30.5", "1e3", "1.0e+3", "16.04",
	".5", ".inf", "-.INF", ".NaN", "2001-02-03", "2001-02-03 04:05:06", "192.0.2.1", "-", "+", "?", ": ", " #", "*a", "&a", "!a", "|", ">", "%",
	"@", "`", "'", `"`, `\`, "[", "}", ",", " ", "\t", "\n", "\r", "\x00", "\x1b", "\x7f", "\u0085", "\u00a0", "\u2028", "\ufeff", "\uffff", "é", "😀", "---", "a", "_",
}

func TestTextReadsBackInPyYAML(t *testing.T) {
	rng := rand.New(rand.NewPCG(1, 2))
	values := data{}
	var params strings.Builder
	for i := range 400 {
		text := awkward[i%len(awkward)]
		for range min(i/len(awkward), 1+rng.IntN(3)) {
			text += awkward[rng.IntN(len(awkward))]
		}
		values[fmt.Sprint("p", i)] = text
		fmt.Fprintf(&params, "p%d: {value_template: <<p%[1]d>>}, ", i)
	}
	r := newRig(t, fmt.Sprintf("class_mapping: {e: {node_class: {value: a}, node_param: &p {%s}, cluster_param: *p}}", &params))
	r.classify("010.no", values)
	files := pyYAML(t, r.read(nodeFile("010.no")), r.read(overridesFile))
	for _, file := range files {
		equal(t, "parameters", dig(file, "parameters", "_param"), values)
	}
	equal(t, "system", dig(files[0], "parameters", "linux", "system"), data{"name": "010", "domain": "no", "cluster": "default", "environment": "prd"})
	r.must(r.open("mapping.yml"))
	equal(t, "changed again", r.classify("010.no", values)["changed"], false)
}

func TestFixedValuesMeanWhatTheyDoInPyYAML(t *testing.T) {
	values := []string{
		"no", "Off", "y", "0", "010", "09", "-0x1F", "0b11", "1_000", "1:30", "-1:05:09", "1:30.5", "1e3", "1.0e+3", "1.", ".5", "-.5", "0o7", "3.0",
		"'010'", "!!str 1", "''", "a, b", "[yes, '1', 1:30, ~, 'a, b']", "{a: {b: [1.5]}, c: {}}", "18446744073709551615",
	}
	notJSON := []string{"2001-02-03", "[2001-02-03 04:05:06]", "!!binary aGk=", "{80: http, no: '~'}"}
	var mapping strings.Builder
	mapping.WriteString("class_mapping:\n e:\n  cluster_param:\n")
	for i, v := range append(values, notJSON...) {
		fmt.Fprintf(&mapping, "   p%d:\n    value: %s\n", i, v)
	}
	r := newRig(t, mapping.String())
	result := r.classify("n", nil)
	files := pyYAML(t, mapping.String(), r.read(overridesFile))
	for i, v := range append(values, notJSON...) {
		name := fmt.Sprint("p", i)
		want := dig(files[0], "class_mapping", "e", "cluster_param", name, "value")
		equal(t, v+" on file", dig(files[1], "parameters", "_param", name), want)
		if i < len(values) {
			equal(t, v+" in the result", dig(result, "overrides", name), want)
		}
	}
}

// The inventory has no ${…}: Debian's reclass 1.7.0 fails on any under Python 3.11.
func TestReclassLoadsTheResult(t *testing.T) {
	if _, err := exec.LookPath("reclass"); err != nil {
		skip(t, "needs reclass: apt-get install reclass")
	}
	r := newRig(t, basicMapping)
	r.write("classes/role/worker.yml", "classes: [cluster.overrides]\n")
	r.classify("ctl.example.test", data{"host": "ctl", "ip": "192.0.2.1"})
	r.classify("cmp1.example.test", data{"host": "cmp1", "ip": `010: $a {b} \`})
	info := runJSON(t, exec.Command("reclass", "-b", r.dir, "-o", "json", "--nodeinfo", "cmp1.example.test"))
	equal(t, "parameters", dig(info, "parameters", "_param"), data{"controller": "192.0.2.1", "address": `010: $a {b} \`})
	equal(t, "name", dig(info, "parameters", "linux", "system", "name"), "cmp1")
}
