struct dirent {
  __UINT64_TYPE__ d_ino;
  __INT64_TYPE__ d_off;
  unsigned short d_reclen;
  unsigned char d_type;
  char d_name[256];
};
