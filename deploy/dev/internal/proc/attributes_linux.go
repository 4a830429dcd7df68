package proc

import "syscall"

// The death signal covers the moment before the reaper has heard of a child, and a reaper that was itself killed.
func childAttributes() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Setpgid: true, Pdeathsig: syscall.SIGKILL}
}
