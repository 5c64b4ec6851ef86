// The part of libcurl's ABI that the probe uses. It has not changed since 7.28.
#pragma once

#include "base/result.hpp"

namespace gpuvet::probe {

struct Curl {
  struct Easy;
  struct Multi;
  struct List;

  struct Message {
    int kind;
    Easy* easy;
    union {
      void* unused;
      int code;
    } outcome;
  };

  enum Option : int {
    follow_location = 52,
    http_version = 84,
    no_signal = 99,
    timeout_ms = 155,
    write_data = 10001,
    url = 10002,
    proxy = 10004,
    error_buffer = 10010,
    post_fields = 10015,
    user_agent = 10018,
    http_header = 10023,
    ca_info = 10065,
    ca_path = 10097,
    write_function = 20011,
  };
  enum Info : int { response_code = 0x200002, redirect_url = 0x10001f };
  enum Code : int {
    ok = 0,
    malformed_url = 3,
    timed_out = 28,
    tls_handshake = 35,
    old_untrusted_peer = 51,
    untrusted_peer = 60,
    bad_ca_file = 77,
  };
  static constexpr long k_http_1_1 = 2;
  static constexpr long k_global_default = 3;
  static constexpr std::size_t k_error_size = 256;

  // Always the host's own, also on a simulated server.
  static Result<Curl> load();

  int (*global_init)(long flags) = nullptr;
  Easy* (*easy_init)() = nullptr;
  int (*easy_setopt)(Easy*, Option, ...) = nullptr;
  int (*easy_getinfo)(Easy*, Info, ...) = nullptr;
  const char* (*easy_strerror)(int code) = nullptr;
  void (*easy_cleanup)(Easy*) = nullptr;
  List* (*slist_append)(List*, const char* text) = nullptr;
  void (*slist_free_all)(List*) = nullptr;
  Multi* (*multi_init)() = nullptr;
  int (*multi_add_handle)(Multi*, Easy*) = nullptr;
  int (*multi_remove_handle)(Multi*, Easy*) = nullptr;
  int (*multi_perform)(Multi*, int* running) = nullptr;
  int (*multi_wait)(Multi*, void* extra, unsigned count, int milliseconds, int* ready) = nullptr;
  Message* (*multi_info_read)(Multi*, int* left) = nullptr;
  int (*multi_cleanup)(Multi*) = nullptr;
};

} // namespace gpuvet::probe
