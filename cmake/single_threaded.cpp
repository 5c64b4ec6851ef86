// Debian's libyaml-cpp.a reads this flag, which glibc has only from 2.32. Zero means "there may be threads",
// which is always safe.
extern "C" {
char __libc_single_threaded = 0;
}
