//go:build !linux

package postgres

import "syscall"

// endWithParent has no counterpart outside Linux: there, the next Start ends a server whose parent was killed.
func endWithParent(*syscall.SysProcAttr) {}
