package database

import "golang.org/x/sys/unix"

// statInode returns the inode number of path and its creation time.
func statInode(path string) (inode uint64, birthTime int64, err error) {
	var stat unix.Stat_t
	err = unix.Stat(path, &stat)
	return stat.Ino, stat.Btim.Nano(), err
}
