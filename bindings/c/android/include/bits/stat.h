// What the kernel fills in: `stat` on 64 bits, and `stat64` on 32.
struct stat {
#if defined(__aarch64__)
  unsigned long st_dev, st_ino;
  unsigned st_mode, st_nlink, st_uid, st_gid;
  unsigned long st_rdev, __padding1;
  long st_size;
  int st_blksize, __padding2;
  long st_blocks;
  struct timespec st_atim, st_mtim, st_ctim;
  unsigned __padding3[2];
#elif defined(__x86_64__)
  unsigned long st_dev, st_ino, st_nlink;
  unsigned st_mode, st_uid, st_gid, __padding1;
  unsigned long st_rdev;
  long st_size, st_blksize, st_blocks;
  struct timespec st_atim, st_mtim, st_ctim;
  long __padding2[3];
#else
  unsigned long long st_dev;
  unsigned __padding1[2], st_mode, st_nlink, st_uid, st_gid;
  unsigned long long st_rdev;
  unsigned __padding2;
  long long st_size;
  unsigned long st_blksize;
  unsigned long long st_blocks;
  struct timespec st_atim, st_mtim, st_ctim;
  unsigned long long st_ino;
#endif
};
