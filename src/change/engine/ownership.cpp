#include "change/engine/ownership.hpp"

#include <cerrno>

#include <sys/stat.h>
#include <unistd.h>

namespace gpuvet::change {
namespace {

bool others_can_write(const struct stat& status) {
  return (status.st_mode & (S_IWGRP | S_IWOTH)) != 0;
}

bool is_another_users(const struct stat& status) {
  return status.st_uid != 0 && status.st_uid != ::geteuid();
}

} // namespace

Result<> check_trusted(std::string path) {
  // Either ending would make lstat follow a link.
  while (path.size() > 1 && (path.ends_with('/') || path.ends_with("/."))) {
    path.pop_back();
  }
  struct stat status{};
  if (::lstat(path.c_str(), &status) != 0) {
    return errno == ENOENT ? Result<>() : errno_failure(path, errno);
  }
  if (S_ISLNK(status.st_mode)) {
    return invalid("{}: it is a link, and gpuvet keeps no state through links", path);
  }
  if (is_another_users(status)) {
    return invalid("{}: it belongs to user {}, who could forge gpuvet's state; check it, and give it to root",
                   path, status.st_uid);
  }
  if (others_can_write(status)) {
    return invalid("{}: others can write to it, and so forge gpuvet's state; check it, and run `chmod go-w`",
                   path);
  }
  return {};
}

std::optional<std::string> replaceable_through(std::string absolute_path) {
  for (; absolute_path.starts_with('/'); absolute_path.resize(absolute_path.rfind('/'))) {
    struct stat status{};
    if (::stat(absolute_path.c_str(), &status) != 0) {
      continue;
    }
    const bool is_sticky = S_ISDIR(status.st_mode) && (status.st_mode & S_ISVTX) != 0;
    if (is_another_users(status) || (others_can_write(status) && !is_sticky)) {
      return absolute_path;
    }
  }
  return std::nullopt;
}

} // namespace gpuvet::change
