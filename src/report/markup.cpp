#include "report/markup.hpp"

#include "base/text.hpp"

#include <fmt/format.h>

namespace gpuvet {
namespace {

std::string serialise(const pugi::xml_document& document, unsigned flags) {
  struct Collector : pugi::xml_writer {
    std::string text;
    void write(const void* data, std::size_t size) override {
      text.append(static_cast<const char*>(data), size);
    }
  } collector;
  document.save(collector, "  ", flags | pugi::format_no_declaration, pugi::encoding_utf8);
  return std::move(collector.text);
}

} // namespace

Element Element::add(const char* tag, std::string_view text) const {
  return Element(pugi::xml_node(m_node).append_child(tag)).append_text(text);
}

Element Element::add(const char* tag, std::string_view classes, std::string_view text) const {
  return add(tag, text).with_class(classes);
}

Element Element::set(const char* name, std::string_view value) const {
  pugi::xml_node(m_node).append_attribute(name).set_value(printable(value).c_str());
  return *this;
}

Element Element::set(const char* name, double value) const {
  return set(name, fmt::format("{:g}", value));
}

Element Element::with_class(std::string_view classes) const {
  return classes.empty() ? *this : set("class", classes);
}

Element Element::append_text(std::string_view text) const {
  if (!text.empty()) {
    pugi::xml_node(m_node).append_child(pugi::node_pcdata).set_value(printable(text).c_str());
  }
  return *this;
}

Element Element::append_prose(std::string_view text) const {
  const auto pieces = split(text, '`');
  if (pieces.size() % 2 == 0) {
    return append_text(text);
  }
  for (std::size_t index = 0; index < pieces.size(); ++index) {
    (index % 2 == 0 ? *this : add("code")).append_text(pieces[index]);
  }
  return *this;
}

Element Element::append_line(std::string_view text) const {
  pugi::xml_node(m_node).append_child(pugi::node_pcdata).set_value((printable(text) + '\n').c_str());
  return *this;
}

std::string_view css_class(Ink ink) {
  constexpr std::array classes{"", "strong", "faint", "good", "warn", "bad", "unsure"};
  return classes.at(static_cast<std::size_t>(ink));
}

std::string Markup::indented() const {
  return serialise(m_document, pugi::format_indent);
}

std::string Markup::compact() const {
  return serialise(m_document, pugi::format_raw | pugi::format_no_empty_element_tags);
}

} // namespace gpuvet
