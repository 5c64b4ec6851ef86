#include "measure/llm/curl.hpp"

#include "nvidia/library.hpp"

namespace gpuvet::probe {

Result<Curl> Curl::load() {
  const Library library = TRY(Library::load(Root(), "libcurl.so.4"));
  Curl curl;
  std::string_view missing;
  const auto need = [&](const char* name, auto& function) {
    library.find(name, function);
    missing = function == nullptr ? name : missing;
  };
  need("curl_global_init", curl.global_init);
  need("curl_easy_init", curl.easy_init);
  need("curl_easy_setopt", curl.easy_setopt);
  need("curl_easy_getinfo", curl.easy_getinfo);
  need("curl_easy_strerror", curl.easy_strerror);
  need("curl_easy_cleanup", curl.easy_cleanup);
  need("curl_slist_append", curl.slist_append);
  need("curl_slist_free_all", curl.slist_free_all);
  need("curl_multi_init", curl.multi_init);
  need("curl_multi_add_handle", curl.multi_add_handle);
  need("curl_multi_remove_handle", curl.multi_remove_handle);
  need("curl_multi_perform", curl.multi_perform);
  need("curl_multi_info_read", curl.multi_info_read);
  need("curl_multi_cleanup", curl.multi_cleanup);
  // The newer call has the same signature, and does not spin while a name is being resolved.
  library.find("curl_multi_poll", curl.multi_wait);
  if (curl.multi_wait == nullptr) {
    need("curl_multi_wait", curl.multi_wait);
  }
  if (!missing.empty()) {
    return failure(Error::Kind::failed, "libcurl.so.4 has no {}", missing);
  }
  if (const int code = curl.global_init(k_global_default); code != ok) {
    return failure(Error::Kind::failed, "libcurl.so.4 does not start: {}", curl.easy_strerror(code));
  }
  return curl;
}

} // namespace gpuvet::probe
