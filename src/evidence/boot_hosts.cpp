#include "evidence/boot_hosts.hpp"

#include "base/files.hpp"
#include "base/text.hpp"
#include "base/units.hpp"
#include "evidence/collect_settings.hpp"

#include <algorithm>

#include <unistd.h>

namespace gpuvet {
namespace {

// The first row whose signs hold is the host. The loader that booted decides, since hosts keep several.
constexpr BootHost k_boot_hosts[] = {
    {.name = "NixOS", .signs = "/etc/NIXOS", .advice = "They go in boot.kernelParams."},
    {.name = "OSTree", .signs = "/run/ostree-booted", .advice = "`rpm-ostree kargs --append=` adds them."},
    {.name = "a unified kernel image",
     .signs = "unified-image",
     .advice = "They are part of the image, which you must build and perhaps sign again."},
    {"Proxmox on systemd-boot", "systemd-boot /etc/kernel/proxmox-boot-uuids", BootStore::first_line,
     "/etc/kernel/cmdline", "/usr/sbin/proxmox-boot-tool refresh"},
    {"Proxmox on GRUB", "grub /etc/kernel/proxmox-boot-uuids", BootStore::drop_in, paths::k_grub_drop_in,
     "/usr/sbin/proxmox-boot-tool refresh"},
    // `kernelstub -d` shuffles the other options, so its file is edited instead.
    {"Pop!_OS", "!grub /usr/bin/kernelstub", BootStore::kernelstub, "/etc/kernelstub/configuration",
     "/usr/bin/kernelstub"},
    // `pbl --add-option` replaces the first word of that name and drops the others.
    {"SUSE", "grub suse-grub !/usr/sbin/transactional-update", BootStore::grub_variable, "/etc/default/grub",
     "/sbin/pbl --config"},
    {.name = "SUSE with another loader or a read-only root",
     .signs = "/sbin/pbl",
     .advice = "YaST's boot loader settings take them."},
    {"systemd-boot", "systemd-boot generated-entry /usr/bin/kernel-install", BootStore::all_lines,
     "/etc/kernel/cmdline", "/usr/bin/kernel-install add VERSION IMAGE"},
    {.name = "systemd-boot with entries of its owner's making",
     .signs = "systemd-boot",
     .advice = "They go on the `options` line of the entry in loader/entries."},
    {"RHEL or Fedora", "grub /usr/sbin/grubby", BootStore::grubby, "/boot/loader/entries",
     "/usr/sbin/grubby --update-kernel=ALL"},
    {"Debian or Ubuntu", "grub /usr/sbin/update-grub", BootStore::drop_in, paths::k_grub_drop_in,
     "/usr/sbin/update-grub"},
    {"GRUB", "grub /usr/bin/grub-mkconfig /boot/grub/grub.cfg", BootStore::grub_variable, "/etc/default/grub",
     "/usr/bin/grub-mkconfig -o /boot/grub/grub.cfg"},
    {.name = "a loader that gpuvet does not know"}};

// udev is started by a script of init-top too, and scripts with no prerequisite run in the order of names.
constexpr InitramfsFile k_initramfs_tools_files[] = {{"/etc/initramfs-tools/hooks/gpuvet", R"(#!/bin/sh
[ "$1" = prereqs ] && exit 0
cp /etc/gpuvet/reserve.sh "$DESTDIR/gpuvet-reserve.sh"
)"},
                                                     {"/etc/initramfs-tools/scripts/init-top/gpuvet",
                                                      R"(#!/bin/sh
[ "$1" = prereqs ] && exit 0
/bin/sh /gpuvet-reserve.sh
)"}};

// With systemd in the initramfs, either of two units may be the first to load a driver.
constexpr InitramfsFile k_dracut_files[] = {{"/usr/lib/dracut/modules.d/90gpuvet/module-setup.sh",
                                             R"(#!/bin/bash
install() {
  inst_simple /etc/gpuvet/reserve.sh /gpuvet-reserve.sh
  echo '/bin/sh /gpuvet-reserve.sh' >"$DRACUT_TMPDIR/gpuvet.sh"
  inst_hook cmdline 00 "$DRACUT_TMPDIR/gpuvet.sh"
  local unit
  for unit in "$initdir"/etc/systemd/system/systemd-{modules-load,udev-trigger}.service.d; do
    mkdir -p "$unit"
    printf '[Service]\nExecStartPre=-/bin/sh /gpuvet-reserve.sh\n' >"$unit/gpuvet.conf"
  done
}
)"}};

// The early hook serves the busybox init, and the drop-ins serve systemd, which brings no shell.
constexpr InitramfsFile k_mkinitcpio_files[] = {
    {"/etc/initcpio/install/gpuvet", R"(#!/bin/bash
build() {
  add_file /etc/gpuvet/reserve.sh /gpuvet-reserve.sh
  add_binary /usr/lib/initcpio/busybox /usr/lib/gpuvet/sh
  add_runscript
  local unit
  for unit in "$BUILDROOT"/etc/systemd/system/systemd-{modules-load,udev-trigger}.service.d; do
    mkdir -p "$unit"
    printf '[Service]\nExecStartPre=-/usr/lib/gpuvet/sh /gpuvet-reserve.sh\n' >"$unit/gpuvet.conf"
  done
}
)"},
    {"/etc/initcpio/hooks/gpuvet", R"(#!/usr/bin/ash
run_earlyhook() {
  /usr/lib/gpuvet/sh /gpuvet-reserve.sh
}
)"},
    {"/etc/mkinitcpio.conf.d/zz-gpuvet.conf", "HOOKS=(gpuvet \"${HOOKS[@]}\")\n"}};

constexpr InitramfsTool k_initramfs_tools[] = {
    {"initramfs-tools", "/usr/sbin/mkinitramfs", "/usr/sbin/update-initramfs -u -k all",
     k_initramfs_tools_files},
    {"mkinitcpio", "/usr/bin/mkinitcpio /etc/mkinitcpio.conf.d !preset-config", "/usr/bin/mkinitcpio -P",
     k_mkinitcpio_files},
    {"dracut", "/usr/bin/dracut !/run/ostree-booted !/usr/sbin/transactional-update",
     "/usr/bin/dracut -f --regenerate-all", k_dracut_files}};

std::string small_text(const Root& root, std::string_view path) {
  return root.read(path, 64 * k_kib).value_or("");
}

// Four bytes of attributes, and then UTF-16.
std::string loader_variable(const Root& root, std::string_view name) {
  auto text = small_text(
      root, fmt::format("/sys/firmware/efi/efivars/{}-4a67b082-0a4c-41cf-b6c7-440b29bb8c4f", name));
  std::erase(text.erase(0, 4), '\0');
  return text;
}

// GRUB sets LoaderInfo too, since 2.12.
bool booted_by_systemd(const Root& root) {
  return loader_variable(root, "LoaderInfo").starts_with("systemd-boot");
}

bool has_setting(std::string_view text, bool (*matches)(std::string_view name, std::string_view value)) {
  return std::ranges::any_of(split_lines(text), [&](std::string_view line) {
    return !trim(line).starts_with('#') && contains(line, "=") &&
           matches(trim(before(line, "=")), replace_all(trim(*after(line, "=")), "\"", ""));
  });
}

// mkinitcpio reads no drop-in when a preset names a configuration file.
bool preset_names_config(const Root& root) {
  const auto presets = root.list("/etc/mkinitcpio.d").value_or(std::vector<std::string>{});
  return std::ranges::any_of(presets, [&](const std::string& preset) {
    return preset.ends_with(".preset") &&
           has_setting(small_text(root, "/etc/mkinitcpio.d/" + preset),
                       [](std::string_view name, std::string_view) { return name.ends_with("_config"); });
  });
}

constexpr std::pair<std::string_view, bool (*)(const Root&)> k_signs[] = {
    {"systemd-boot", booted_by_systemd},
    {"grub",
     [](const Root& root) {
       return small_text(root, "/proc/cmdline").starts_with("BOOT_IMAGE=") && !booted_by_systemd(root);
     }},
    {"unified-image", [](const Root& root) { return !loader_variable(root, "StubInfo").empty(); }},
    // kernel-install puts the kernel's version in the name of each entry that it makes.
    {"generated-entry",
     [](const Root& root) {
       return contains(loader_variable(root, "LoaderEntrySelected"),
                       trim(small_text(root, "/proc/sys/kernel/osrelease")));
     }},
    {"suse-grub",
     [](const Root& root) {
       return has_setting(small_text(root, "/etc/sysconfig/bootloader"),
                          [](std::string_view name, std::string_view value) {
                            return name == "LOADER_TYPE" && (value == "grub2" || value == "grub2-efi");
                          });
     }},
    {"preset-config", preset_names_config}};

bool shows_signs(const Root& root, std::string_view signs) {
  return std::ranges::all_of(split_words(signs), [&](std::string_view sign) {
    const bool wanted = !sign.starts_with('!');
    sign.remove_prefix(wanted ? 0 : 1);
    const auto* named = std::ranges::find(k_signs, sign, [](const auto& row) { return row.first; });
    return wanted == (named != std::end(k_signs) ? named->second(root)
                                                 : ::access(root.resolve(sign).c_str(), F_OK) == 0);
  });
}

} // namespace

const BootHost& boot_host_named(std::string_view name) {
  return *std::ranges::find(std::begin(k_boot_hosts), std::end(k_boot_hosts) - 1, name, &BootHost::name);
}

const InitramfsTool* initramfs_tool_named(std::string_view name) {
  const auto* found = std::ranges::find(k_initramfs_tools, name, &InitramfsTool::name);
  return found == std::end(k_initramfs_tools) ? nullptr : found;
}

const BootHost& detect_boot_host(const Root& root) {
  return *std::ranges::find_if(k_boot_hosts,
                               [&](const BootHost& host) { return shows_signs(root, host.signs); });
}

const InitramfsTool* detect_initramfs_tool(const Root& root) {
  const auto* found = std::ranges::find_if(
      k_initramfs_tools, [&](const InitramfsTool& tool) { return shows_signs(root, tool.signs); });
  return found == std::end(k_initramfs_tools) ? nullptr : found;
}

std::vector<std::string> installed_kernels(const Root& root) {
  std::vector<std::string> kernels;
  for (const auto& version : root.list("/lib/modules").value_or(std::vector<std::string>{})) {
    for (const auto& image : {fmt::format("/lib/modules/{}/vmlinuz", version), "/boot/vmlinuz-" + version}) {
      if (is_regular_file(root.resolve(image))) {
        kernels.push_back(fmt::format("{} {}", version, image));
        break;
      }
    }
  }
  return kernels;
}

} // namespace gpuvet
