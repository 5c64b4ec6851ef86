#include "gates/check.hpp"

#include "gates/platform/rules.hpp"

namespace gpuvet {

Verdict check_node(const Node& node) {
  const Facts facts(node);
  Verdict verdict;
  verdict.add(Gate::platform, platform::judge(facts));
  return verdict;
}

} // namespace gpuvet
