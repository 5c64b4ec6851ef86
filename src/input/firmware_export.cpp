#include "input/firmware_export.hpp"

#include "base/clean_text.hpp"
#include "base/files.hpp"
#include "base/json.hpp"
#include "base/limits.hpp"
#include "input/bundled.hpp"
#include "model/privacy/credentials.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

constexpr std::string_view k_export_advice = "save /redfish/v1/Systems/ID/Bios from the BMC";

// What is staged for the next boot, in the words of Dell and HPE, Lenovo, and AMI and Supermicro.
constexpr std::string_view k_staged_resources[] = {"settings", "pending", "sd"};

// Dell's and HPE's.
constexpr const char* k_serial_attributes[] = {"SystemServiceTag", "SerialNumber"};

constexpr std::size_t k_longest_attribute = 200;

// `curl -i` and the vendors' tools print other lines first.
std::string_view from_first_bracket(std::string_view text) {
  for (const auto line : split_lines(text)) {
    if (line.starts_with('{') || trim(line) == "[" || line.starts_with("[{")) {
      return text.substr(static_cast<std::size_t>(line.data() - text.data()));
    }
  }
  return text;
}

// Tools wrap the resource in lists and objects of their own.
const Json* find_bios_resource(const Json& value) {
  if (!value.is_structured()) {
    return nullptr;
  }
  if (value.contains("Attributes") && value.at("Attributes").is_object()) {
    return &value;
  }
  for (const Json& part : value) {
    if (const Json* found = find_bios_resource(part)) {
      return found;
    }
  }
  return nullptr;
}

bool is_staged_resource(const Json& resource) {
  const auto id = resource.find("@odata.id");
  const auto path = id != resource.end() && id->is_string() ? to_lower(id->get<std::string>()) : "";
  const auto name = base_name(std::string_view(path).substr(0, path.find_last_not_of('/') + 1));
  return std::ranges::count(k_staged_resources, name) != 0;
}

// What `jq .Attributes` leaves.
bool is_bare_attributes(const Json& document) {
  return document.is_object() && !document.contains("@odata.id") &&
         std::ranges::all_of(document, [](const Json& value) { return value.is_primitive(); });
}

Result<std::string> harmless_attributes(std::string_view text) {
  const Json document = TRY(parse_json(from_first_bracket(text)).within("not Redfish's JSON"));
  const Json* resource = find_bios_resource(document);
  if (resource == nullptr && !is_bare_attributes(document)) {
    return invalid("it holds {}; {}",
                   document.contains("error") ? "the BMC's error message" : "no BIOS attributes",
                   k_export_advice);
  }
  if (is_staged_resource(resource != nullptr ? *resource : document)) {
    return invalid("these are the settings for the next boot, and not those in force; {}", k_export_advice);
  }
  Json kept = Json::object();
  for (const auto& [name, value] : (resource != nullptr ? resource->at("Attributes") : document).items()) {
    const auto words = value.is_string() ? value.get<std::string>() : value.dump();
    if (value.is_primitive() && !value.is_null() && !may_be_secret_setting(name) &&
        std::max(name.size(), words.size()) <= k_longest_attribute) {
      kept[printable(name)] = printable(shown_setting(name, words));
    }
  }
  if (kept.empty()) {
    return invalid("it holds no BIOS attributes; {}", k_export_advice);
  }
  return to_text({{"Attributes", kept}});
}

} // namespace

Result<std::string> read_firmware_export(const std::string& path) {
  return harmless_attributes(TRY(read_document_file(path, limits::k_saved_plan_size)))
      .within(input_name(path));
}

Result<> add_firmware_export(const std::string& text, Node& node) {
  Node exported;
  read_redfish_settings(text, exported);
  for (const char* name : k_serial_attributes) {
    const auto serial = exported.firmware_settings.find(name);
    if (serial != exported.firmware_settings.end() && !trim(serial->second).empty() &&
        !node.host.serial.empty() && !node.redacted &&
        to_lower(trim(serial->second)) != to_lower(node.host.serial)) {
      return invalid("--attach: the export is another machine's: its {} is not this one's serial number",
                     name);
    }
  }
  exported.firmware_settings.merge(node.firmware_settings);
  node.firmware_settings = std::move(exported.firmware_settings);
  return {};
}

} // namespace gpuvet
