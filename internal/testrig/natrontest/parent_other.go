//go:build !linux

package natrontest

import "os/exec"

func dieWithParent(*exec.Cmd) {}
