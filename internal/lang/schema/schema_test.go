package schema

import (
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	units "github.com/natron/natron/internal/duration"
	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/offline/ruletest"
	"github.com/natron/natron/internal/service/config"
	"github.com/natron/natron/internal/testrig/natrontest"
	"github.com/natron/natron/sinks"
	"github.com/natron/natron/sinks/exec"
	"github.com/natron/natron/sinks/http"
	"github.com/natron/natron/sinks/reclass"
	"github.com/natron/natron/sinks/salt"
	"github.com/natron/natron/sinks/slack"
)

func TestMain(m *testing.M) { natrontest.Main(m) }

func TestTheCopiesAreCurrent(t *testing.T) {
	n := natrontest.New(t, "")
	for _, name := range []string{"config", "rules", "tests"} {
		stored, err := os.ReadFile("../../../schemas/" + name + ".schema.json")
		if err != nil || string(stored) != n.MustRun("schema", name) {
			t.Errorf("run: go run ./cmd/natron schema %s > schemas/%[1]s.schema.json", name)
		}
	}
	if out, code := n.Run("schema", "rule"); code != 2 {
		t.Errorf("an unknown schema gave %d: %s", code, out)
	}
}

// places calls visit for s and all that lies within it. wrap makes a file that has a value at that place.
// A definition is not entered again from within itself.
func places(root, s Schema, wrap func(any) any, visit func(Schema, func(any) any)) {
	if s.Ref != "" {
		name := path.Base(s.Ref)
		s = root.Definitions[name]
		root.Definitions = maps.Clone(root.Definitions)
		delete(root.Definitions, name)
	}
	visit(s, wrap)
	for key, inner := range s.Properties {
		places(root, inner, func(v any) any { return wrap(map[string]any{key: v}) }, visit)
	}
	for _, choice := range s.AnyOf {
		places(root, choice, wrap, visit)
	}
	if s.Items != nil {
		places(root, *s.Items, func(v any) any { return wrap([]any{v}) }, visit)
	}
	if inner, isSchema := s.AdditionalProperties.(Schema); isSchema {
		places(root, inner, func(v any) any { return wrap(map[string]any{"name": v}) }, visit)
	}
}

// loadConfig also reads salt.reactor_options, which the config leaves to the loader of rules.
func loadConfig(file string) error {
	cfg, configErr := config.Load(file)
	_, optionsErr := ruleset.Load(nil, ruleset.Options{ScriptOptions: cfg.Salt.ReactorOptions})
	return errors.Join(configErr, optionsErr)
}

// Each loader is asked which keys, or words, it knows at every place that a schema
// describes, by giving it one that it does not. A key that either side lacks shows.
func TestSchemasKnowWhatLoadersDo(t *testing.T) {
	master, _ := salt.Open("") // with nothing to open, these cannot fail
	inventory, _ := reclass.Open(reclass.Config{})
	options := ruleset.Options{Sinks: slices.Concat(master.Sinks(), inventory.Sinks(), []sinks.Sink{slack.New(slack.Config{}), http.New(), exec.New("")})}
	set, err := ruleset.Load(nil, options)
	if err != nil {
		t.Fatal(err)
	}
	const stranger = "qqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqqq"
	known := regexp.MustCompile(`(?m)` + stranger + `.*? one of ([\w, ]+)`)
	file := filepath.Join(t.TempDir(), "file.yaml")
	for _, test := range []struct {
		schema Schema
		load   func() error
	}{
		{Config(), func() error { return loadConfig(file) }},
		{Rules(set.Kinds()), func() error { _, err := ruleset.Load([]string{file}, options); return err }},
		{Tests(), func() error { _, problems := ruletest.Read([]string{file}, set); return problems.Err() }},
	} {
		load := func(doc any) (text []byte, problems string) {
			text, _ = json.Marshal(doc)
			// An endpoint has an algorithm and an encoding only under this scheme.
			text = regexp.MustCompile(`"(algorithm|encoding)":`).ReplaceAll(text, []byte(`"scheme":"hmac","secret":"s",$0`))
			if err := os.WriteFile(file, text, 0o600); err != nil {
				t.Fatal(err)
			}
			return text, fmt.Sprint(test.load())
		}
		places(test.schema, test.schema, func(v any) any { return v }, func(s Schema, wrap func(any) any) {
			want, probe := slices.Sorted(slices.Values(s.Enum)), any(stranger)
			if s.Properties != nil {
				want, probe = slices.Sorted(maps.Keys(s.Properties)), map[string]any{stranger: 1}
				text, problems := load(wrap(map[string]any{"x-anchor": 1}))
				if refused := strings.Contains(problems, `"x-anchor"`); refused != (s.PatternProperties == nil) {
					t.Errorf("%s: the schema and the loader differ on x- keys: %s", text, problems)
				}
			}
			text, problems := load(wrap(probe))
			if m := known.FindStringSubmatch(problems); want != nil && (m == nil || m[1] != strings.Join(want, ", ")) {
				t.Errorf("%s: the schema has %v, and the loader says:\n%s", text, want, problems)
			}
		})
	}
}

func TestDurations(t *testing.T) {
	for _, text := range []string{"30s", "1h30m", "7d", "1.5d", "1d12h", "250ms", ".5s", "7", "s", "1 h", "-1s", "1w", "soon"} {
		_, err := units.Parse(text)
		if fits := regexp.MustCompile(duration.Pattern).MatchString(text); fits != (err == nil) {
			t.Errorf("%q: the schema says %v, and the parser %v", text, fits, err)
		}
	}
}
