#include "input/paste/smi_reader.hpp"

#include "base/limits.hpp"
#include "input/device_limits.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

// nvmlErrorString's texts.
constexpr std::string_view k_nvml_reasons[] = {"Unknown Error",
                                               "GPU is lost",
                                               "Driver/library version mismatch",
                                               "Driver Not Loaded",
                                               "Insufficient Permissions",
                                               "GPU access blocked by the operating system",
                                               "Insufficient External Power",
                                               "insufficiently powered",
                                               "Interrupt request issue",
                                               "Function Not Found",
                                               "Not Found",
                                               "Not Supported",
                                               "Uninitialized",
                                               "Timeout"};

// The rest of a pasted line could be anything, and reports quote this even when redacted.
std::string with_nvml_reason(std::string_view failure_text, std::string_view line) {
  const auto* const reason =
      std::ranges::find_if(k_nvml_reasons, [&](std::string_view text) { return contains(line, text); });
  return reason == std::end(k_nvml_reasons) ? std::string(failure_text)
                                            : fmt::format("{}: {}", failure_text, *reason);
}

// "GPU3"
std::optional<int> matrix_gpu(std::string_view word) {
  const auto index = word.starts_with("GPU") ? parse_decimal(word.substr(3)) : std::nullopt;
  return index && *index < 256 ? std::optional(static_cast<int>(*index)) : std::nullopt;
}

std::optional<P2pStatus> p2p_status_named(std::string_view code) {
  for (int value = 0; value <= static_cast<int>(P2pStatus::unknown); ++value) {
    if (to_string(static_cast<P2pStatus>(value)) == code) {
      return static_cast<P2pStatus>(value);
    }
  }
  return std::nullopt;
}

// "|   0  NVIDIA L40S    Off |   00000000:01:00.0 Off |    0 |"
bool is_gpu_table_row(std::string_view line) {
  if (!line.starts_with('|')) {
    return false;
  }
  const auto cells = split(line, '|');
  if (cells.size() != 5 || !Scanner(trim(cells[1])).decimal()) {
    return false;
  }
  const auto place = split_words(cells[2]);
  return place.size() == 2 && pci::parse_address(place[0]) && (place[1] == "On" || place[1] == "Off");
}

// `-q -d ECC` adds to a full report, and must not wipe it.
void merge_smi_report(DriverGpu report, DriverGpu& known) {
  report.health.vitals.fill_from(known.health.vitals);
  if (!report.name.empty() || !known.address) {
    known = std::move(report);
  } else {
    known.health.vitals = std::move(report.health.vitals);
    known.health.failed_readings.merge(report.health.failed_readings);
    known.error = report.error ? report.error : known.error;
  }
}

} // namespace

void SmiReader::read_header_field(std::string_view name, std::string_view value) {
  if (value.empty() || !is_digit(value.front())) {
    return;
  }
  if (name == "Driver Version") {
    m_one_machine.note("the driver's version", value);
    m_driver.module_version = m_driver.module_version.empty() ? value : m_driver.module_version;
  } else if (name == "CUDA Version") {
    m_driver.cuda_version = value;
  } else if (name == "Attached GPUs") {
    m_one_machine.note("the number of GPUs", value);
    m_attached = parse_decimal(value);
  }
}

// A UUID of another length was cut, or shortened by hand, and so cannot be compared.
void SmiReader::note_uuid(std::string_view gpu, std::string_view uuid) {
  constexpr std::size_t whole = 40;
  m_one_machine.note(fmt::format("the UUID of GPU {}", gpu), uuid.size() == whole ? uuid : "");
}

void SmiReader::start_report() {
  end_report();
  m_outline.next_gpu();
  m_driver.answer = m_driver.answer.is(Error::Kind::not_collected) ? Result<>() : m_driver.answer;
}

// With -i, a report holds some GPUs only, and their order says nothing of their index.
void SmiReader::end_report() {
  const bool whole = m_attached == m_report.size();
  m_driver.lists_all = m_driver.lists_all || whole;
  for (std::size_t index = 0; index < m_report.size(); ++index) {
    DriverGpu& gpu = m_report[index];
    if (gpu.bar1 && gpu.bar1->total == 0) {
      gpu.bar1.reset();
    }
    note_uuid(whole ? std::to_string(index) : gpu.address.value_or(pci::Address{}).str(), gpu.uuid);
    DriverGpu& known =
        whole ? m_driver.gpus[static_cast<int>(index)] : m_unnumbered[gpu.address.value_or(pci::Address{})];
    merge_smi_report(std::move(gpu), known);
  }
  m_report.clear();
  m_attached.reset();
}

bool SmiReader::read_failure(std::string_view line) {
  Scanner scanner(line);
  if (scanner.skip("NVIDIA-SMI has failed") || scanner.skip("Failed to initialize NVML")) {
    m_driver.answer =
        failure(contains_any(line, {"Insufficient Permissions", "access blocked"}) ? Error::Kind::denied
                                                                                   : Error::Kind::failed,
                "{}",
                line.starts_with("Failed")
                    ? with_nvml_reason("Failed to initialize NVML", line)
                    : "NVIDIA-SMI has failed because it couldn't communicate with the NVIDIA driver");
    m_driver.version_mismatch = contains(line, "version mismatch");
  } else if (scanner.skip("NVML library version: ")) {
    m_driver.library_version = scanner.take_while([](char c) { return is_digit(c) || c == '.'; });
  } else if (scanner.skip("No devices were found")) {
    m_driver.answer = {};
    m_driver.lists_all = true;
    // With options, as with -i, it may only mean that none was chosen.
    if (m_command.ends_with("nvidia-smi")) {
      for (auto& [index, gpu] : m_driver.gpus) {
        gpu.error = Error{Error::Kind::failed, "nvidia-smi later found no devices"};
      }
    }
  } else if (scanner.skip("Unable to determine the device handle for ")) {
    std::ignore = scanner.skip("GPU") || scanner.skip("gpu");
    // "...for GPU0000:0F:00.0: Unknown Error", "...for GPU 0000:..." or "...for GPU2: 0000:..."
    scanner.skip(" ");
    auto address = pci::scan_address(scanner);
    address = address || !scanner.skip_past(": ") ? address : pci::scan_address(scanner);
    start_report();
    DriverGpu& gpu = m_unnumbered[address.value_or(pci::Address{})] = {.address = address};
    if (contains(line, "GPU requires reset")) {
      gpu.health.ask_for(Recovery::reset);
    } else {
      gpu.error = Error{Error::Kind::failed,
                        with_nvml_reason(fmt::format("Unable to determine the device handle for GPU{}",
                                                     address ? " " + address->str() : ""),
                                         line)};
    }
  } else {
    return read_inforom_warning(line);
  }
  return true;
}

// "GPU 00000000:01:00.0" in -q; "GPU 0: NVIDIA H100 (UUID: GPU-...)" in -L and nvlink.
bool SmiReader::read_gpu_title(std::string_view line) {
  if (!line.starts_with("GPU ")) {
    return false;
  }
  if (const auto address = pci::parse_address(line.substr(4))) {
    if (m_form != Form::query) {
      start_report();
    }
    m_form = Form::query;
    m_outline.next_gpu();
    m_report.push_back({.address = address});
    return true;
  }
  Scanner scanner(line.substr(4));
  const auto index = scanner.decimal<std::uint8_t>();
  if (!index || !scanner.skip(": ") || !contains(line, " (UUID: ") || !line.ends_with(')')) {
    return false;
  }
  start_report();
  DriverGpu& gpu = m_driver.gpus[*index];
  gpu.name = before(scanner.rest(), " (UUID: ");
  gpu.uuid = before(*after(line, " (UUID: "), ")");
  note_uuid(std::to_string(*index), gpu.uuid);
  m_current_gpu = *index;
  m_form = Form::links;
  return true;
}

// "|   0  NVIDIA RTX 6000 Ada Gene...    Off |   00000000:01:00.0 Off | ..."
bool SmiReader::read_table_line(std::string_view line) {
  const auto cells = split(line, '|');
  // The list of processes follows the last GPU.
  if (contains(line, "| Processes:")) {
    m_driver.lists_all = m_driver.lists_all || !contains_any(m_command, {" -i", "--id", "grep"});
  }
  if (contains(line, "No MIG devices found")) {
    for (auto& [index, gpu] : m_driver.gpus) {
      gpu.health.vitals.set(Vital::mig_devices, 0);
    }
  }
  if (cells.size() < 4) {
    m_table_row = 0;
    return line.starts_with('|') || line.starts_with('+');
  }
  Scanner first(trim(cells[1]));
  Scanner second(trim(cells[2]));
  const auto index = first.decimal<std::uint8_t>();
  if (const auto address = pci::scan_address(second); index && address) {
    DriverGpu& gpu = m_driver.gpus[*index];
    const auto name = trim(first.rest());
    m_one_machine.note(fmt::format("the address of GPU {}", *index), address->str());
    gpu.address = address;
    gpu.name = gpu.name.empty() ? trim(name.substr(0, name.rfind(' '))) : gpu.name;
    gpu.health.failed_readings.clear();
    m_current_gpu = *index;
    m_table_row = 1;
  } else if (m_table_row != 0) {
    ++m_table_row;
  }
  read_table_health(cells);
  return true;
}

// "GPU0  X  NV18  PIX ..." from topo -m; "GPU0  X  OK  CNS" from topo -p2p, which does not say what it shows.
bool SmiReader::read_matrix_line(std::string_view line) {
  const auto words = split_words(line);
  const auto from = matrix_gpu(words.front());
  if (!from || words.size() < 2) {
    return false;
  }
  if (matrix_gpu(words[1]) || words[1].starts_with("NIC") || words[1].starts_with("mlx") ||
      words[1] == "CPU") {
    start_report();
    m_form = Form::matrix;
    const auto columns = std::ranges::count_if(words, [](auto word) { return matrix_gpu(word).has_value(); });
    m_matrix_columns = std::min(static_cast<std::size_t>(columns), limits::k_gpus + 1);
    for (int index = 0; std::cmp_less(index, m_matrix_columns); ++index) {
      m_driver.gpus[index];
    }
    m_matrix_rows = 0;
    return true;
  }
  if (m_form != Form::matrix || words.size() <= m_matrix_columns) {
    return false;
  }

  ++m_matrix_rows;
  const auto asked = Scanner(after(m_command, "-p2p").value_or("r")).word();
  for (int to = 0; std::cmp_less(to, m_matrix_columns); ++to) {
    const auto cell = words[static_cast<std::size_t>(to) + 1];
    if (to == *from) {
      continue;
    }
    DriverPair& pair = m_driver.pairs[{*from, to}];
    if (const auto status = p2p_status_named(cell); !status) {
      pair.nvlinks = cell.starts_with("NV") ? decimal_after<std::uint8_t>(cell, "NV").value_or(0) : 0;
    } else if (asked == "r" || asked == "w" || asked == "a") {
      (asked == "r" ? pair.read : asked == "w" ? pair.write : pair.atomics) = status;
    }
  }
  return true;
}

Result<bool> SmiReader::read_line(std::string_view raw, std::string_view line) {
  TRY(check_gpu_count(std::max({m_report.size(), m_unnumbered.size(), m_driver.gpus.size()})));
  if (m_form == Form::xml || line.starts_with("<nvidia_smi_log") ||
      (line.starts_with("<?xml") && contains(line, "<nvidia_smi_log"))) {
    if (std::exchange(m_form, Form::xml) != Form::xml) {
      start_report();
    }
    m_xml.append(line).append("\n");
    if (contains(line, "</nvidia_smi_log>")) {
      m_form = Form::none;
      TRY(read_xml());
    }
    return true;
  }
  if (contains(line, "=NVSMI LOG=")) {
    start_report();
    m_form = Form::query;
    return true;
  }
  if (line.starts_with("| NVIDIA-SMI ")) {
    start_report();
    m_form = Form::table;
    for (const std::string_view name : {"Driver Version", "CUDA Version"}) {
      read_header_field(name, Scanner(after(line, fmt::format("{}:", name)).value_or("")).word());
    }
    return true;
  }
  // People quote one GPU's rows without the table's header.
  if (m_form == Form::none && is_gpu_table_row(line)) {
    start_report();
    m_form = Form::table;
  }
  return read_failure(line) || read_gpu_title(line) || (line.starts_with("GPU") && read_matrix_line(line)) ||
         (m_form == Form::query && read_query_line(raw, line)) ||
         (m_form == Form::table && read_table_line(line)) || (m_form == Form::links && read_link_line(line));
}

void SmiReader::start_section(std::string_view command) {
  if (m_form == Form::xml) {
    std::ignore = read_xml(); // Only whole XML can be damaged.
  }
  end_report();
  m_form = Form::none;
  m_command = contains(command, "nvidia-smi") ? command : m_command;
}

bool SmiReader::end_text() {
  // A report of one GPU out of several was not cut, but asked for with -i.
  const bool cut = m_form == Form::xml || (m_form == Form::matrix && m_matrix_rows < m_matrix_columns) ||
                   (m_form == Form::query && m_attached > m_report.size() &&
                    (m_report.size() != 1 || !m_report.front().bar1));
  start_section({});
  m_command.clear();
  return cut;
}

void SmiReader::finish() {
  for (auto& [address, gpu] : m_unnumbered) {
    const auto same = std::ranges::find_if(m_driver.gpus, [&](const auto& entry) {
      return entry.second.address == address || (!gpu.uuid.empty() && entry.second.uuid == gpu.uuid);
    });
    const int next = m_driver.gpus.empty() ? 0 : m_driver.gpus.rbegin()->first + 1;
    merge_smi_report(std::move(gpu), m_driver.gpus[same != m_driver.gpus.end() ? same->first : next]);
  }
  finish_health();
}

} // namespace gpuvet
