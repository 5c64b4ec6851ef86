// A GPU's memory, heat and power.

#include "nvml/entry.hpp"
#include "nvml/mig_state.hpp"
#include "nvml/wear.hpp"

#include <algorithm>
#include <span>

namespace gpusim {
namespace {

using FieldName = std::pair<Field, const char*>;

constexpr FieldName k_gpu_fields[] = {
    {Field::ecc_enabled, "ecc"},
    {Field::single_bit_errors, "corrected"},
    {Field::double_bit_errors, "uncorrectable"},
    {Field::retired_single_bit, "retired_single_bit"},
    {Field::retired_double_bit, "retired_double_bit"},
    {Field::retirement_pending, "retirement_pending"},
    {Field::memory_temperature, "memory_temperature"},
    {Field::remapped_uncorrectable, "remapped_rows"},
    {Field::remap_pending, "remap_pending"},
    {Field::remap_failed, "remap_failed"},
    {Field::power_draw, "power_draw"},
    {Field::default_power_limit, "default_power_limit"},
    {Field::power_limit, "power_limit"},
    {Field::slowdown_margin, "slowdown_margin"},
    {Field::operating_margin, "operating_margin"},
    {Field::reset_required, "reset_required"},
    {Field::recovery_action, "recovery_action"},
};

constexpr FieldName k_link_fields[] = {
    {Field::link_replays, "replay"},
    {Field::link_recoveries, "recovery"},
    {Field::link_crc_errors, "crc"},
    {Field::link_integrity_errors, "integrity"},
    {Field::link_successful_recoveries, "successful_recovery"},
    {Field::link_failed_recoveries, "failed_recovery"},
    {Field::link_symbol_errors, "symbol"},
};

const char* name_of_field(std::span<const FieldName> names, Field id) {
  const auto row = std::ranges::find(names, id, &FieldName::first);
  return row == names.end() ? "" : row->second;
}

Status read_field(const Gpu& gpu, const FieldValue& field, long long& value) {
  if (field.id == Field::links_to_switch && !gpu.nvlinks.empty()) {
    value =
        std::ranges::count_if(gpu.nvlinks, [](const NvLink& link) { return link.peer && link.to_switch; });
    return Status::success;
  }
  const std::string counter = name_of_field(k_link_fields, field.id);
  if (counter.empty()) {
    return read_health(gpu, name_of_field(k_gpu_fields, field.id), value);
  }
  if (field.scope >= gpu.nvlinks.size() || !gpu.nvlinks[field.scope].errors.contains(counter)) {
    return Status::not_supported;
  }
  value = after_work(gpu, counter, gpu.nvlinks[field.scope].errors.at(counter));
  return Status::success;
}

// nvml.h says that remapped rows cannot be asked of a GPU that has MIG instances.
bool is_hidden_by_mig(const Gpu& gpu, std::string_view reading) {
  if (!reading.starts_with("remap")) {
    return false;
  }
  const auto lock = mig::lock_threads();
  return mig::enabled(gpu) && !mig::state(gpu).instances.empty();
}

template <typename T>
Status answer_health(const Gpu& gpu, std::string_view name, T* out) {
  long long value = 0;
  const Status status = read_health(gpu, name, value);
  return status == Status::success ? answer(out, value) : status;
}

template <typename T>
Status with_health(std::string_view function, Device device, std::string_view name, T* out) {
  return with_gpu(function, device, [&](const Gpu& gpu) { return answer_health(gpu, name, out); });
}

template <typename T, typename Body>
Status with_versioned(std::string_view function, Device device, T* out, const Body& body) {
  return with_gpu(function, device, [&](const Gpu& gpu) {
    if (out == nullptr) {
      return Status::invalid_argument;
    }
    return out->version == struct_version<T>(1) ? body(gpu) : Status::struct_version_mismatch;
  });
}

} // namespace

Status read_health(const Gpu& gpu, std::string_view name, long long& value) {
  if (const auto fault = gpu.failing.find(name); fault != gpu.failing.end()) {
    return static_cast<Status>(fault->second);
  }
  const auto reading = gpu.health.find(name);
  if (reading == gpu.health.end() || is_hidden_by_mig(gpu, name)) {
    return Status::not_supported;
  }
  value = after_work(gpu, name, reading->second);
  return Status::success;
}

GPUSIM_EXPORT Status nvmlDeviceGetFieldValues(Device device, int count, FieldValue* fields) {
  return with_gpu(__func__, device, [&](const Gpu& gpu) {
    if (fields == nullptr || count <= 0) {
      return Status::invalid_argument;
    }
    for (FieldValue& field : std::span(fields, static_cast<std::size_t>(count))) {
      long long value = 0;
      field.status = read_field(gpu, field, value);
      field.type = value < 0 ? ValueType::i32 : ValueType::u64;
      field.value = value < 0 ? Value{.i32 = static_cast<int>(value)}
                              : Value{.u64 = static_cast<unsigned long long>(value)};
    }
    return Status::success;
  });
}

GPUSIM_EXPORT Status nvmlDeviceGetSramEccErrorStatus(Device device, SramErrors* out) {
  return with_versioned(__func__, device, out, [&](const Gpu& gpu) {
    *out = {.version = out->version};
    answer_health(gpu, "sram_parity", &out->parity);
    answer_health(gpu, "sram_secded", &out->secded);
    return answer_health(gpu, "sram_threshold", &out->threshold_exceeded);
  });
}

GPUSIM_EXPORT Status nvmlDeviceGetRepairStatus(Device device, RepairStatus* out) {
  return with_versioned(__func__, device, out, [&](const Gpu& gpu) {
    answer_health(gpu, "tpc_repair", &out->tpc_pending);
    return answer_health(gpu, "channel_repair", &out->channel_pending);
  });
}

GPUSIM_EXPORT Status nvmlDeviceGetUnrepairableMemoryFlag_v1(Device device, UnrepairableMemory* out) {
  return with_health(__func__, device, "unrepairable", out != nullptr ? &out->flag : nullptr);
}

GPUSIM_EXPORT Status nvmlDeviceValidateInforom(Device device) {
  bool is_corrupt = false;
  const Status status = with_health(__func__, device, "inforom_corrupt", &is_corrupt);
  return is_corrupt ? Status::corrupted_inforom : status;
}

GPUSIM_EXPORT Status nvmlDeviceGetTemperature(Device device, Sensor /*sensor*/, unsigned* out) {
  return with_health(__func__, device, "temperature", out);
}

GPUSIM_EXPORT Status nvmlDeviceGetTemperatureThreshold(Device device, Threshold threshold, unsigned* out) {
  switch (threshold) {
  case Threshold::slowdown: return with_health(__func__, device, "slowdown_limit", out);
  case Threshold::memory: return with_health(__func__, device, "memory_limit", out);
  case Threshold::operating: return with_health(__func__, device, "operating_limit", out);
  }
  return Status::not_supported;
}

GPUSIM_EXPORT Status nvmlDeviceGetMarginTemperature(Device device, Margin* out) {
  return with_versioned(__func__, device, out,
                        [&](const Gpu& gpu) { return answer_health(gpu, "margin", &out->degrees); });
}

GPUSIM_EXPORT Status nvmlDeviceGetComputeMode(Device device, ComputeSetting* out) {
  return with_health(__func__, device, "compute_mode", out);
}

GPUSIM_EXPORT Status nvmlDeviceGetPersistenceMode(Device device, Switch* out) {
  return with_health(__func__, device, "persistence", out);
}

GPUSIM_EXPORT Status nvmlDeviceGetGpuMaxPcieLinkGeneration(Device device, unsigned* out) {
  return with_health(__func__, device, "own_generation", out);
}

} // namespace gpusim
