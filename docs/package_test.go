package docs

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"testing"

	"gopkg.in/yaml.v3"
)

// stagedManual is where packaging/build has stage-manual put its files.
const stagedManual = "dist/stage/manual"

// installManual lays out the manual and the symbolic links of nfpm.yaml below a new root, and returns that.
func installManual(t *testing.T) string {
	var spec struct {
		Contents []struct{ Src, Dst, Type string }
	}
	if err := yaml.Unmarshal(readFile(t, "../packaging/nfpm.yaml"), &spec); err != nil {
		t.Fatal(err)
	}
	root := t.TempDir()
	for _, entry := range spec.Contents {
		installed := filepath.Join(root, entry.Dst)
		switch {
		case entry.Type == "tree" && entry.Src == stagedManual:
			if output, err := exec.Command("../packaging/stage-manual", installed).CombinedOutput(); err != nil {
				t.Fatalf("stage-manual: %v\n%s", err, output)
			}
		case entry.Type == "symlink":
			if err := os.Symlink(entry.Src, installed); err != nil {
				t.Fatal(err)
			}
		}
	}
	return root
}

func readFile(t *testing.T, path string) []byte {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

var installedPath = regexp.MustCompile(`/usr/share/doc/[\w./-]*\w`)

// A link fails here if it leads to source code, or to a file that git does not track yet.
func TestPackagedManualIsWhole(t *testing.T) {
	root := installManual(t)
	checkLinks(t, root)

	for _, path := range []string{"../packaging/natron.service", "../packaging/natron.yaml", "getting-started.md", "../examples/README.md"} {
		for _, named := range installedPath.FindAllString(string(readFile(t, path)), -1) {
			if _, err := os.Stat(filepath.Join(root, named)); err != nil {
				t.Errorf("%s names %s, which the package lacks", path, named)
			}
		}
	}
}
