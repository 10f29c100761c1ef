package e2e

import (
	"context"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/natron/natron/internal/testrig/natrontest"
)

// serviceUser is a user other than root.
const serviceUser = 65534

func needRoot(t *testing.T) {
	if os.Geteuid() != 0 {
		t.Skip("only root can make files of two users")
	}
}

func chownAll(t *testing.T, dir string, user int) {
	t.Helper()
	must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if err != nil {
			return err
		}
		return os.Lchown(path, user, user)
	}))
}

// letServiceUserIn lets that user reach the folder and the program.
func letServiceUserIn(t *testing.T, n *natrontest.Natron) {
	t.Helper()
	must(t, os.Chmod(filepath.Dir(n.Dir), 0o755))
	program, err := os.ReadFile(natrontest.Binary(t))
	must(t, err)
	n.Program = n.Write("natron", string(program))
	must(t, os.Chmod(n.Program, 0o755))
}

func commandOfServiceUser(t *testing.T, n *natrontest.Natron, args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(t.Context(), natrontest.Patience)
	t.Cleanup(cancel)
	cmd := n.Command(ctx, args...)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: serviceUser, Gid: serviceUser}}
	return cmd
}

func runAsServiceUser(t *testing.T, n *natrontest.Natron, args ...string) (output string, code int) {
	cmd := commandOfServiceUser(t, n, args...)
	text, _ := cmd.CombinedOutput() // the code tells
	return string(text), cmd.ProcessState.ExitCode()
}

func TestRootLeavesNothingInAnotherUsersDataFolder(t *testing.T) {
	needRoot(t)
	t.Parallel()
	source := natrontest.New(t, "")
	source.Start()
	backup := filepath.Join(source.Dir, "backup")
	source.MustRun("backup", backup)

	n := natrontest.New(t, "")
	data := filepath.Join(n.Dir, "data")
	must(t, os.Mkdir(data, 0o700))
	chownAll(t, data, serviceUser)

	for _, command := range [][]string{{"restore", backup}, {"repair"}, {"serve"}, {"serve", "--dry-run"}} {
		output, code := n.Run(command...)
		wantEqual(t, "the exit code", code, 1)
		wantText(t, output, "could not open what root writes there", "sudo -u ", "chown -R root "+data)
		left, err := os.ReadDir(data)
		must(t, err)
		wantEqual(t, "files left behind", len(left), 0)
	}
}

func TestRootGoesOnWhereItHasServedBefore(t *testing.T) {
	needRoot(t)
	t.Parallel()
	n := natrontest.New(t, "")
	n.Start()
	n.Stop()
	must(t, os.Chown(filepath.Join(n.Dir, "data"), serviceUser, serviceUser))
	n.Start()
}

func TestAServiceNamesTheCureForRootsFiles(t *testing.T) {
	needRoot(t)
	t.Parallel()
	n := natrontest.New(t, "")
	n.Start()
	n.Stop()
	letServiceUserIn(t, n)

	data := filepath.Join(n.Dir, "data")
	for _, name := range []string{".", "lock", "admin.token", "bus/jetstream"} {
		chownAll(t, n.Dir, serviceUser)
		chownAll(t, filepath.Join(data, name), 0)

		output, code := runAsServiceUser(t, n, "serve")
		wantEqual(t, "the exit code", code, 1)
		wantText(t, output, filepath.Join("data", name)+" belongs to root", "sudo chown -R ", data)
	}
}
