#include "input/active/stored.hpp"

#include "base/json.hpp"
#include "input/active/stored_fields.hpp"

#include <algorithm>

namespace gpuvet::active {
namespace {

constexpr std::string_view k_document_kind = "measurements";
constexpr int k_document_version = 1;

template <typename T>
concept Optional = requires(T value) { value.has_value(); };
template <typename T>
concept Mapping = requires { typename T::mapped_type; };
template <typename T>
concept List = std::same_as<T, std::vector<typename T::value_type>>;

template <typename T>
Json encode(const T& value) {
  if constexpr (std::is_arithmetic_v<T>) {
    return value;
  } else if constexpr (Is<T, std::string>) {
    return or_null(value);
  } else if constexpr (std::is_enum_v<T>) {
    return stored_names(value).at(static_cast<std::size_t>(value));
  } else if constexpr (Is<T, pci::Address>) {
    return value.str();
  } else if constexpr (Optional<T>) {
    return value ? encode(*value) : Json();
  } else if constexpr (List<T>) {
    Json list = Json::array();
    for (const auto& item : value) {
      list.push_back(encode(item));
    }
    return list;
  } else {
    Json object = Json::object();
    if constexpr (Mapping<T>) {
      for (const auto& [key, item] : value) {
        object[encode(key).template get<std::string>()] = encode(item);
      }
    } else {
      fields(value, [&](const char* name, const auto& item) { object[name] = encode(item); });
    }
    return object;
  }
}

template <typename T>
void decode(const Json& json, T& value) {
  if constexpr (Is<T, bool>) {
    value = json.get<bool>();
  } else if constexpr (std::is_arithmetic_v<T>) {
    value = amount_of<T>(json);
  } else if constexpr (Is<T, std::string>) {
    value = json.is_null() ? "" : json.get<std::string>();
  } else if constexpr (std::is_enum_v<T>) {
    value = enumerator_of<T>(stored_names(value), json);
  } else if constexpr (Is<T, pci::Address>) {
    const auto address = pci::parse_address(json.get<std::string>());
    if (!address) {
      reject_value(json.dump() + " is not a PCI address");
    }
    value = *address;
  } else if constexpr (Optional<T>) {
    if (!json.is_null()) {
      decode(json, value.emplace());
    }
  } else if constexpr (List<T>) {
    for (const Json& item : json.get_ref<const Json::array_t&>()) {
      decode(item, value.emplace_back());
    }
  } else if constexpr (Mapping<T>) {
    for (const auto& entry : json.get_ref<const Json::object_t&>()) {
      typename T::key_type key{};
      decode(Json(entry.first), key);
      read_field(json, entry.first, [&](const Json& item) { decode(item, value[key]); });
    }
  } else {
    fields(value, [&](const char* name, auto& item) {
      if (json.contains(name) || std::ranges::count(k_later_fields, std::string_view(name)) == 0) {
        read_field(json, name, [&](const Json& stored) { decode(stored, item); });
      }
    });
  }
}

} // namespace

Json to_document(const Results& results) {
  Json document{{"schema", fmt::format("gpuvet.{}/{}", k_document_kind, k_document_version)}};
  fields(results, [&](const char* name, const auto& item) { document[name] = encode(item); });
  return document;
}

std::string store(const Results& results) {
  return to_document(results).dump(-1, ' ', false, Json::error_handler_t::replace);
}

bool is_stored(std::string_view text) {
  // A report of `check` holds such a document too, beside gates that it does not cover.
  return contains(text, "\"gpuvet.measurements") && !contains(text, "\"gpuvet.report");
}

Result<Results> restore(std::string_view text) {
  const Json document = TRY(parse_document(text, k_document_kind, k_document_version));
  return read_fields([&] {
    Results results;
    decode(document, results);
    return results;
  });
}

} // namespace gpuvet::active
