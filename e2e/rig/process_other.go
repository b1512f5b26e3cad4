//go:build !linux

package rig

import "syscall"

// endWithParent has no counterpart outside Linux. Children share our process group, so Ctrl-C still reaches them.
func endWithParent() *syscall.SysProcAttr { return nil }
