#pragma once

#include "nvidia/nvml_abi.hpp"

// The part of NVML's binary interface that tells a GPU's health. tests/abi checks it too.
namespace gpuvet::nvml {

enum class Field : unsigned {
  ecc_enabled = 1,
  single_bit_errors = 3, // volatile
  double_bit_errors = 4, // volatile
  retired_single_bit = 29,
  retired_double_bit = 30,
  retirement_pending = 31,
  memory_temperature = 82,
  remapped_uncorrectable = 143,
  remap_pending = 144,
  remap_failed = 145,
  links_to_switch = 147,
  link_replays = 161,
  link_recoveries = 162,
  link_crc_errors = 163,
  power_draw = 186,
  default_power_limit = 189,
  power_limit = 190,
  slowdown_margin = 194,
  operating_margin = 196,
  link_integrity_errors = 211,
  link_successful_recoveries = 213,
  link_failed_recoveries = 214,
  link_symbol_errors = 221,
  reset_required = 226, // what drivers had before the recovery action
  drain_and_reset = 227,
  recovery_action = 230,
};

enum class ValueType : unsigned { f64 = 0, u32 = 1, ulong = 2, u64 = 3, i64 = 4, i32 = 5, u16 = 6 };
enum class Sensor : unsigned { gpu = 0 };
enum class Threshold : unsigned { slowdown = 1, memory = 2, operating = 3 };
enum class ComputeSetting : unsigned {}; // The model's ComputeMode has the values.

// The reasons for low clocks that mean trouble. Idleness and the ordinary power cap do not.
enum class Throttle : unsigned long long {
  hardware_slowdown = 0x08,
  software_thermal = 0x20,
  hardware_thermal = 0x40,
  power_brake = 0x80,
};

// Where each part of the fabric's health mask starts. The first four have two bits: 0 is not supported, 1
// true and 2 false. The last has four: 0 is not supported, 1 correct, and the rest name a mistake.
enum class FabricHealth : unsigned {
  bandwidth_degraded = 0,
  route_recovering = 2,
  route_unhealthy = 4,
  access_timed_out = 6,
  configuration = 8,
};

union Value {
  double f64;
  int i32;
  unsigned u32;
  unsigned long long u64;
  unsigned short u16;
};

struct FieldValue {
  Field id;
  unsigned scope; // the link, where the field has one
  long long timestamp;
  long long latency;
  ValueType type;
  Status status;
  Value value;
};

struct SramErrors {
  unsigned version;
  unsigned long long lifetime[3];
  unsigned long long parity; // This and the next are volatile and uncorrectable.
  unsigned long long secded;
  unsigned long long corrected;
  unsigned long long lifetime_by_unit[5];
  unsigned threshold_exceeded;
};

struct RepairStatus {
  unsigned version;
  unsigned channel_pending;
  unsigned tpc_pending;
};

struct UnrepairableMemory {
  unsigned flag;
};

struct Margin {
  unsigned version;
  int degrees;
};

} // namespace gpuvet::nvml

#define GPUVET_NVML_HEALTH_FUNCTIONS(X)                                                                      \
  X(Status, nvmlDeviceGetFieldValues, Device, int, FieldValue*)                                              \
  X(Status, nvmlDeviceGetSramEccErrorStatus, Device, SramErrors*)                                            \
  X(Status, nvmlDeviceGetRepairStatus, Device, RepairStatus*)                                                \
  X(Status, nvmlDeviceGetUnrepairableMemoryFlag_v1, Device, UnrepairableMemory*)                             \
  X(Status, nvmlDeviceValidateInforom, Device)                                                               \
  X(Status, nvmlDeviceGetTemperature, Device, Sensor, unsigned*)                                             \
  X(Status, nvmlDeviceGetTemperatureThreshold, Device, Threshold, unsigned*)                                 \
  X(Status, nvmlDeviceGetMarginTemperature, Device, Margin*)                                                 \
  X(Status, nvmlDeviceGetCurrentClocksEventReasons, Device, unsigned long long*)                             \
  X(Status, nvmlDeviceGetCurrentClocksThrottleReasons, Device, unsigned long long*)                          \
  X(Status, nvmlDeviceGetComputeMode, Device, ComputeSetting*)                                               \
  X(Status, nvmlDeviceGetPersistenceMode, Device, Switch*)                                                   \
  X(Status, nvmlDeviceGetGpuMaxPcieLinkGeneration, Device, unsigned*)
