#include "fleet/reader.hpp"

#include "base/clean_text.hpp"
#include "base/files.hpp"
#include "base/limits.hpp"
#include "base/text.hpp"
#include "fleet/acceptance.hpp"
#include "input/packed/sosreport.hpp"
#include "input/packed/unpack.hpp"

#include <algorithm>
#include <atomic>
#include <cstring>
#include <mutex>
#include <set>
#include <thread>

#include <sched.h>
#include <sys/stat.h>

namespace gpuvet::fleet {
namespace {

// Each thread may hold an unpacked bundle.
constexpr int k_most_threads = 8;

struct NodeFiles {
  std::vector<std::string> paths;
  std::set<std::pair<dev_t, ino_t>> seen;
};

// Links are followed, and what is reached twice counts once, which also ends a loop.
void find_nodes(const std::string& path, NodeFiles& files, Census& census) {
  struct stat status{};
  if (::stat(path.c_str(), &status) != 0) {
    census.unreadable.push_back({path, std::strerror(errno)});
  } else if (!files.seen.emplace(status.st_dev, status.st_ino).second) {
    return;
  } else if (S_ISREG(status.st_mode) || is_regular_file(path + "/manifest.json") ||
             is_folder(fmt::format("{}/{}", path, k_sos_commands))) {
    files.paths.push_back(path);
  } else if (!S_ISDIR(status.st_mode)) {
    census.unreadable.push_back({path, "not a regular file"}); // Reading a pipe could wait for ever.
  } else if (const auto names = list_folder(path)) {
    for (const auto& name : *names) {
      if (!name.starts_with('.')) {
        find_nodes(fmt::format("{}{}{}", path, path.ends_with('/') ? "" : "/", name), files, census);
      }
    }
  } else {
    census.unreadable.push_back({path, std::strerror(names.error().code)});
  }
}

// Nothing when the file is not JSON.
Result<std::optional<std::string>> report_in(const std::string& path) {
  auto bytes = is_folder(path) ? "" : TRY(read_file(path, limits::k_input_size));
  if (is_compressed(bytes)) {
    TRY(decompress(std::exchange(bytes, {}), limits::k_input_size,
                   [&](std::string_view piece) { bytes += piece; }));
  }
  const auto text = clean_text(std::move(bytes));
  if (!text || (!trim(*text).starts_with('{') && !contains(*text, "\"gpuvet.report/"))) {
    return std::nullopt;
  }
  return TRY(clean_document(*text));
}

// Brackets are far rarer than newlines, so the search is for the last character.
std::size_t find_closing(std::string_view text, std::string_view closing, std::size_t from) {
  for (auto at = from; (at = text.find(closing.back(), at)) != std::string_view::npos;) {
    if (text.substr(0, ++at).ends_with(closing)) {
      return at - closing.size();
    }
  }
  return std::string_view::npos;
}

// Only a profile needs these two fields, and they are four fifths of a report. Where it is indented as gpuvet
// writes it, their lines are easily found, since no string holds a newline.
std::string without_details(std::string_view report) {
  constexpr std::pair<std::string_view, std::string_view> details[] = {{"\n  \"checks\": [\n", "\n  ]"},
                                                                       {"\n  \"observed\": {\n", "\n  }"}};
  std::string kept;
  for (const auto& [opening, closing] : details) {
    const auto start = report.find(opening);
    if (const auto end = find_closing(report, closing, start); end != std::string_view::npos) {
      kept += report.substr(0, start + opening.size());
      report.remove_prefix(end);
    }
  }
  return kept.append(report);
}

Result<Json> parse_report(std::string_view text, bool needs_details) {
  if (!needs_details && text.starts_with("{\n  \"")) {
    if (auto document = parse_document(without_details(text), "report", 1)) {
      return document;
    }
  }
  return parse_document(text, "report", 1); // Its errors name the file's own lines.
}

Result<Summary> read_node(const std::string& path, const Judge& judge,
                          const std::optional<Profile>& profile) try {
  const auto report = TRY(report_in(path));
  const Json document = TRY(parse_report(report ? *report : TRY(judge(path)), profile.has_value()));
  Summary summary = TRY(summarise(document));
  summary.path = path;
  if (profile) {
    TRY(hold_report(document, *profile, !report, summary));
  }
  return summary;
} catch (const std::exception& error) {
  return failure(Error::Kind::failed, "{}", error.what());
}

void add_to_census(Summary node, Census& census) {
  census.simulated = census.simulated || node.simulated;
  census.nodes[std::move(node.fingerprint)].push_back(
      {std::move(node.host), std::move(node.path), std::move(node.alarms), !node.rates.empty()});
}

int usable_cores() {
  cpu_set_t cores;
  return ::sched_getaffinity(0, sizeof cores, &cores) == 0 ? CPU_COUNT(&cores) : k_most_threads;
}

} // namespace

Census read_fleet(const std::vector<std::string>& paths, const Judge& judge,
                  const std::optional<Profile>& profile) {
  Census census;
  std::vector<Summary> held; // Their verdicts wait for the other nodes' rates.
  NodeFiles files;
  for (const auto& path : paths) {
    find_nodes(path, files, census);
  }
  std::atomic<std::size_t> next = 0;
  std::mutex census_lock;
  const auto work = [&] {
    for (std::size_t i = next++; i < files.paths.size(); i = next++) {
      const std::string& path = files.paths[i];
      auto summary = read_node(path, judge, profile);
      const std::scoped_lock lock(census_lock);
      if (summary) {
        profile ? held.push_back(std::move(*summary)) : add_to_census(std::move(*summary), census);
      } else {
        const std::string_view message = summary.error().message;
        census.unreadable.push_back(
            {path,
             std::string(message.starts_with(path + ": ") ? message.substr(path.size() + 2) : message)});
      }
    }
  };
  {
    std::vector<std::jthread> helpers(std::min(usable_cores(), k_most_threads) - 1);
    std::ranges::generate(helpers, [&] { return std::jthread(work); });
    work();
  }
  if (profile) {
    census.profile = profile->name;
    compare_rates(held, *profile);
  }
  for (Summary& node : held) {
    add_to_census(std::move(node), census);
  }
  return census;
}

} // namespace gpuvet::fleet
