#include "probes/profile/syscall_table.h"

#include <fmt/core.h>
#include <sys/syscall.h>

#include <map>

namespace ktoll {
namespace {

#define KTOLL_CALL(name, ...) {SYS_##name, #name, __VA_ARGS__}
#define READ_WRITE(name) KTOLL_CALL(name, count_key::syscalls_read_write, true, 1)
#define COPY(name) KTOLL_CALL(name, count_key::syscalls_read_write, true, 2)
#define SEND_RECEIVE(name) KTOLL_CALL(name, count_key::syscalls_network, true)
#define NETWORK(name) KTOLL_CALL(name, count_key::syscalls_network)
#define POLLING(name) KTOLL_CALL(name, count_key::syscalls_polling)
#define FUTEX(name) KTOLL_CALL(name, count_key::syscalls_futex)
#define MAPPING(name) KTOLL_CALL(name, count_key::syscalls_mapping)
#define OTHER(name) KTOLL_CALL(name, count_key::syscalls_other)

// clang-format off
constexpr SyscallInfo table[] = {
    READ_WRITE(read), READ_WRITE(write), READ_WRITE(readv), READ_WRITE(writev), READ_WRITE(pread64),
    READ_WRITE(pwrite64), READ_WRITE(preadv), READ_WRITE(pwritev), READ_WRITE(preadv2),
    READ_WRITE(pwritev2), COPY(sendfile), COPY(copy_file_range),
    SEND_RECEIVE(sendto), SEND_RECEIVE(recvfrom), SEND_RECEIVE(sendmsg), SEND_RECEIVE(recvmsg),
    SEND_RECEIVE(sendmmsg), SEND_RECEIVE(recvmmsg),
    NETWORK(socket), NETWORK(socketpair), NETWORK(connect), NETWORK(accept), NETWORK(accept4),
    NETWORK(bind), NETWORK(listen), NETWORK(shutdown), NETWORK(getsockname), NETWORK(getpeername),
    NETWORK(setsockopt), NETWORK(getsockopt),
    POLLING(epoll_pwait), POLLING(epoll_pwait2), POLLING(epoll_ctl), POLLING(ppoll),
    POLLING(pselect6),
    FUTEX(futex), FUTEX(futex_waitv),
    MAPPING(mmap), MAPPING(munmap), MAPPING(mremap), MAPPING(mprotect), MAPPING(madvise),
    MAPPING(brk), MAPPING(msync), MAPPING(shmat), MAPPING(shmdt),
    OTHER(openat), OTHER(close), OTHER(fstat), OTHER(newfstatat), OTHER(statx), OTHER(lseek),
    OTHER(fcntl), OTHER(ioctl), OTHER(getdents64), OTHER(readlinkat), OTHER(faccessat),
    OTHER(unlinkat), OTHER(ftruncate), OTHER(fallocate), OTHER(fadvise64), OTHER(flock),
    OTHER(fsync), OTHER(fdatasync), OTHER(sync_file_range), OTHER(splice), OTHER(io_submit),
    OTHER(io_getevents), OTHER(io_uring_enter), OTHER(pipe2), OTHER(dup3), OTHER(eventfd2),
    OTHER(timerfd_settime), OTHER(setitimer), OTHER(clone), OTHER(clone3), OTHER(execve),
    OTHER(wait4), OTHER(waitid), OTHER(exit), OTHER(exit_group), OTHER(kill), OTHER(tgkill),
    OTHER(rt_sigaction), OTHER(rt_sigprocmask), OTHER(rt_sigreturn), OTHER(set_robust_list),
    OTHER(rseq), OTHER(prctl), OTHER(prlimit64), OTHER(getpid), OTHER(getppid), OTHER(gettid),
    OTHER(getuid), OTHER(geteuid), OTHER(getrusage), OTHER(times), OTHER(getrandom), OTHER(getcpu),
    OTHER(sched_yield), OTHER(sched_getaffinity), OTHER(nanosleep), OTHER(clock_nanosleep),
    OTHER(clock_gettime), OTHER(gettimeofday), OTHER(semop), OTHER(semtimedop),
#ifdef __x86_64__
    POLLING(epoll_wait), POLLING(poll), POLLING(select), OTHER(open), OTHER(stat), OTHER(lstat),
    OTHER(access), OTHER(unlink), OTHER(dup2), OTHER(fork), OTHER(vfork), OTHER(time),
#endif
};
// clang-format on

const std::map<long, SyscallInfo>& by_number() {
  static const auto calls = [] {
    std::map<long, SyscallInfo> all;
    for (const SyscallInfo& call : table) all[call.number] = call;
    return all;
  }();
  return calls;
}

}  // namespace

SyscallInfo syscall_info(long number) {
  const auto found = by_number().find(number);
  return found == by_number().end() ? SyscallInfo{.number = number} : found->second;
}

std::string syscall_name(long number) {
  const std::string_view name = syscall_info(number).name;
  return name.empty() ? fmt::format("syscall_{}", number) : std::string(name);
}

std::string syscall_filter(std::string_view kind) {
  std::string filter;
  for (const SyscallInfo& call : table) {
    if (call.kind == kind)
      filter += fmt::format("{}id == {}", filter.empty() ? "" : " || ", call.number);
  }
  return filter;
}

}  // namespace ktoll
