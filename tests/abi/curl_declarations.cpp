// Compiles only if gpuvet's libcurl declarations agree with curl's header. scripts/check-abi compiles it.

#include "counterpart.hpp"
#include "measure/llm/curl.hpp"

#include <curl/curl.h>

namespace gpuvet {

using probe::Curl;

SAME_TYPE(Curl::Message, CURLMsg);
static_assert(offsetof(Curl::Message, kind) == offsetof(CURLMsg, msg));
static_assert(offsetof(Curl::Message, easy) == offsetof(CURLMsg, easy_handle));
static_assert(offsetof(Curl::Message, outcome.code) == offsetof(CURLMsg, data.result));
static_assert(sizeof(CURLcode) == sizeof(int) && sizeof(CURLMcode) == sizeof(int));
static_assert(std::is_same_v<decltype(curl_multi_poll), decltype(curl_multi_wait)>);

SAME_VALUE(Curl::k_http_1_1, CURL_HTTP_VERSION_1_1);
SAME_VALUE(Curl::k_global_default, CURL_GLOBAL_DEFAULT);
SAME_VALUE(Curl::k_error_size, CURL_ERROR_SIZE);
SAME_VALUE(Curl::ok, CURLM_OK);

void check_values(Curl::Option value) {
  switch (value) {
    SAME_CASE(Curl::follow_location, CURLOPT_FOLLOWLOCATION);
    SAME_CASE(Curl::http_version, CURLOPT_HTTP_VERSION);
    SAME_CASE(Curl::no_signal, CURLOPT_NOSIGNAL);
    SAME_CASE(Curl::timeout_ms, CURLOPT_TIMEOUT_MS);
    SAME_CASE(Curl::write_data, CURLOPT_WRITEDATA);
    SAME_CASE(Curl::url, CURLOPT_URL);
    SAME_CASE(Curl::proxy, CURLOPT_PROXY);
    SAME_CASE(Curl::error_buffer, CURLOPT_ERRORBUFFER);
    SAME_CASE(Curl::post_fields, CURLOPT_POSTFIELDS);
    SAME_CASE(Curl::user_agent, CURLOPT_USERAGENT);
    SAME_CASE(Curl::http_header, CURLOPT_HTTPHEADER);
    SAME_CASE(Curl::ca_info, CURLOPT_CAINFO);
    SAME_CASE(Curl::ca_path, CURLOPT_CAPATH);
    SAME_CASE(Curl::write_function, CURLOPT_WRITEFUNCTION);
  }
}

void check_values(Curl::Info value) {
  switch (value) {
    SAME_CASE(Curl::response_code, CURLINFO_RESPONSE_CODE);
    SAME_CASE(Curl::redirect_url, CURLINFO_REDIRECT_URL);
  }
}

void check_values(Curl::Code value) {
  switch (value) {
    SAME_CASE(Curl::ok, CURLE_OK);
    SAME_CASE(Curl::malformed_url, CURLE_URL_MALFORMAT);
    SAME_CASE(Curl::timed_out, CURLE_OPERATION_TIMEDOUT);
    SAME_CASE(Curl::tls_handshake, CURLE_SSL_CONNECT_ERROR);
    SAME_CASE(Curl::old_untrusted_peer, CURLE_OBSOLETE51);
    SAME_CASE(Curl::untrusted_peer, CURLE_PEER_FAILED_VERIFICATION);
    SAME_CASE(Curl::bad_ca_file, CURLE_SSL_CACERT_BADFILE);
  }
}

} // namespace gpuvet
