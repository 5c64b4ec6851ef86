#pragma once

#include "node/node.hpp"
#include "report/terminal.hpp"

namespace gpuvet {

std::string check_text(const Node& node, const Verdict& verdict, Style style);
std::string check_json(const Node& node, const Verdict& verdict);

// Notes take one line each, and long evidence is shortened, unless the style is verbose.
void put_findings(Page& page, const Findings& findings);

} // namespace gpuvet
