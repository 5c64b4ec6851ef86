#include "measure/llm/descendants.hpp"

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/units.hpp"

#include <map>

namespace gpuvet::probe {
namespace {

// "PID (NAME) STATE PARENT ...", where the name may hold anything.
std::vector<std::string_view> fields_after_name(std::string_view stat) {
  return split_words(stat.substr(stat.rfind(')') + 1));
}

} // namespace

std::string process_file(int pid, std::string_view name) {
  return read_file(fmt::format("/proc/{}/{}", pid, name), 4 * k_mib).value_or("");
}

std::vector<Descendant> descendants_of(int ancestor) {
  std::multimap<int, Descendant> by_parent;
  for (const std::string& entry : list_folder("/proc").value_or(std::vector<std::string>{})) {
    const auto pid = static_cast<int>(parse_decimal(entry).value_or(0));
    const auto stat = pid == 0 ? "" : process_file(pid, "stat");
    if (const auto fields = fields_after_name(stat); fields.size() > 1) {
      const auto name = stat.find('(') + 1;
      by_parent.emplace(static_cast<int>(parse_decimal(fields[1]).value_or(0)),
                        Descendant{pid, stat.substr(name, stat.rfind(')') - name)});
    }
  }
  std::vector<Descendant> found{{ancestor}};
  for (std::size_t next = 0; next < found.size(); ++next) {
    while (auto child = by_parent.extract(found[next].pid)) {
      found.push_back(std::move(child.mapped()));
    }
  }
  found.erase(found.begin());
  return found;
}

bool has_exited(int pid) {
  const auto stat = process_file(pid, "stat");
  const auto fields = fields_after_name(stat);
  return !fields.empty() && fields.front() == "Z";
}

} // namespace gpuvet::probe
