#pragma once

#include "base/root.hpp"

#include <string_view>

namespace gpuvet {

// A driver's shared library. It is never unloaded: NVIDIA's libraries start threads that outlive dlclose.
class Library {
public:
  // `name` may be an absolute path. Otherwise, under a simulated root, only ROOT/usr/lib/NAME will do. The
  // error is `absent` when there is no such library.
  static Result<Library> load(const Root& root, std::string_view name);

  // Leaves `function` null when the library is too old to have it.
  template <typename Function>
  void find(const char* name, Function*& function) const {
    function = reinterpret_cast<Function*>(symbol(name));
  }

private:
  explicit Library(void* handle) : m_handle(handle) {}

  void* symbol(const char* name) const;

  void* m_handle;
};

} // namespace gpuvet
