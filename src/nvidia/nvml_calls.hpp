#pragma once

#include "nvidia/nvml.hpp"

#include <cstring>

// How the wrappers call the library. Only their own sources include this.
namespace gpuvet::nvml {

template <std::size_t Size>
std::string_view text_in(const char (&buffer)[Size]) {
  return {buffer, ::strnlen(buffer, Size)};
}

template <typename Signature, typename... Args>
Result<> Nvml::call(const Function<Signature>& function, Args... args) const {
  return check(function.name,
               function.address != nullptr ? function.address(args...) : Status::function_not_found);
}

template <typename T, typename Signature, typename... Args>
Result<T> Nvml::query(const Function<Signature>& function, Args... args) const {
  T answer{};
  TRY(call(function, args..., &answer));
  return answer;
}

} // namespace gpuvet::nvml
