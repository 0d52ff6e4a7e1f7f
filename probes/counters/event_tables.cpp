#include "probes/counters/event_tables.h"

#include <algorithm>

#include "probes/counters/encoding.h"
#include "records/text.h"

namespace ktoll {
namespace {

// A null name is an event that the CPU does not have.
struct Model {
  std::string_view pmus;
  const char* cycles;
  const char* instructions;
  const char* dtlb_misses;
  const char* dtlb_store_misses;
  const char* dtlb_walk_cycles;
  const char* itlb_misses;
  const char* tlb_flushes;
  const char* branch_misses;
};

constexpr Model intel(std::string_view pmus, const char* walk_cycles, const char* flushes) {
  return {.pmus = pmus,
          .cycles = "UNHALTED_CORE_CYCLES",
          .instructions = "INSTRUCTION_RETIRED",
          .dtlb_misses = "DTLB_LOAD_MISSES:WALK_COMPLETED",
          .dtlb_store_misses = "DTLB_STORE_MISSES:WALK_COMPLETED",
          .dtlb_walk_cycles = walk_cycles,
          .itlb_misses = "ITLB_MISSES:WALK_COMPLETED",
          .tlb_flushes = flushes,
          .branch_misses = "BR_MISP_RETIRED:ALL_BRANCHES"};
}

// Zen counts the walks of loads and stores together.
constexpr Model zen(std::string_view pmus, const char* itlb_misses) {
  return {.pmus = pmus,
          .cycles = "CYCLES_NOT_IN_HALT",
          .instructions = "RETIRED_INSTRUCTIONS",
          .dtlb_misses =
              "L1_DTLB_MISS:TLB_RELOAD_4K_L2_MISS:TLB_RELOAD_COALESCED_PAGE_MISS:"
              "TLB_RELOAD_2M_L2_MISS:TLB_RELOAD_1G_L2_MISS",
          .itlb_misses = itlb_misses,
          .tlb_flushes = "TLB_FLUSHES:ALL",
          .branch_misses = "RETIRED_BRANCH_INSTRUCTIONS_MISPREDICTED"};
}

constexpr Model models[] = {
    intel("hsw_ep bdw_ep hsw bdw", "DTLB_LOAD_MISSES:WALK_DURATION", "TLB_FLUSH:STLB_ANY"),
    // From Skylake on, WALK_DURATION still encodes, but adds up the busy walkers.
    intel("skx clx icx skl icl", "DTLB_LOAD_MISSES:WALK_ACTIVE", "TLB_FLUSH:STLB_ANY"),
    intel("spr", "DTLB_LOAD_MISSES:WALK_ACTIVE", nullptr),
    zen("amd64_fam17h_zen2", "L1_ITLB_MISS_L2_ITLB_MISS:IF4K:IF2M:IF1G"),
    zen("amd64_fam19h_zen3 amd64_fam19h_zen4",
        "L1_ITLB_MISS_L2_ITLB_MISS:IF4K:IF2M:IF1G:COALESCED4K"),
    {.pmus = "arm_n1",
     .cycles = "CPU_CYCLES",
     .instructions = "INST_RETIRED",
     .dtlb_misses = "DTLB_WALK",
     .itlb_misses = "ITLB_WALK",
     .branch_misses = "BR_MIS_PRED_RETIRED"},
};

constexpr Model generic{.pmus = "perf",
                        .cycles = "CYCLES",
                        .instructions = "INSTRUCTIONS",
                        .dtlb_misses = "DTLB-LOAD-MISSES",
                        .dtlb_store_misses = "DTLB-STORE-MISSES",
                        .itlb_misses = "ITLB-LOAD-MISSES",
                        .branch_misses = "BRANCH-MISSES"};

struct Key {
  const char* text;
  const char* Model::* event;
  const char* modifier = "";
};

constexpr Key keys[] = {
    {"cycles", &Model::cycles},
    {"cycles_kernel", &Model::cycles, ":k"},
    {"instructions", &Model::instructions},
    {"instructions_kernel", &Model::instructions, ":k"},
    {"dtlb_misses", &Model::dtlb_misses},
    {"branch_misses", &Model::branch_misses},
    {"dtlb_walk_cycles", &Model::dtlb_walk_cycles},
    {"itlb_misses", &Model::itlb_misses},
    {"dtlb_store_misses", &Model::dtlb_store_misses},
    {"tlb_flushes", &Model::tlb_flushes},
};

const Model* model_of(std::string_view pmu) {
  for (const Model& model : models) {
    const auto names = split_words(model.pmus);
    if (std::find(names.begin(), names.end(), pmu) != names.end()) return &model;
  }
  return nullptr;
}

EventTable table_of(const Model& model, std::string_view pmu) {
  EventTable table;
  for (const Key& key : keys) {
    const char* name = model.*key.event;
    if (name != nullptr) table.push_back({key.text, std::string(pmu) + "::" + name + key.modifier});
  }
  return table;
}

}  // namespace

std::vector<std::string> pmus_with_tables() {
  std::vector<std::string> pmus;
  for (const Model& model : models) {
    for (const auto pmu : split_words(model.pmus)) pmus.emplace_back(pmu);
  }
  return pmus;
}

EventTable event_table(std::string_view pmu) {
  const Model* model = model_of(pmu);
  return model != nullptr ? table_of(*model, pmu) : table_of(generic, generic.pmus);
}

EventTable host_event_table() {
  for (const std::string& pmu : detected_pmus()) {
    if (model_of(pmu) != nullptr) return event_table(pmu);
  }
  return event_table(generic.pmus);
}

}  // namespace ktoll
