#include "support.hpp"

#include <cstdlib>
#include <filesystem>
#include <fstream>

namespace gpuvet::fuzz {
namespace {

std::string with_folders_made(std::string path) {
  std::filesystem::create_directories(std::filesystem::path(path).parent_path());
  return path;
}

} // namespace

Scratch::Scratch() {
  // In memory where that can be had, since each input gets a folder.
  auto folder = fmt::format("{}/gpuvet-fuzz-XXXXXX", std::filesystem::is_directory("/dev/shm")
                                                         ? "/dev/shm"
                                                         : std::filesystem::temp_directory_path().string());
  require(::mkdtemp(folder.data()) != nullptr, "a temporary folder can be made");
  m_root = Root(std::move(folder));
}

Scratch::~Scratch() {
  std::error_code ignored;
  std::filesystem::remove_all(m_root.resolve(""), ignored);
}

std::string Scratch::put(std::string_view path, std::string_view bytes) const {
  auto real = with_folders_made(m_root.resolve(path));
  require((std::ofstream(real) << bytes << std::flush).good(), "a temporary file can be written");
  return real;
}

void Scratch::link(std::string_view path, std::string_view target) const {
  std::filesystem::create_symlink(target, with_folders_made(m_root.resolve(path)));
}

} // namespace gpuvet::fuzz
