// ktoll-exit, which process/exec starts. It has no C library, so that it runs wherever the suite
// does and the benchmark times no dynamic loader.
#if defined(__x86_64__)
asm(R"(
  .text
  .globl _start
_start:
  xor %edi, %edi
  mov $231, %eax  # exit_group
  syscall
)");
#elif defined(__aarch64__)
asm(R"(
  .text
  .globl _start
_start:
  mov x0, #0
  mov x8, #94  // exit_group
  svc #0
)");
#else
#error "ktoll runs on x86-64 and arm64"
#endif
