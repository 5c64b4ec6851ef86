#pragma once

#include "base/descriptor.hpp"

#include <string>
#include <string_view>
#include <vector>

namespace gpuvet {

// The machine's file system: the real one, or a simulated tree. Paths are absolute, as on the machine.
class Root {
public:
  Root() = default;
  explicit Root(std::string prefix) : m_prefix(std::move(prefix)) {}

  // Honours GPUVET_ROOT, the only seam for simulation. A wrong value never falls back to the real machine.
  static Result<Root> from_environment();

  bool simulated() const { return !m_prefix.empty(); }
  std::string resolve(std::string_view path) const { return m_prefix + std::string(path); }

  Result<Descriptor> open(std::string_view path, int flags) const;
  Result<std::string> read(std::string_view path, std::size_t most) const;
  Result<std::string> read_link(std::string_view path) const;
  Result<std::vector<std::string>> list(std::string_view path) const;

private:
  std::string m_prefix;
};

// `name` is looked up from the open `folder`. Messages call it `path`.
Result<Descriptor> open_at(int folder, const char* name, std::string_view path, int flags);
Result<std::string> read_link_at(int folder, const char* name, std::string_view path);

} // namespace gpuvet
