#include "nvidia/nccl.hpp"

#include "nvidia/library.hpp"

namespace gpuvet::nccl {
namespace {

void* as_address(cuda::Pointer pointer) {
  return reinterpret_cast<void*>(pointer); // NOLINT(performance-no-int-to-ptr): only the GPU follows it
}

} // namespace

Result<Nccl> Nccl::load(const Root& root) {
  const auto library = TRY(Library::load(root, k_library));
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

Result<std::vector<Communicator>> Nccl::connect(const std::vector<int>& ordinals) const {
  std::vector<Communicator> communicators(ordinals.size());
  TRY(check("ncclCommInitAll",
            m_api.ncclCommInitAll(communicators.data(), static_cast<int>(ordinals.size()), ordinals.data())));
  return communicators;
}

Result<> Nccl::all_reduce(std::span<const Rank> ranks, std::size_t count) const {
  // Outside a group, the first rank's call would wait for the others.
  TRY(check("ncclGroupStart", m_api.ncclGroupStart()));
  for (const Rank& rank : ranks) {
    TRY(check("ncclAllReduce",
              m_api.ncclAllReduce(as_address(rank.input), as_address(rank.output), count, DataType::uint32,
                                  Operation::sum, rank.communicator, rank.stream)));
  }
  return check("ncclGroupEnd", m_api.ncclGroupEnd());
}

} // namespace gpuvet::nccl
