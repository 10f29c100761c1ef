package release

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// surveyExamples plans the events of each frozen example, and runs its rule tests.
func surveyExamples(t *testing.T, s subject) facts {
	f := facts{}
	examples, err := os.ReadDir(s.examples)
	must(t, err)
	for _, example := range examples {
		n := s.project(t, "")
		inputs := readInputs(t, filepath.Join(s.examples, example.Name()))
		for path, text := range inputs {
			// A master on this machine would add its reactor files to the plans.
			n.Write(path, strings.ReplaceAll(text, "/etc/salt/master", "absent/master"))
		}
		commands := [][]string{{"test", "--json"}}
		if _, hasEvents := inputs["events.jsonl"]; hasEvents {
			commands = append(commands, []string{"plan", "--json", "events.jsonl"})
		}
		for _, command := range commands {
			out, code := run(t, n, command...)
			about := fmt.Sprintf("%s: %s ", example.Name(), command[0])
			f.add(about, "exits with %d", code)
			f.addValue(about, decodeLines(t, out))
		}
	}
	return f
}

// freezeExamples copies the inputs of each example that is a project.
func freezeExamples(t *testing.T, from, to string) {
	configs, err := filepath.Glob(filepath.Join(from, "*", "natron.yaml"))
	must(t, err)
	for _, config := range configs {
		example := filepath.Dir(config)
		for path, text := range readInputs(t, example) {
			frozen := filepath.Join(to, filepath.Base(example), path)
			must(t, os.MkdirAll(filepath.Dir(frozen), 0o755))
			must(t, os.WriteFile(frozen, []byte(text), 0o644))
		}
	}
}

// readInputs returns the config, rules, tests, inventory and events in a folder, by path.
func readInputs(t *testing.T, dir string) map[string]string {
	inputs := map[string]string{}
	files := os.DirFS(dir)
	must(t, fs.WalkDir(files, ".", func(path string, _ fs.DirEntry, err error) error {
		isInput := slices.Contains([]string{".yaml", ".yml", ".jsonl"}, filepath.Ext(path))
		if err != nil || !isInput {
			return err
		}
		text, err := fs.ReadFile(files, path)
		inputs[path] = string(text)
		return err
	}))
	return inputs
}
