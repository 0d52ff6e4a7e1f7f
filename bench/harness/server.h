#pragma once

#include <optional>
#include <utility>

#include "bench/harness/verification.h"
#include "records/bench_protocol.h"

namespace ktoll {

// Answers the requests of records/bench_protocol.h.
class BenchServer {
 public:
  explicit BenchServer(Surroundings surroundings) : surroundings_(std::move(surroundings)) {}

  // A skip or a failure is part of the reply.
  BenchReply answer(const Case& benchmark, const BenchRequest& request);
  // Until standard input ends.
  void serve();

 private:
  BenchReply perform(const Case& benchmark, const BenchRequest& request);
  BenchReply answer_line(const std::string& line);

  Surroundings surroundings_;
  // Kept from one verification to the next, and closed before any time is taken.
  std::optional<SyscallCounter> syscalls_;
};

}  // namespace ktoll
