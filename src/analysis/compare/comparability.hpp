// Whether runs can be compared at all. Each refusal is a reason, or empty.
#pragma once

#include "analysis/compare/comparison.hpp"

namespace accelbench {

/// A run agrees with itself, and a copy in a set would shrink its spread.
std::string repeated_file_refusal(const Runs& runs);

std::string kind_refusal(const Runs& runs);

/// Our results must have one workload, though several runs on a side may differ in their seeds.
std::string workload_refusal(const Runs& runs);

/// Says what logs leave unknown of their workloads, and where the recipes that they do record differ.
void warn_of_recipes(const Runs& runs, Comparison& comparison);

}  // namespace accelbench
