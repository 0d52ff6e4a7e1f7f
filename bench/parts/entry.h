#pragma once

#include <sys/syscall.h>
#include <unistd.h>

#include "bench/harness/loop.h"

namespace ktoll {

// The cheapest real system call: all entry and exit, no work. Raw, since old C libraries cache it.
class KernelEntry {
 public:
  void operator()() const { expect(::syscall(SYS_getpid), pid_, "getpid"); }

 private:
  long pid_ = ::getpid();
};

}  // namespace ktoll
