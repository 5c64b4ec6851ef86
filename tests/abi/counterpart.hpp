#pragma once

// Pairs gpuvet's declarations with those of a library's own header, at compile time.

#include <cstddef>
#include <type_traits>

namespace gpuvet {

// The header's name for one of our types. One that is not listed stays as it is, and so matches no signature.
template <typename T>
struct Counterpart : std::type_identity<T> {};
template <typename T>
using Theirs = typename Counterpart<T>::type;
template <typename T>
struct Counterpart<T*> : std::type_identity<Theirs<T>*> {};
template <typename T>
struct Counterpart<const T> : std::type_identity<const Theirs<T>> {};
template <typename Answer, typename... Parameters>
struct Counterpart<Answer(Parameters...)> : std::type_identity<Theirs<Answer>(Theirs<Parameters>...)> {};

} // namespace gpuvet

// This one belongs in the namespace gpuvet itself.
#define SAME_TYPE(Ours, Other)                                                                               \
  template <>                                                                                                \
  struct Counterpart<Ours> : std::type_identity<Other> {};                                                   \
  static_assert(sizeof(Ours) == sizeof(Other) && alignof(Ours) == alignof(Other))

#define SAME_FIELD(Ours, field, their_field)                                                                 \
  static_assert(offsetof(Ours, field) == offsetof(Theirs<Ours>, their_field));                               \
  static_assert(std::is_same_v<Theirs<decltype(Ours::field)>, decltype(Theirs<Ours>::their_field)>)

#define SAME_VALUE(ours, theirs) static_assert(static_cast<long long>(ours) == static_cast<long long>(theirs))
// In a switch, the compiler names any value that is left out.
#define SAME_CASE(ours, theirs)                                                                              \
  case ours: SAME_VALUE(ours, theirs); break
