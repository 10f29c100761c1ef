package release

import (
	"flag"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/natrontest"
)

var record = flag.String("record", "", "write the facts of this `commit` to testdata")

func TestMain(m *testing.M) { natrontest.Main(m) }

const repository = "../.."

// A subject is a version of Natron to survey.
type subject struct {
	source   string // the module's folder
	program  string
	examples string // the frozen examples of a release
}

// project returns an empty project whose commands run the subject.
func (s subject) project(t *testing.T, config string) *natrontest.Natron {
	n := natrontest.New(t, config)
	n.Program = s.program
	return n
}

// surveys has the survey that fills each file of a release.
var surveys = map[string]func(*testing.T, subject) facts{
	"commands.txt": surveyCommands,
	"keys.txt":     surveyKeys,
	"service.txt":  surveyService,
	"examples.txt": surveyExamples,
	"types.txt":    surveyTypes,
}

func TestWhatWasReleasedHolds(t *testing.T) {
	for _, release := range releases(t) {
		today := subject{
			source:   repository,
			program:  natrontest.Binary(t),
			examples: filepath.Join("testdata", release, "examples"),
		}
		for file, survey := range surveys {
			t.Run(release+"/"+file, func(t *testing.T) {
				released := readFacts(t, filepath.Join("testdata", release, file))
				for _, loss := range survey(t, today).losses(released) {
					t.Error(loss)
				}
			})
		}
	}
}

var releaseRow = regexp.MustCompile("(?m)^\\| `([0-9a-f]{7,40})` \\|")

// releases returns the commits that the guarantees name.
func releases(t *testing.T) []string {
	page, err := os.ReadFile(filepath.Join(repository, "docs", "guarantees.md"))
	must(t, err)
	var commits []string
	for _, row := range releaseRow.FindAllStringSubmatch(string(page), -1) {
		commits = append(commits, row[1])
	}
	if commits == nil {
		t.Fatal("docs/guarantees.md names no release")
	}
	return commits
}

func TestRecord(t *testing.T) {
	if *record == "" {
		t.Skip("give -record COMMIT to record a release")
	}
	if !slices.Contains(releases(t), *record) {
		t.Fatalf("add %s to the table of releases in docs/guarantees.md first", *record)
	}
	folder := filepath.Join("testdata", *record)
	released := subject{
		source:   t.TempDir(),
		program:  filepath.Join(t.TempDir(), "natron"),
		examples: filepath.Join(folder, "examples"),
	}
	archive := filepath.Join(t.TempDir(), "source.tar")
	execute(t, repository, "git", "archive", "--output", archive, *record)
	execute(t, released.source, "tar", "-xf", archive)
	execute(t, released.source, "go", "build", "-o", released.program, "./cmd/natron")

	must(t, os.RemoveAll(folder))
	freezeExamples(t, filepath.Join(released.source, "examples"), released.examples)
	for file, survey := range surveys {
		survey(t, released).write(t, filepath.Join(folder, file))
	}
}

// surveyTypes looks inside the public types that .ci/check-api cannot.
func surveyTypes(t *testing.T, s subject) facts {
	program, err := filepath.Abs(filepath.Join("testdata", "types", "main.go"))
	must(t, err)
	return parseFacts(execute(t, s.source, "go", "run", program))
}

// execute runs a tool that must succeed, and returns its standard output.
func execute(t *testing.T, dir, tool string, args ...string) string {
	t.Helper()
	var stderr strings.Builder
	cmd := exec.CommandContext(t.Context(), tool, args...)
	cmd.Dir = dir
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s %q: %v\n%s", tool, args, err, &stderr)
	}
	return string(out)
}

// run runs a command of natron, and returns its standard output and its exit code.
func run(t *testing.T, n *natrontest.Natron, args ...string) (stdout string, code int) {
	t.Helper()
	var stderr strings.Builder
	cmd := n.Command(t.Context(), args...)
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if cmd.ProcessState == nil {
		t.Fatalf("natron %q: %v", args, err)
	}
	if err != nil {
		t.Logf("natron %q: %v\n%s", args, err, &stderr)
	}
	return string(out), cmd.ProcessState.ExitCode()
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
