package mask

import (
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var (
	pythonFunction = regexp.MustCompile(`(?ms)^def ([a-z]\w*)\((.*?)\)(?: ->[^:]*)?:`)
	virtualName    = regexp.MustCompile(`(?m)^__virtualname__ = "(\w+)"`)
	// notOfParameters are comments, and the defaults that may hold a comma.
	notOfParameters = regexp.MustCompile(`"[^"]*"|#.*|\([^()]*\)|\[[^\]]*\]`)
	// harmless parameters have sensitive names.
	harmless = regexp.MustCompile(`^(allow|get|delete|require|no|use|remove|generate|disallow|show|update|force)_|_(column|hashed|id|file|path|prevention|never_expires)$|^secrets?$`)
)

func TestSaltArgumentsAreThoseOfSalt(t *testing.T) {
	installs := filepath.SplitList(os.Getenv("NATRON_TEST_SALT"))
	if len(installs) == 0 {
		t.Skip("NATRON_TEST_SALT is not set")
	}
	found := map[string][]int{}
	for _, install := range installs {
		for _, kind := range []string{"modules", "runners", "wheel"} {
			files, _ := fs.Glob(os.DirFS(install), "lib/python*/site-packages/salt/"+kind+"/*.py")
			for _, file := range files {
				addSecretParameters(t, found, filepath.Join(install, file))
			}
		}
	}
	if found["shadow.set_password"] == nil {
		t.Fatalf("found no source of Salt in %v", installs)
	}
	for _, name := range slices.Sorted(maps.Keys(found)) {
		isLacking := func(position int) bool { return !slices.Contains(secretPositions[name], position) }
		if slices.ContainsFunc(found[name], isLacking) {
			positions := slices.Compact(slices.Sorted(slices.Values(found[name])))
			t.Errorf("salt_arguments.txt lacks: %s %s", name, strings.Trim(fmt.Sprint(positions), "[]"))
		}
	}
}

func addSecretParameters(t *testing.T, found map[string][]int, path string) {
	source, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	module := strings.TrimSuffix(filepath.Base(path), ".py")
	if match := virtualName.FindSubmatch(source); match != nil {
		module = string(match[1])
	}
	for _, function := range pythonFunction.FindAllSubmatch(source, -1) {
		name := module + "." + strings.TrimSuffix(string(function[1]), "_")
		positional, _, _ := strings.Cut(notOfParameters.ReplaceAllString(string(function[2]), ""), "*")
		for position, parameter := range strings.Split(positional, ",") {
			parameter, _, _ = strings.Cut(strings.TrimSpace(parameter), "=")
			if IsSensitive(parameter) && !harmless.MatchString(parameter) && name != "disk.blkid" {
				found[name] = append(found[name], position)
			}
		}
	}
}
