package natrontest

import (
	"os/exec"
	"syscall"
)

// dieWithParent keeps a test binary that times out from leaving services behind.
func dieWithParent(cmd *exec.Cmd) { cmd.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
