// See burst.h. In assembler, because a compiler would merge the functions or take minutes on them.
//
// A function is 64 bytes, and a call site 16 on average. Each of a function's three branches tests
// one bit of a constant, chosen by a hash of its place: half of them are always taken and half
// never, in no pattern that an emptied predictor could guess. Within each 4 KiB the functions are
// called out of order, so that the next one is not simply the next in memory.

#define MOST_FUNCTIONS 8192

#if defined(__x86_64__)

.macro burst_start
  xor %eax, %eax
  mov $0x55555555, %esi
  test %rdi, %rdi
  jnz .Lsites
.Ldone:
  ret
.endm

.macro burst_branch bit, salt
  test $(0x100 << \bit), %esi
  jnz 1f
  add $\salt, %edx
1:
  xor %edx, %ecx
  rol $5, %r8d
.endm

.macro burst_return
  inc %eax
  ret
.endm

.macro burst_site offset, indirect
  .if \indirect
    lea .Lfunctions+\offset(%rip), %rcx
    call *%rcx
  .else
    call .Lfunctions+\offset
  .endif
  add %eax, %edx
  dec %edi
  jz .Ldone
.endm

#elif defined(__aarch64__)

.macro burst_start
  mov x9, x0
  mov x10, x30
  mov x0, #0
  mov w1, #0x55555555
  cbnz x9, .Lsites
.Ldone:
  ret x10
.endm

.macro burst_branch bit, salt
  tbnz w1, \bit, 1f
  add w2, w2, \salt
1:
  eor w3, w3, w2
  ror w4, w4, #27
.endm

.macro burst_return
  add x0, x0, #1
  ret
.endm

.macro burst_site offset, indirect
  .if \indirect
    adr x11, .Lfunctions+\offset
    blr x11
  .else
    bl .Lfunctions+\offset
    add w2, w2, w0
  .endif
  sub x9, x9, #1
  cbz x9, .Ldone
.endm

#endif

.text
.p2align 12
.Lfunctions:
.set .Lhash, 1
.rept MOST_FUNCTIONS
  .rept 3
    .set .Lhash, (.Lhash * 1103515245 + 12345) & 0x7fffffff
    burst_branch ((.Lhash>>24)&15), ((.Lhash>>16)&127)
  .endr
  burst_return
  .p2align 6
.endr

.globl ktoll_burst
.type ktoll_burst, %function
ktoll_burst:
  burst_start
.p2align 6
.Lsites:
.set .Lsite, 0
.rept MOST_FUNCTIONS
  burst_site (((.Lsite&~63)|((.Lsite*37)&63))*64), ((.Lsite&3)==3)
  .set .Lsite, .Lsite + 1
.endr
.size ktoll_burst, . - ktoll_burst

.section .note.GNU-stack, "", %progbits
