// What gpuvet knows of the ways in which hosts boot.
#pragma once

#include "base/root.hpp"

#include <span>

namespace gpuvet {

// Where a host keeps the kernel's parameters.
enum class BootStore {
  unknown,       // gpuvet only says what to add.
  drop_in,       // gpuvet's own file, which grub-mkconfig reads after the host's
  grub_variable, // GRUB_CMDLINE_LINUX_DEFAULT in the host's file
  first_line,    //
  all_lines,     //
  kernelstub,    // a list in a JSON file
  grubby,        // The boot entries themselves, so that storing a parameter activates it.
};

struct BootHost {
  std::string_view name;
  // All of these must hold. Each is a path that exists, or a word of k_signs; "!" in front is its opposite.
  std::string_view signs;
  BootStore store = BootStore::unknown;
  const char* path = "";
  // Activates what is stored. Undoing is to store the earlier parameters, and to run it again. It is run for
  // each kernel if it has VERSION and IMAGE.
  std::string_view command;
  std::string_view advice; // where the parameters go, if gpuvet cannot put them there
};

// A file that makes an initramfs run paths::k_reserve_script before it loads any driver.
struct InitramfsFile {
  const char* path;
  std::string_view text;
};

struct InitramfsTool {
  std::string_view name;
  std::string_view signs;
  std::string_view command;
  std::span<const InitramfsFile> files;
};

// Any other name gives the row for a host that is not known, and null for a tool.
const BootHost& boot_host_named(std::string_view name);
const InitramfsTool* initramfs_tool_named(std::string_view name);

const BootHost& detect_boot_host(const Root& root);
const InitramfsTool* detect_initramfs_tool(const Root& root);
// "VERSION IMAGE" for each kernel that is installed.
std::vector<std::string> installed_kernels(const Root& root);

} // namespace gpuvet
