package e2e

import (
	"context"
	"io/fs"
	"os"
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

	// The service's user must reach the folder and the program.
	must(t, os.Chmod(filepath.Dir(n.Dir), 0o755))
	program, err := os.ReadFile(natrontest.Binary(t))
	must(t, err)
	n.Program = n.Write("natron", string(program))
	must(t, os.Chmod(n.Program, 0o755))

	data := filepath.Join(n.Dir, "data")
	for _, name := range []string{".", "lock", "admin.token", "bus/jetstream"} {
		chownAll(t, n.Dir, serviceUser)
		chownAll(t, filepath.Join(data, name), 0)

		ctx, cancel := context.WithTimeout(t.Context(), natrontest.Patience)
		serve := n.Command(ctx, "serve")
		serve.SysProcAttr = &syscall.SysProcAttr{Credential: &syscall.Credential{Uid: serviceUser, Gid: serviceUser}}
		output, _ := serve.CombinedOutput()
		cancel()
		wantEqual(t, "the exit code", serve.ProcessState.ExitCode(), 1)
		wantText(t, string(output), filepath.Join("data", name)+" belongs to root", "sudo chown -R ", data)
	}
}
