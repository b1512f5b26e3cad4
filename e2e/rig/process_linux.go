package rig

import "syscall"

// endWithParent has the kernel kill a child when the test binary dies, however it dies.
func endWithParent() *syscall.SysProcAttr { return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL} }
