#include "simulated_server.hpp"

#include <cstdlib>
#include <fstream>
#include <stdexcept>

namespace gpuvet {

SimulatedServer::SimulatedServer(std::string_view description) {
  std::string folder = std::filesystem::temp_directory_path() / "gpuvet-test.XXXXXX";
  if (::mkdtemp(folder.data()) == nullptr) {
    throw std::runtime_error("cannot make " + folder);
  }
  m_folder = folder;
  std::ofstream(m_folder / "server.yaml") << description;
  const auto command =
      fmt::format("GPUVET_BUILD='{0}' '{1}/scripts/sim' --state '{2}/root' '{2}/server.yaml' true",
                  GPUVET_BUILD_FOLDER, GPUVET_SOURCE_FOLDER, folder);
  if (std::system(command.c_str()) != 0) {
    std::filesystem::remove_all(m_folder);
    throw std::runtime_error("the simulator refused the description");
  }
}

SimulatedServer::~SimulatedServer() {
  std::error_code ignored;
  std::filesystem::remove_all(m_folder, ignored);
}

} // namespace gpuvet
