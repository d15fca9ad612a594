package database

import "golang.org/x/sys/unix"

// statInode returns the inode number of path, and its creation time, which is 0 where the file system keeps none.
func statInode(path string) (inode uint64, birthTime int64, err error) {
	var stat unix.Statx_t
	err = unix.Statx(unix.AT_FDCWD, path, 0, unix.STATX_INO|unix.STATX_BTIME, &stat)
	return stat.Ino, stat.Btime.Sec*1e9 + int64(stat.Btime.Nsec), err
}
