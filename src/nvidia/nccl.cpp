#include "nvidia/nccl.hpp"

#include "nvidia/library.hpp"

#include <dlfcn.h>

namespace gpuvet::nccl {
namespace {

void* as_address(cuda::Pointer pointer) {
  return reinterpret_cast<void*>(pointer); // NOLINT(performance-no-int-to-ptr): only the GPU follows it
}

} // namespace

Result<Nccl> Nccl::load(const Root& root, std::string_view name) {
  const auto library = TRY(Library::load(root, name));
  Nccl nccl;
#define GPUVET_NCCL_FIND(result, symbol, ...)                                                                \
  library.find(#symbol, nccl.m_api.symbol);                                                                  \
  if (nccl.m_api.symbol == nullptr) {                                                                        \
    return failure(Error::Kind::failed, "{} has no {}", k_library, #symbol);                                 \
  }
  GPUVET_NCCL_FUNCTIONS(GPUVET_NCCL_FIND)
#undef GPUVET_NCCL_FIND
  return nccl;
}

std::string Nccl::path() const {
  Dl_info found{};
  return ::dladdr(reinterpret_cast<void*>(m_api.ncclGetVersion), &found) != 0 ? found.dli_fname : k_library;
}

Result<> Nccl::check(const char* name, Status status) const {
  if (status == Status::success) {
    return {};
  }
  return failure(Error::Kind::failed, "{}: {} ({})", name, m_api.ncclGetErrorString(status),
                 static_cast<int>(status));
}

Result<std::string> Nccl::version() const {
  int code = 0;
  TRY(check("ncclGetVersion", m_api.ncclGetVersion(&code)));
  const int per_major = code < 10000 ? 1000 : 10000; // The code gained a digit in 2.9.
  return fmt::format("{}.{}.{}", code / per_major, code % per_major / 100, code % 100);
}

Result<UniqueId> Nccl::open_meeting() const {
  UniqueId meeting{};
  TRY(check("ncclGetUniqueId", m_api.ncclGetUniqueId(&meeting)));
  return meeting;
}

Result<Communicator> Nccl::connect(const UniqueId& meeting, int rank, int ranks) const {
  Communicator communicator = nullptr;
  TRY(check("ncclCommInitRank", m_api.ncclCommInitRank(&communicator, ranks, meeting, rank)));
  return communicator;
}

Result<> Nccl::all_reduce(const Rank& rank, std::size_t count) const {
  return check("ncclAllReduce",
               m_api.ncclAllReduce(as_address(rank.input), as_address(rank.output), count, DataType::uint32,
                                   Operation::sum, rank.communicator, rank.stream));
}

} // namespace gpuvet::nccl
