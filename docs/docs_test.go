// Package docs has no code, only tests that keep the manual true.
package docs

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/natron/natron/internal/lang/ruleset"
	"github.com/natron/natron/internal/offline/ruletest"
	"github.com/natron/natron/internal/service/config"
	"github.com/natron/natron/rules"
	"github.com/natron/natron/sinks"
	"github.com/natron/natron/sinks/exec"
	"github.com/natron/natron/sinks/http"
	"github.com/natron/natron/sinks/reclass"
	"github.com/natron/natron/sinks/salt"
	"github.com/natron/natron/sinks/slack"
)

// pages returns the text of every Markdown file below root, by path.
func pages(t *testing.T, root string) map[string]string {
	texts := map[string]string{}
	err := filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() && slices.Contains([]string{".git", "testdata", "dist"}, entry.Name()) {
			return fs.SkipDir
		}
		if err == nil && entry.Type().IsRegular() && filepath.Ext(path) == ".md" {
			var text []byte
			text, err = os.ReadFile(path)
			texts[path] = string(text)
		}
		return err
	})
	if err != nil || len(texts) == 0 {
		t.Fatalf("found %d pages: %v", len(texts), err)
	}
	return texts
}

var (
	yamlBlock = regexp.MustCompile("(?ms)^```yaml\n(.*?)^```")
	// A config has rules too, but as a list of paths on one line.
	topKey    = regexp.MustCompile(`(?m)^(rules|steps|tests):\n`)
	varUse    = regexp.MustCompile(`vars\.(\w+)`)
	secretUse = regexp.MustCompile(`secret\(["'](\w+)`)
)

func TestYAMLExamplesLoad(t *testing.T) {
	for path, text := range pages(t, "..") {
		var shown *rules.Set // the last rules on the page, which its tests are for
		for _, at := range yamlBlock.FindAllStringSubmatchIndex(text, -1) {
			block := text[at[2]:at[3]]
			t.Run(fmt.Sprintf("%s:%d", path[3:], strings.Count(text[:at[2]], "\n")), func(t *testing.T) {
				switch strings.TrimSpace(topKey.FindString(block)) {
				case "rules:":
					shown = loadRules(t, block)
				case "steps:":
					loadRules(t, "rules:\n- name: r\n  on: a\n  "+strings.ReplaceAll(block, "\n", "\n  "))
				case "tests:":
					runTests(t, block, shown)
				default:
					loadConfig(t, block)
				}
			})
		}
	}
}

func loadRules(t *testing.T, text string) *rules.Set {
	master, _ := salt.Open("")
	inventory, _ := reclass.Open(reclass.Config{})
	chat := slack.New(slack.Config{Token: "never-used", Channel: "#ops", Buttons: true})
	opts := rules.Options{
		Sinks: slices.Concat(master.Sinks(), inventory.Sinks(), []sinks.Sink{chat, http.New(), exec.New(".")}),
		Vars:  map[string]any{}, Secrets: map[string]string{},
	}
	for _, use := range varUse.FindAllStringSubmatch(text, -1) {
		opts.Vars[use[1]] = ""
	}
	for _, use := range secretUse.FindAllStringSubmatch(text, -1) {
		opts.Secrets[use[1]] = ""
	}
	set, err := rules.Parse("example", []byte(text), opts)
	if err != nil {
		t.Error(err)
	}
	for _, warning := range set.Warnings() {
		if !strings.Contains(warning, "this step will fail") { // nothing is configured here
			t.Error(warning)
		}
	}
	return set
}

func runTests(t *testing.T, text string, set *rules.Set) {
	tests, problems := ruletest.Read([]string{write(t, "example_test.yaml", text)}, ruleset.Of(set))
	if problems != nil {
		t.Fatal(problems)
	}
	for _, test := range tests {
		if result := test.Run(nil); len(result.Failures) > 0 {
			t.Errorf("%+v", result)
		}
	}
}

func write(t *testing.T, name, text string) string {
	dir := t.TempDir()
	path := filepath.Join(dir, name)
	if err := errors.Join(os.Mkdir(filepath.Join(dir, "rules"), 0o755), os.WriteFile(path, []byte(text), 0o644)); err != nil {
		t.Fatal(err)
	}
	return path
}

func loadConfig(t *testing.T, text string) {
	if cfg, err := config.Load(write(t, "natron.yaml", text)); err != nil || cfg.Warnings != nil {
		t.Error(err, cfg.Warnings)
	}
}

var (
	codeBlock = regexp.MustCompile("(?ms)^```.*?^```|`[^`\n]*`")
	link      = regexp.MustCompile(`\]\(([^)#:]*)(?:#([^)]*))?\)`)
	heading   = regexp.MustCompile(`(?m)^#+ (.*)$`)
	notInSlug = regexp.MustCompile(`[^\w -]`)
)

func TestLinksLeadSomewhere(t *testing.T) {
	checkLinks(t, "..")
}

// checkLinks reports each link of the pages below root that leads to no file or heading.
func checkLinks(t *testing.T, root string) {
	texts := pages(t, root)
	for path, text := range texts {
		for _, m := range link.FindAllStringSubmatch(codeBlock.ReplaceAllString(text, ""), -1) {
			target := path
			if m[1] != "" {
				target = filepath.Join(filepath.Dir(path), m[1])
			}
			isAnchor := func(h []string) bool {
				return strings.ReplaceAll(notInSlug.ReplaceAllString(strings.ToLower(h[1]), ""), " ", "-") == m[2]
			}
			if _, err := os.Stat(target); err != nil || m[2] != "" && !slices.ContainsFunc(heading.FindAllStringSubmatch(texts[target], -1), isAnchor) {
				t.Errorf("%s: %s leads nowhere", path, m[0][1:])
			}
		}
	}
}

var sourcePath = regexp.MustCompile("`((?:\\.ci|cmd|internal|test)/[\\w./-]+|[\\w-]+/[\\w/-]+\\.go)`")

// The package has no source, so pages name source files and do not link to them.
func TestSourcePathsExist(t *testing.T) {
	for path, text := range pages(t, ".") {
		for _, m := range sourcePath.FindAllStringSubmatch(text, -1) {
			if _, err := os.Stat(filepath.Join("..", m[1])); err != nil {
				t.Errorf("%s names %s: %v", path, m[0], err)
			}
		}
	}
}
