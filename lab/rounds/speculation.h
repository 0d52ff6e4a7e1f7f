#pragma once

namespace ktoll {

enum class SpeculationKind { store_bypass, indirect_branch };

// The kernel's answer for this thread, or -1.
int speculation_state(SpeculationKind kind);
// Throws HostCannot, with the reason, unless a process may choose the mitigation for itself.
void require_speculation_control(SpeculationKind kind);
// Turns the mitigation on for this thread and its children, and confirms it by reading it back.
void restrict_speculation(SpeculationKind kind);

}  // namespace ktoll
