package postgres

import "syscall"

// endWithParent has the kernel ask for a fast shutdown when we die, even by SIGKILL.
func endWithParent(attributes *syscall.SysProcAttr) {
	attributes.Pdeathsig = syscall.SIGINT
}
