#include "base/scanner.hpp"
#include "model/privacy/secret_shapes.hpp"

#include <algorithm>

namespace gpuvet {
namespace {

// clang-format off
constexpr std::string_view k_token_starts[] = {
    "hf_", "nvapi-", "sk-", "gsk_", "xai-", "r8_", "wandb_v1_",             // models and their hubs
    "ghp_", "gho_", "ghu_", "ghs_", "ghr_", "github_pat_", "glpat-", "glrt-", // forges
    "dckr_pat_", "npm_", "pypi-",                                           // registries
    "AKIA", "ASIA", "AIza", "ya29.", "GOCSPX-", "dop_v1_", "dapi",          // clouds
    "hvs.", "hvb.", "tskey-", "SWMTKN-", "K10", "AGE-SECRET-KEY-", "glsa_", // clusters
    "xoxb-", "xoxp-", "xoxa-", "xapp-", "hooks.slack.com/services/", "sk_live_", // services
    "eyJ", "LS0tLS1CRUdJTi",                                                // JSON and PEM in Base64
    "$1$", "$2a$", "$2b$", "$2y$", "$5$", "$6$", "$y$", "$apr1$", "$argon2", "grub.pbkdf2."}; // hashes
// clang-format on

bool is_small_letter(char c) {
  return c >= 'a' && c <= 'z';
}

bool is_capital_letter(char c) {
  return c >= 'A' && c <= 'Z';
}

bool in_base64(char c) {
  return is_alphanumeric(c) || c == '+' || c == '/' || c == '-' || c == '_';
}

// The token that `text` starts with, if its start is a known one. Names such as hf_hub_download and
// hf_models/Llama-3 are none.
std::string_view known_token(std::string_view text) {
  constexpr std::size_t shortest = 20;
  constexpr std::size_t sample = 64;
  const auto in_token = [&](char c) {
    return in_base64(c) || c == '.' || c == '=' || (text.starts_with('$') && (c == '$' || c == ','));
  };
  const auto head = Scanner(text.substr(0, sample)).take_while(in_token);
  const auto starts_it = [&](std::string_view start) {
    if (!head.starts_with(start)) {
      return false;
    }
    const auto rest = head.substr(start.size());
    const auto body = start.starts_with('$') ? rest : before(rest, "/");
    return start.size() + body.size() >= shortest &&
           std::ranges::any_of(body, [](char c) { return is_digit(c) || is_capital_letter(c); });
  };
  return head.size() >= shortest && std::ranges::any_of(k_token_starts, starts_it)
             ? Scanner(text).take_while(in_token)
             : "";
}

// As in DeepSeek-R1-Distill-Qwen-32B-AWQ. Base64 has a sign only at every thirtieth place.
bool has_only_short_parts(std::string_view run) {
  constexpr std::size_t long_part = 12;
  for (Scanner scanner(run); !scanner.done(); scanner.take_while(std::not_fn(is_alphanumeric))) {
    if (scanner.take_while(is_alphanumeric).size() >= long_part) {
      return false;
    }
  }
  return true;
}

// As in nvmlDeviceGetHandleByPciBusId_v2.
bool starts_like_function(std::string_view run) {
  Scanner scanner(run);
  return scanner.take_while(is_small_letter).size() >= 4 &&
         scanner.take_while(is_capital_letter).size() == 1 && scanner.take_while(is_small_letter).size() >= 2;
}

// Random letters change their case at every third step. Checksums, UUIDs and serial numbers keep theirs.
std::string_view random_run(std::string_view text, bool (*belongs)(char), std::size_t shortest) {
  Scanner scanner(text);
  const auto run = scanner.take_while(belongs);
  // Firmware has names such as CbsCmnGnbSMUDfCstatesRs0.
  if (run.size() < shortest || starts_like_function(run) || has_only_short_parts(run) ||
      scanner.skip("\":") || scanner.skip("\" :")) {
    return {};
  }
  std::size_t changes = 0;
  for (std::size_t at = 1; at < run.size(); ++at) {
    const auto [low, high] = std::minmax(run[at - 1], run[at]);
    changes += is_capital_letter(low) && is_small_letter(high) ? 1 : 0;
  }
  return changes * 8 >= run.size() && std::ranges::any_of(run, is_digit) && has_few_syllables(run) ? run : "";
}

// An escape is kept whole, so that JSON stays valid and \n does not join the next word.
std::size_t escape_length(std::string_view text) {
  if (text.starts_with("\\u")) {
    return 6;
  }
  return text.starts_with("\\x") ? 4 : 2;
}

} // namespace

bool has_few_syllables(std::string_view word) {
  std::size_t in_syllables = 0;
  for (Scanner scanner(word); !scanner.done(); scanner.take_while(std::not_fn(is_small_letter))) {
    const auto letters = scanner.take_while(is_small_letter).size();
    in_syllables += letters >= 3 ? letters : 0;
  }
  return in_syllables * 9 < word.size() * 5;
}

std::string without_tokens(std::string_view text) {
  std::string shown;
  bool inside_run = false; // Each run is tried once, which keeps the time linear.
  while (!text.empty()) {
    const bool starts_word = is_alphanumeric(text.front());
    auto secret = starts_word || text.starts_with('$') ? known_token(text) : "";
    secret = secret.empty() && starts_word && !inside_run ? random_run(text, in_base64, 32) : secret;
    secret = secret.empty() && starts_word ? random_run(text, is_alphanumeric, 24) : secret;
    auto part = secret.empty() ? Scanner(text).take_while(is_alphanumeric) : secret;
    part = part.empty() ? text.substr(0, text.starts_with('\\') ? escape_length(text) : 1) : part;
    inside_run = starts_word || (inside_run && in_base64(text.front()));
    shown += secret.empty() ? part : k_withheld;
    text.remove_prefix(part.size());
  }
  return shown;
}

std::string without_private_keys(std::string_view text) {
  constexpr std::string_view begin = "-----BEGIN ";
  constexpr std::string_view dashes = "-----";
  std::string shown;
  std::size_t copied = 0;
  for (auto at = text.find(begin); at != std::string_view::npos; at = text.find(begin, at + 1)) {
    const auto title = before(text.substr(at + begin.size()), dashes);
    const auto from = at + begin.size() + title.size() + dashes.size();
    if (at < copied || from > text.size() || !contains_any(title, {"PRIVATE KEY", "Static key"})) {
      continue;
    }
    // A key that was cut short has no END, and its lines go as random strings.
    if (const auto end = text.find(dashes, from);
        end != std::string_view::npos && text.substr(end).starts_with("-----END ")) {
      shown.append(text.substr(copied, from - copied)).append(k_withheld);
      copied = end;
    }
  }
  return shown.append(text.substr(copied));
}

} // namespace gpuvet
