package postgres

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/user"
	"strconv"
	"syscall"
)

// account is who the server runs as. PostgreSQL refuses to be root, so root borrows an unprivileged account.
type account struct {
	borrowed *syscall.Credential // nil when the server runs as we do
}

// adopt chooses the account for a folder and, if it is a borrowed one, makes it the owner.
func adopt(root *os.Root) (account, error) {
	if os.Geteuid() != 0 {
		return account{}, nil
	}
	info, err := root.Stat(".")
	if err != nil {
		return account{}, err
	}
	if owner, ok := info.Sys().(*syscall.Stat_t); ok && owner.Uid != 0 {
		return account{&syscall.Credential{Uid: owner.Uid, Gid: owner.Gid}}, nil
	}
	a, err := unprivilegedAccount()
	if err != nil {
		return account{}, err
	}
	// A copy made by root is root's throughout. The top changes hands last, since its owner marks the work as done.
	err = fs.WalkDir(root.FS(), ".", func(name string, _ fs.DirEntry, err error) error {
		if err != nil || name == "." {
			return err
		}
		return a.give(root, name)
	})
	if err != nil {
		return account{}, err
	}
	return a, a.give(root, ".")
}

func unprivilegedAccount() (account, error) {
	for _, name := range []string{"postgres", "nobody"} {
		u, err := user.Lookup(name)
		if err != nil {
			continue
		}
		// macOS numbers nobody -2.
		uid, uidErr := strconv.Atoi(u.Uid)
		gid, gidErr := strconv.Atoi(u.Gid)
		if err := errors.Join(uidErr, gidErr); err != nil {
			return account{}, fmt.Errorf("user %s: %w", name, err)
		}
		return account{&syscall.Credential{Uid: uint32(uid), Gid: uint32(gid)}}, nil
	}
	return account{}, errors.New(`PostgreSQL will not run as root and there is no user "postgres" or "nobody": run as another user`)
}

func (a account) give(root *os.Root, name string) error {
	if a.borrowed == nil {
		return nil
	}
	return root.Lchown(name, int(a.borrowed.Uid), int(a.borrowed.Gid))
}
