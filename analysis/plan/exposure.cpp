#include "analysis/plan/exposure.h"

#include <algorithm>
#include <array>

namespace ktoll {
namespace {

struct Risk {
  const char* mitigation;
  const char* text;
};

constexpr auto risks = std::to_array<Risk>({
    {"pti", "Meltdown: any process can read the kernel's memory, and so all memory"},
    {"verw", "MDS and its kin: a process can sample data that the kernel or others just handled"},
    {"retpoline", "Spectre v2: a process or a guest can steer the kernel into leaking memory"},
    {"ibrs", "Spectre v2 and Retbleed: a process or a guest can steer the kernel into leaks"},
    {"branch_hardening", "Spectre v2: a process can steer the kernel or another into leaks"},
    {"ibpb", "Spectre v2 between processes, and between guests, that take turns on a CPU"},
    {"stibp", "Spectre v2 between the two hardware threads of a core"},
    {"ssbd", "Speculative Store Bypass: sandboxed code can read its own process's memory"},
    {"return_thunk", "Retbleed and SRSO: a process can steer the kernel's returns into leaks"},
    {"entry_ibpb", "Retbleed and SRSO: a process can steer the kernel's returns into leaks"},
    {"bhi", "Branch History Injection: Spectre v2 against the kernel, through branch history"},
    {"its", "Indirect Target Selection: Spectre v2 against the kernel, despite enhanced IBRS"},
    {"rsb_fill", "SpectreRSB: one process can steer the returns of the next"},
    {"swapgs", "Spectre v1 on fault and interrupt entry: a process can read kernel memory"},
    {"verw_idle", "MMIO stale data: a guest with a device of its own can sample the host's data"},
    {"gds", "Downfall: a process can sample the vector registers of others on its core"},
    {"srbds", "SRBDS: a process can sample the random numbers drawn on any core"},
    {"vmscape", "VMSCAPE: a guest can read the memory of its virtual machine monitor"},
});

}  // namespace

std::vector<Exposure> exposures_of(const std::vector<PlannedBoot>& boots) {
  std::vector<Exposure> exposures;
  for (const Risk& risk : risks) {
    const bool exposed = std::any_of(boots.begin(), boots.end(), [&](const PlannedBoot& boot) {
      return std::count(boot.turns_off.begin(), boot.turns_off.end(), risk.mitigation) > 0;
    });
    if (exposed) exposures.push_back({risk.mitigation, risk.text});
  }
  return exposures;
}

}  // namespace ktoll
