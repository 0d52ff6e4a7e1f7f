// The instructions that the mitigations are made of, run in user space. They cost the same whether
// or not the kernel uses them, so they price a mitigation that is off. x86-64 only.
#include "bench/harness/case.h"

// Each function runs its primitive once, at the price of a direct call and its return.
extern "C" {
void ktoll_indirect_call();
void ktoll_retpoline();
void ktoll_rsb_fill();
}

asm(R"(
  .pushsection .text
  .p2align 6
.Lprimitive_target:
  ret

  .p2align 6
ktoll_indirect_call:
  lea .Lprimitive_target(%rip), %rax
  jmp *%rax

  # The kernel's __x86_indirect_thunk_rax.
  .p2align 6
ktoll_retpoline:
  lea .Lprimitive_target(%rip), %rax
  call 2f
1:
  pause
  lfence
  jmp 1b
2:
  mov %rax, (%rsp)
  ret

  # The kernel's FILL_RETURN_BUFFER: 32 calls that never return.
  .p2align 6
ktoll_rsb_fill:
  mov $16, %eax
1:
  .rept 2
    call 2f
    int3
2:
  .endr
  add $16, %rsp
  dec %eax
  jnz 1b
  lfence
  ret
  .popsection
)");

namespace ktoll {
namespace {

void lfence() { asm volatile("lfence"); }

// Only the form with a memory operand, naming a writable segment, is sure to clear the buffers.
void verw(Loop& loop) {
  std::uint16_t selector = 0;
  asm volatile("mov %%ss, %0" : "=r"(selector));
  loop.repeat([&] { asm volatile("verw %0" : : "m"(selector) : "cc"); });
}

template <void (*primitive)()>
void repeated(Loop& loop) {
  loop.repeat([] { primitive(); });
}

struct Primitive {
  const char* name;
  const char* operation;
  Feels feels;
  bool quick;
  void (*run)(Loop& loop);
};

const Registration primitive_cases{[](std::vector<Case>& cases) {
  const Primitive primitives[] = {
      {"lfence", "one lfence", {}, true, repeated<lfence>},
      {"verw", "one verw, with a memory operand that holds %ss", {}, true, verw},
      {"indirect_call",
       "one indirect call to an empty function",
       {"stibp", "ibrs"},
       true,
       repeated<ktoll_indirect_call>},
      {"retpoline",
       "one indirect call to an empty function, through a retpoline",
       {},
       true,
       repeated<ktoll_retpoline>},
      {"rsb_fill",
       "one refill of the return stack with 32 calls",
       {},
       false,
       repeated<ktoll_rsb_fill>},
  };
  for (const Primitive& primitive : primitives) {
    cases.push_back({
        .name = std::string("primitive/") + primitive.name,
        .operation = primitive.operation,
        .events = no_events,
        .feels = primitive.feels,
        .quick = primitive.quick,
        .in_tsc_cycles = true,
        .run = primitive.run,
    });
  }
}};

}  // namespace
}  // namespace ktoll
