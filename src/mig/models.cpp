#include "mig/models.hpp"

#include "base/scanner.hpp"
#include "base/units.hpp"

#include <algorithm>

namespace gpuvet::mig {
namespace {

// From `nvidia-smi mig -lgip` and `-lgipp`; memory varies a little between drivers. A model has its PCI
// device ids. A profile has NVML's index, its id, the most instances, MiB, SMs, its size in memory units, and
// its starts. The boards that only mig-parted's files name have no memory or SMs here, and "like" gives one
// the names, ids and starts of another.
constexpr std::string_view k_models = R"(
model A100-40GB seen 20b0 20b1 20f1
1g.5gb          0  19  7    4864   14   1  0 1 2 3 4 5 6
1g.5gb+me       7  20  1    4864   14   1  0 1 2 3 4 5 6
1g.10gb         9  15  4    9856   14   2  0 2 4 6
2g.10gb         1  14  3    9856   28   2  0 2 4
3g.20gb         2   9  2   19968   42   4  0 4
4g.20gb         3   5  1   19968   56   4  0
7g.40gb         4   0  1   40192   98   8  0
model A100-80GB assumed 20b2 20b5
1g.10gb         0  19  7    9728   14   1  0 1 2 3 4 5 6
1g.10gb+me      7  20  1    9728   14   1  0 1 2 3 4 5 6
1g.20gb         9  15  4       -    -   2  0 2 4 6
2g.20gb         1  14  3   19968   28   2  0 2 4
3g.40gb         2   9  2   40192   42   4  0 4
4g.40gb         3   5  1   40192   56   4  0
7g.80gb         4   0  1   80896   98   8  0
model A30 seen 20b7
1g.6gb          0  14  4    5952   14   1  0 1 2 3
1g.6gb+me       7  21  1    5952   14   1  0 1 2 3
2g.12gb         1   5  2   11968   28   2  0 2
2g.12gb+me      8   6  1   11968   28   2  0 2
4g.24gb         3   0  1   24000   56   4  0
model H100-80GB-SXM seen 2330
1g.10gb         0  19  7    9984   16   1  0 1 2 3 4 5 6
1g.10gb+me      7  20  1    9984   16   1  0 1 2 3 4 5 6
1g.20gb         9  15  4   20096   26   2  0 2 4 6
2g.20gb         1  14  3   20096   32   2  0 2 4
3g.40gb         2   9  2   40448   60   4  0 4
4g.40gb         3   5  1   40448   64   4  0
7g.80gb         4   0  1   81152  132   8  0
model H100-80GB-PCIe seen 2331
1g.10gb         0  19  7    9984   14   1  0 1 2 3 4 5 6
1g.10gb+me      7  20  1    9984   14   1  0 1 2 3 4 5 6
1g.20gb         9  15  4   20096   14   2  0 2 4 6
2g.20gb         1  14  3   20096   30   2  0 2 4
3g.40gb         2   9  2   40448   46   4  0 4
4g.40gb         3   5  1   40448   62   4  0
7g.80gb         4   0  1   81152  114   8  0
model H100-NVL-94GB seen 2321
1g.12gb         0  19  7   11008   16   1  0 1 2 3 4 5 6
1g.12gb+me      7  20  1   11008   16   1  0 1 2 3 4 5 6
1g.24gb         9  15  4   22144   26   2  0 2 4 6
2g.24gb         1  14  3   22144   32   2  0 2 4
3g.47gb         2   9  2   47488   60   4  0 4
4g.47gb         3   5  1   47488   64   4  0
7g.94gb         4   0  1   95360  132   8  0
model GH200-96GB assumed 2342
1g.12gb         0  19  7   11264   16   1  0 1 2 3 4 5 6
1g.12gb+me      7  20  1   11264   16   1  0 1 2 3 4 5 6
1g.24gb         9  15  4   23552   26   2  0 2 4 6
2g.24gb         1  14  3   23552   32   2  0 2 4
3g.48gb         2   9  2   47616   60   4  0 4
4g.48gb         3   5  1   47616   64   4  0
7g.96gb         4   0  1   95232  132   8  0
model H200-141GB assumed 2335 233b
1g.18gb         0  19  7   16384   16   1  0 1 2 3 4 5 6
1g.18gb+me      7  20  1   16384   16   1  0 1 2 3 4 5 6
1g.35gb         9  15  4   33024   26   2  0 2 4 6
2g.35gb         1  14  3   33024   32   2  0 2 4
3g.71gb         2   9  2   71168   60   4  0 4
4g.71gb         3   5  1   71168   64   4  0
7g.141gb        4   0  1  143104  132   8  0
model B200 assumed 2901
1g.23gb         0  19  7   20992   18   1  0 1 2 3 4 5 6
1g.23gb+me      7  20  1   20992   18   1  0 1 2 3 4 5 6
1g.45gb         9  15  4   45312   30   2  0 2 4 6
2g.45gb         1  14  3   45312   36   2  0 2 4
3g.90gb         2   9  2   91648   72   4  0 4
4g.90gb         3   5  1   91648   72   4  0
7g.180gb        4   0  1  182784  148   8  0
model GB200 assumed 2941
1g.23gb         0  19  7   22528   18   1  0 1 2 3 4 5 6
1g.23gb+me      7  20  1   22528   18   1  0 1 2 3 4 5 6
1g.47gb         9  15  4   46592   32   2  0 2 4 6
2g.47gb         1  14  3   46592   38   2  0 2 4
3g.93gb         2   9  2   93696   72   4  0 4
4g.93gb         3   5  1   93696   76   4  0
7g.186gb        4   0  1  188416  152   8  0
model B300 assumed 3182
1g.34gb         0  19  7       -   18   1  0 1 2 3 4 5 6
1g.34gb+me      7   -  1       -    -   1  0 1 2 3 4 5 6
1g.67gb         9   -  4       -   30   2  0 2 4 6
2g.67gb         1   -  3       -    -   2  0 2 4
3g.135gb        2   -  2       -    -   4  0 4
4g.135gb        3   -  1       -    -   4  0
7g.269gb        4   -  1       -    -   8  0
model RTX-PRO-6000-Blackwell seen 2bb1 2bb4 2bb5
1g.24gb         0  14  4   24192   46   3  0 3 6 9
1g.24gb+me      7  21  1   24192   46   3  0 3 6 9
1g.24gb+gfx    10  47  4   24192   46   3  0 3 6 9
1g.24gb+me.all 15  65  1   24192   46   3  0 3 6 9
1g.24gb-me     13  67  4   24192   46   3  0 3 6 9
2g.48gb         1   5  2   48512   94   6  0 6
2g.48gb+gfx    11  35  2   48512   94   6  0 6
2g.48gb+me.all 16  64  1   48512   94   6  0 6
2g.48gb-me     14  66  2   48512   94   6  0 6
4g.96gb         3   0  1   97280  188  12  0
4g.96gb+gfx    12  32  1   97280  188  12  0
model GH200-144GB assumed 2348
1g.18gb         0  19  7       -    -   1  0 1 2 3 4 5 6
1g.18gb+me      7  20  1       -    -   1  0 1 2 3 4 5 6
1g.36gb         9  15  4       -    -   2  0 2 4 6
2g.36gb         1  14  3       -    -   2  0 2 4
3g.72gb         2   9  2       -    -   4  0 4
4g.72gb         3   5  1       -    -   4  0
7g.144gb        4   0  1       -    -   8  0
model GB300 assumed 31c2
1g.35gb         0  19  7       -    -   1  0 1 2 3 4 5 6
1g.35gb+me      7  20  1       -    -   1  0 1 2 3 4 5 6
1g.70gb         9  15  4       -    -   2  0 2 4 6
2g.70gb         1  14  3       -    -   2  0 2 4
3g.139gb        2   9  2       -    -   4  0 4
4g.139gb        3   5  1       -    -   4  0
7g.278gb        4   0  1       -    -   8  0
model A800-40GB assumed 20bd 20f6
like A100-40GB
model A800-80GB assumed 20f3 20f5
like A100-80GB
model H800-80GB assumed 2322 2324
like H100-80GB-SXM
model H800-NVL-94GB assumed 233a
like H100-NVL-94GB
model H100-96GB assumed 233d
like GH200-96GB
model H20 assumed 2329
like GH200-96GB
)";

Profile profile_in_row(std::string_view name, Scanner row) {
  const auto field = [&] { return Scanner(row.word()).decimal<int>(); };
  Profile profile{.name = std::string(name), .slices = Scanner(name).decimal<int>().value_or(0)};
  profile.index = field().value_or(0);
  profile.id = Scanner(row.word()).decimal<unsigned>();
  profile.limit = field().value_or(0);
  if (const auto mib = field()) {
    profile.memory = *mib * k_mib;
  }
  profile.sms = field();
  profile.size = field().value_or(0);
  while (const auto start = field()) {
    profile.starts.push_back(*start);
  }
  return profile;
}

} // namespace

std::vector<Model> known_models() {
  std::vector<Model> models;
  for (const auto line : split_lines(trim(k_models))) {
    Scanner row(line);
    const auto first = row.word();
    if (first == "like") {
      models.back().profiles = std::ranges::find(models, row.word(), &Model::name)->profiles;
      for (Profile& profile : models.back().profiles) {
        profile.memory.reset();
        profile.sms.reset();
      }
      continue;
    }
    if (first != "model") {
      models.back().profiles.push_back(profile_in_row(first, row));
      continue;
    }
    Model& model = models.emplace_back(Model{std::string(row.word())});
    model.placements_seen = row.word() == "seen";
    while (const auto id = Scanner(row.word()).hex<std::uint16_t>()) {
      model.device_ids.push_back(*id);
    }
  }
  return models;
}

Result<Model> find_model(std::string_view name) {
  const auto models = known_models();
  const auto wanted = to_lower(name);
  std::vector<std::string> all;
  std::vector<std::string> matching;
  for (const Model& model : models) {
    if (to_lower(model.name) == wanted) {
      return model;
    }
    all.push_back(model.name);
    // Whole words only: an H20 is no H200.
    if (contains("-" + to_lower(model.name) + "-", "-" + wanted + "-")) {
      matching.push_back(model.name);
    }
  }
  if (matching.size() == 1) {
    return *std::ranges::find(models, matching.front(), &Model::name);
  }
  return matching.empty() ? invalid("there is no table for '{}', only for {}", name, join(all, ", "))
                          : invalid("'{}' could be {}", name, join(matching, " or "));
}

std::optional<Model> model_of(std::uint16_t device_id) {
  for (Model& model : known_models()) {
    if (std::ranges::count(model.device_ids, device_id) != 0) {
      return std::move(model);
    }
  }
  return std::nullopt;
}

} // namespace gpuvet::mig
