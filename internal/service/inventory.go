package service

// This file finds out whether the service's user can write the reclass inventory.

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"os/user"
	"strconv"
	"syscall"
)

// mayChangeFolder is the mode of access(2) to read, write and enter.
const mayChangeFolder = 0o7

// tryInventory tries for the service's user, since root runs the check and can write anywhere.
func (p *Project) tryInventory(ctx context.Context) error {
	other := p.otherServiceUser()
	if other == nil {
		return p.checkInventoryWritable()
	}
	for _, folder := range p.inventory.Folders() {
		err := tryFolderAs(ctx, other, folder)
		if _, isRefused := errors.AsType[*exec.ExitError](err); isRefused {
			return fmt.Errorf("the service's user %s cannot write in %s: give that user the folder, or a group that may write in it",
				other.Username, folder)
		}
		if err != nil {
			return notTried(fmt.Sprintf("nothing can be run as %s: %v", other.Username, err))
		}
	}
	return nil
}

// checkInventoryWritable answers for this process.
func (p *Project) checkInventoryWritable() error {
	for _, folder := range p.inventory.Folders() {
		err := syscall.Access(folder, mayChangeFolder)
		if errors.Is(err, syscall.EROFS) {
			return fmt.Errorf("cannot write in %s: %w; under systemd, add it to the unit's ReadWritePaths", folder, err)
		}
		if err != nil {
			return fmt.Errorf("cannot write in %s: %w; give Natron's user the folder, or a group that may write in it", folder, err)
		}
	}
	return nil
}

// otherServiceUser returns whom the service runs as, if this is root and that is not.
// Before there is a data folder to tell by, it is the master's user, as in the packaged unit.
func (p *Project) otherServiceUser() *user.User {
	if os.Geteuid() != 0 {
		return nil
	}
	var found *user.User // it stays nil for a user who is not known here
	if uid, hasOwner := p.dataDir().User(); hasOwner {
		found, _ = user.LookupId(strconv.Itoa(uid))
	} else if p.master != nil {
		found, _ = user.Lookup(p.master.User)
	}
	if found == nil || found.Uid == "0" {
		return nil
	}
	return found
}

// tryFolderAs leaves the answer to the kernel, which also knows of ACLs and of the folders above.
func tryFolderAs(ctx context.Context, u *user.User, folder string) error {
	credential, err := credentialOf(u)
	if err != nil {
		return err
	}
	cmd := exec.CommandContext(ctx, "test", "-r", folder, "-a", "-w", folder, "-a", "-x", folder)
	cmd.SysProcAttr = &syscall.SysProcAttr{Credential: credential}
	return cmd.Run()
}

func credentialOf(u *user.User) (*syscall.Credential, error) {
	groups, err := u.GroupIds()
	if err != nil {
		return nil, err
	}
	var ids []uint32
	for _, text := range append([]string{u.Uid, u.Gid}, groups...) {
		id, err := strconv.ParseUint(text, 10, 32)
		if err != nil {
			return nil, err
		}
		ids = append(ids, uint32(id))
	}
	return &syscall.Credential{Uid: ids[0], Gid: ids[1], Groups: ids[2:]}, nil
}
