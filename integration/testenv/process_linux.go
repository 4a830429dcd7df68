package testenv

import "syscall"

// dieWithParent leaves nothing running after a test binary that panics or times out.
func dieWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGTERM} }
