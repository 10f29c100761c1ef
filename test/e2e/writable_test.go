package e2e

import (
	"bufio"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/natron/natron/internal/testrig/natrontest"
)

const (
	nodeMapping    = `class_mapping: {all: {expression: all, node_class: {value: [base]}}}`
	clusterMapping = `class_mapping: {all: {expression: all, cluster_param: {last: {value_template: "<<name>>"}}}}`
)

// rootsInventory returns a site of the service's user, with an inventory that is root's.
func rootsInventory(t *testing.T) (n *natrontest.Natron, inventory string) {
	needRoot(t)
	n = natrontest.New(t, "reclass: {inventory: inventory, class_mapping: mapping.yml}")
	n.Write("mapping.yml", nodeMapping)
	letServiceUserIn(t, n)
	must(t, os.Mkdir(filepath.Join(n.Dir, "data"), 0o700))
	chownAll(t, n.Dir, serviceUser)
	inventory = filepath.Join(n.Dir, "inventory")
	must(t, os.MkdirAll(filepath.Join(inventory, "nodes"), 0o755))
	must(t, os.MkdirAll(filepath.Join(inventory, "classes"), 0o755))
	return n, inventory
}

func TestCheckFindsAnInventoryThatCannotBeWritten(t *testing.T) {
	t.Parallel()
	n, inventory := rootsInventory(t)
	wantCheck := func(wantCode int, text string) {
		t.Helper()
		output, code := n.Run("check", "--connect")
		wantEqual(t, "root's exit code", code, wantCode)
		wantText(t, output, text)
		output, code = runAsServiceUser(t, n, "check", "--connect")
		wantEqual(t, "the user's exit code", code, wantCode)
		wantText(t, output, text)
	}
	n.MustRun("check") // which may be on another machine
	wantCheck(1, "inventory/nodes: ")

	chownAll(t, filepath.Join(inventory, "nodes"), serviceUser)
	wantCheck(0, "the reclass inventory: ok")

	n.Write("mapping.yml", clusterMapping)
	wantCheck(1, "inventory/classes: ")

	chownAll(t, inventory, serviceUser)
	wantCheck(0, "the reclass inventory: ok")

	shared := n.Write("shared/overrides.yml", "")
	must(t, os.Chmod(shared, 0o644))
	must(t, os.Chmod(filepath.Dir(shared), 0o755))
	must(t, os.Mkdir(filepath.Join(inventory, "classes", "cluster"), 0o755))
	must(t, os.Symlink(shared, filepath.Join(inventory, "classes", "cluster", "overrides.yml")))
	wantCheck(1, "shared: ")
}

func TestBeforeTheFirstStartTheInventoryIsForTheMastersUser(t *testing.T) {
	t.Parallel()
	n, _ := rootsInventory(t)
	must(t, os.Remove(filepath.Join(n.Dir, "data")))
	n.Write("master", "user: nobody\nroot_dir: "+n.Dir)
	n.Write("natron.yaml", read(t, n.Dir, "natron.yaml")+"\nsalt: {config: master}")
	output, _ := n.Run("check", "--connect") // no master is running
	wantText(t, output, "the service's user nobody cannot write in ")
}

func TestAServiceWarnsOfAnInventoryThatItCannotWrite(t *testing.T) {
	t.Parallel()
	n, _ := rootsInventory(t)
	serve := commandOfServiceUser(t, n, "serve")
	stderr, err := serve.StderrPipe()
	must(t, err)
	must(t, serve.Start())
	var log string
	for lines := bufio.NewScanner(stderr); !strings.Contains(log, "natron is running") && lines.Scan(); {
		log += lines.Text() + "\n"
	}
	must(t, serve.Process.Kill())
	_ = serve.Wait() // it reports the signal
	wantText(t, log, "classify and declassify will fail", "inventory/nodes: permission denied")
}
