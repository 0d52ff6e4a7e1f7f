#pragma once

#include <cmath>
#include <map>
#include <random>
#include <string>

#include "analysis/compare/compare.h"

namespace ktoll {

// Makes runs whose true times are known.
class RunSimulator {
 public:
  double noise = 0.01;  // of one round, as a fraction
  int rounds = 12;

  Run run(const std::map<std::string, double>& true_ns, State pti = State::on,
          const std::string& boot = "boot") {
    Run run{.label = std::string(name_of(pti))};
    run.host.boot_id = boot;
    run.host.kernel = "6.1";
    run.host.cpu.model_name = "Xeon";
    for (const char* name : {"ibrs", "ibpb", "retpoline"})
      run.host.mitigations[name] = {State::off};
    run.host.mitigations["pti"] = {pti};
    std::normal_distribution<double> error(0, noise);
    for (const auto& [name, ns] : true_ns) {
      run.catalogue.push_back({.name = name});
      for (int index = 0; index < rounds; ++index) {
        run.rounds.push_back({.name = name,
                              .index = index,
                              .iterations = 1000,
                              .real_ns = ns * std::exp(error(random_))});
      }
    }
    return run;
  }

  Side side(const std::string& label, int runs, const std::map<std::string, double>& true_ns,
            State pti = State::on) {
    Side side{.label = label};
    for (int count = 0; count < runs; ++count) side.runs.push_back(run(true_ns, pti));
    return side;
  }

 private:
  std::mt19937 random_{11};
};

}  // namespace ktoll
