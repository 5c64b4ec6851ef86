#include "base/result.hpp"

#include <cerrno>
#include <system_error>

namespace gpuvet {

Error Error::within(std::string_view context) const {
  return {kind, fmt::format("{}: {}", context, message), code};
}

std::string_view to_string(Error::Kind kind) {
  switch (kind) {
  case Error::Kind::absent: return "absent";
  case Error::Kind::denied: return "denied";
  case Error::Kind::timed_out: return "timed-out";
  case Error::Kind::failed: return "failed";
  case Error::Kind::not_collected: return "not-collected";
  case Error::Kind::invalid: return "invalid";
  }
  return "failed";
}

Failure errno_failure(std::string_view subject, int code) {
  auto kind = Error::Kind::failed;
  if (code == ENOENT || code == ENOTDIR) {
    kind = Error::Kind::absent;
  } else if (code == EACCES || code == EPERM) {
    kind = Error::Kind::denied;
  }
  return Failure(Error{kind, fmt::format("{}: {}", subject, std::generic_category().message(code)), code});
}

} // namespace gpuvet
