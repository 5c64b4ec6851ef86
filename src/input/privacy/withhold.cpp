#include "input/privacy/withhold.hpp"

#include "base/clean_text.hpp"
#include "base/gzip.hpp"
#include "base/json.hpp"
#include "base/limits.hpp"
#include "evidence/collect_journal.hpp"
#include "evidence/collect_settings.hpp"
#include "evidence/collect_users.hpp"
#include "evidence/paths.hpp"
#include "input/active/benchmark_text.hpp"
#include "input/active/stored.hpp"
#include "input/privacy/job_output.hpp"
#include "input/privacy/log_records.hpp"
#include "input/privacy/module_files.hpp"
#include "model/privacy/boot_line.hpp"
#include "model/privacy/credentials.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

constexpr std::string_view k_command_line_file = "/proc/cmdline";

// The programs of the system and of the driver, as /proc/PID/comm cuts their names. They name nobody's job.
constexpr std::string_view k_system_processes[] = {"kthreadd",
                                                   "nv-fabricmanage",
                                                   "nv-fabricmanager",
                                                   "nv-hostengine",
                                                   "nvidia-persiste",
                                                   "nvidia-powerd",
                                                   "nvidia-imex",
                                                   "nvidia-smi",
                                                   "nvidia-vgpu-mgr",
                                                   "nvidia-vgpud",
                                                   "nvidia-cuda-mps",
                                                   "dcgm-exporter",
                                                   "Xorg",
                                                   "qemu-system-x86",
                                                   "qemu-kvm",
                                                   "kvm"};

// The words that say what the system uses a device for, as in "holds the file system at /".
constexpr std::string_view k_use_words[] = {
    "/",         "a",          "an",      "at",      "beegfs",  "btrfs",   "carries", "carry", "ceph",
    "cifs",      "controller", "default", "fabrics", "file",    "for",     "from",    "hold",  "holds",
    "iscsi",     "lustre",     "may",     "mount",   "mounted", "network", "nfs",     "nvme",  "of",
    "over",      "pool",       "reaches", "route",   "serves",  "session", "smb",     "gpfs",  "weka",
    "glusterfs", "swap",       "system",  "the",     "to",      "traffic", "zfs"};

// PNG, JPEG, GIF and PDF: a photo of a setup screen, or a vendor's sheet.
constexpr std::string_view k_picture_starts[] = {"\x89PNG", "\xff\xd8\xff", "GIF8", "%PDF"};

std::string_view shown_process(std::string_view name) {
  return std::ranges::count(k_system_processes, name) != 0 ? name : k_withheld;
}

// "pid, name, device file"
std::string shown_holder(std::string_view line) {
  auto fields = split(line, '\t');
  if (fields.size() > 1) {
    fields[1] = shown_process(fields[1]);
  }
  return join({fields.begin(), fields.end()}, "\t");
}

// "sysfs folder, use". The use ends at the first word that could be a path or a server.
std::string shown_use(std::string_view line) {
  std::vector<std::string> words;
  for (const auto word : split_words(after(line, "\t").value_or(""))) {
    const bool is_known = std::ranges::count(k_use_words, to_lower(word)) != 0;
    words.emplace_back(is_known ? word : k_withheld);
    if (!is_known) {
      break;
    }
  }
  return fmt::format("{}\t{}", before(line, "\t"), join(words, " "));
}

std::string each_line_as(std::string_view text, std::string (*shown)(std::string_view)) {
  std::vector<std::string> lines;
  for (const auto line : split_lines(text)) {
    lines.push_back(shown(line));
  }
  return join(lines, "\n");
}

std::string judged_reading(std::string_view path, const std::string& text) {
  if (paths::holds_kernel_records(path)) {
    return judged_records(text);
  }
  if (path == paths::k_open_devices || path == paths::k_system_devices) {
    return each_line_as(text, path == paths::k_open_devices ? shown_holder : shown_use);
  }
  if (path.starts_with("/proc/") && path.ends_with("/comm")) {
    return fmt::format("{}\n", shown_process(trim(text)));
  }
  // It names the container and its image, and only its presence is judged.
  return path == "/run/.containerenv" ? "" : text;
}

std::string shown_reading(const Evidence& evidence, std::string_view path, const std::string& text,
                          Keep keep) {
  if (path == k_command_line_file) {
    return shown_parameters(text, keep) + '\n';
  }
  // A plan compares gpuvet's own file byte by byte.
  if (contains(path, "/modprobe.d/") && path.ends_with(".conf") && path != paths::k_nvidia_drop_in) {
    return shown_module_file(text, keep);
  }
  if (path.starts_with(paths::k_firmware_attributes) && path.ends_with("/current_value")) {
    return shown_setting(base_name(before(path, "/current_value")), trim(text), keep) + '\n';
  }
  if (path == "/etc/os-release") {
    return without_credentials(text);
  }
  if (keep == Keep::judged) {
    return judged_reading(path, text);
  }
  return paths::holds_kernel_records(path)
             ? records_without_credentials(text, evidence.text(k_command_line_file))
             : text;
}

std::string shown_text(const std::string& text, Keep keep) {
  auto shown = without_credentials(text, keep);
  if (keep == Keep::harmless) {
    return shown;
  }
  if (auto results = active::is_stored(shown) ? active::restore(shown) : invalid("not results")) {
    keep_judged(*results);
    return to_text(active::to_document(*results));
  }
  // A job's output may have time stamps like the kernel's, and is judged by other lines.
  return active::read_benchmarks(shown) ? shown : judged_log_text(shown);
}

// A terminal's log has a few control characters, and its backspaces. In packed data, every tenth byte is one.
Result<std::string> searchable_text(const std::string& bytes) {
  auto text = trim(bytes).empty() ? bytes : clean_text(bytes);
  const auto is_control = [](char c) { return c != '\b' && !is_plain_text({&c, 1}); };
  if (!text || is_gzip(bytes) ||
      std::cmp_greater(std::ranges::count_if(*text, is_control), text->size() / 32)) {
    return invalid(
        "this is neither text nor a picture, so gpuvet cannot take credentials out of it; unpack or "
        "convert it, and attach the text");
  }
  return text;
}

} // namespace

Evidence shown_evidence(const Evidence& evidence, Keep keep) {
  Evidence shown;
  for (const auto& [path, reading] : evidence.entries()) {
    shown.put(path, reading ? Reading(shown_reading(evidence, path, *reading, keep)) : reading);
  }
  return shown;
}

Result<std::string> shown_attachment(const std::string& content, Keep keep) {
  if (std::ranges::any_of(k_picture_starts, [&](auto start) { return content.starts_with(start); })) {
    return content;
  }
  if (!is_gzip(content)) {
    return shown_text(TRY(searchable_text(content)), keep);
  }
  const auto unpacked = TRY(gunzip(content, limits::k_attachments_size));
  return gzip(shown_text(TRY(searchable_text(unpacked.bytes)), keep));
}

} // namespace gpuvet
