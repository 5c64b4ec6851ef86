#pragma once

#include "input/log/log_reader.hpp"
#include "model/kernel_log.hpp"

namespace gpuvet {

// `entries` are one boot's, in order.
KernelLog decode_kernel_log(std::span<const LogReader::Entry> entries);
// What that needs of a message: all of it, its start or nothing. Redaction keeps no more.
std::string_view decoded_part(std::string_view message);
// The same, for a `log` with no events, which then holds those of the message.
std::string_view decoded_part(std::string_view message, KernelLog& log);

} // namespace gpuvet
