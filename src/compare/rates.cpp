#include "compare/rates.hpp"

namespace gpuvet {

std::vector<MeasuredRate> measured_rates(const active::Results& results) {
  using active::Method;
  std::vector<MeasuredRate> rates;
  const auto add = [&](const active::Transfers& transfers, Method method, std::vector<pci::Address> gpus,
                       std::string name) {
    if (transfers.rate(method)) {
      const active::Transfer& transfer = transfers.at(method);
      rates.push_back({method, std::move(gpus), std::move(name), *transfer.rate, transfer.bytes});
    }
  };
  for (const active::GpuResult& gpu : results.gpus) {
    add(gpu.transfers, Method::to_gpu, {gpu.address}, "host->" + results.name(gpu.address));
    add(gpu.transfers, Method::from_gpu, {gpu.address}, results.name(gpu.address) + "->host");
  }
  for (const active::PairResult& pair : results.pairs) {
    if (pair.advertised && !pair.broken()) {
      add(pair.transfers, Method::copy, {pair.from, pair.to}, results.name(pair));
    }
  }
  const active::NcclRun* run = results.run(active::Variant::as_is);
  if (run != nullptr && run->bus_rate && !run->transfer.failed() && run->collective == "all-reduce") {
    const double bus = *run->bus_rate;
    const active::Spread samples = run->transfer.rate.value_or(active::Spread{});
    const auto scaled = [&](double rate) { return samples.median > 0 ? bus * rate / samples.median : bus; };
    rates.push_back({Method::all_reduce,
                     {},
                     "NCCL's all-reduce",
                     {bus, scaled(samples.low), scaled(samples.high)},
                     run->transfer.bytes,
                     run->ranks});
  }
  return rates;
}

bool is_too_short(std::uint64_t bytes, double rate) {
  constexpr double shortest_seconds = 100e-6;
  return bytes != 0 && static_cast<double>(bytes) < shortest_seconds * rate;
}

} // namespace gpuvet
