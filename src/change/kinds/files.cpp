#include "base/files.hpp"

#include "base/units.hpp"
#include "change/engine/lock.hpp"
#include "change/kinds/boot.hpp"
#include "change/plan/draft.hpp"
#include "evidence/collect_settings.hpp"

#include <algorithm>
#include <cerrno>

#include <unistd.h>

namespace gpuvet::change {
namespace {

Result<Json> content_value(const Reading& reading) {
  if (!reading && !reading.is(Error::Kind::absent)) {
    return Failure(reading.error());
  }
  return Json{{"content", reading ? Json(*reading) : Json()}};
}

std::string folder_of(const std::string& path) {
  return path.substr(0, path.rfind('/'));
}

Result<Written> sync_folder(const std::string& path) {
  TRY(sync_folder_of(path));
  return Written::done;
}

Result<> remove_file(const std::string& path) {
  return ::unlink(path.c_str()) == 0 || errno == ENOENT ? Result<>() : errno_failure(path, errno);
}

// The digest is that of the program which `detail` names.
Result<Written> write_program_copy(const Machine& machine, const Step& step) {
  const bool goes = step.after.at("content").is_null();
  return put_own_file(
      machine, step.target.name,
      goes ? Json() : Json(TRY(Root().read(field_in<std::string>(step.detail, "from"), 1024 * k_mib))));
}

// An earlier copy is not kept, and the program as it is now serves as well.
bool is_program_copy(const Json& present, const Json& wanted) {
  return wanted.at("content") == "any" ? !present.at("content").is_null() : present == wanted;
}

void aim_program_copy(const Saved& exact, Draft& draft) {
  Saved saved = exact;
  if (!saved.back.after.at("content").is_null()) {
    saved.back.after["content"] = "any";
  }
  aim_at_saved_file(saved, draft);
}

Result<Written> write_symlink(const Machine& machine, const Step& step) {
  const auto path = machine.root().resolve(step.target.name);
  TRY(explained(remove_file(path), {}));
  if (const Json& content = step.after.at("content"); !content.is_null()) {
    TRY(explained(make_folders(folder_of(path), 0755), {}));
    if (::symlink(content.get<std::string>().c_str(), path.c_str()) != 0) {
      return errno_failure(step.target.name, errno);
    }
  }
  return sync_folder(path);
}

// A link is removed before it is made again.
bool is_own_link(const Step* last, const Json& present) {
  return is_left_by(last, present) || (last->progress != Progress::done && present.at("content").is_null());
}

} // namespace

Result<Written> put_own_file(const Machine& machine, const std::string& name, const Json& content) {
  const auto path = machine.root().resolve(name);
  if (content.is_null()) {
    TRY(explained(remove_file(path), {}));
    // A folder of gpuvet's own goes with its last file. dracut would take an empty one for a module.
    const bool took_folder = folder_of(name).ends_with("gpuvet") && ::rmdir(folder_of(path).c_str()) == 0;
    return sync_folder(took_folder ? folder_of(path) : path);
  }
  const auto& bytes = content.get_ref<const std::string&>();
  const bool is_program = bytes.starts_with("#!") || bytes.starts_with("\177ELF");
  TRY(explained(make_folders(folder_of(path), 0755), {}));
  TRY(explained(write_file(path, bytes, is_program ? 0755 : 0644), {{EIO, "the disk did not take it"}}));
  return Written::done;
}

void aim_at_saved_file(const Saved& saved, Draft& draft) {
  if (!saved.is_met()) {
    draft.add(Phase::prepare, saved.back);
  }
}

std::vector<StepKind> file_step_kinds() {
  std::vector<StepKind> kinds{
      {.name = "file",
       .show =
           [](const Step&, const Json& value) {
             const Json& content = value.at("content");
             return content.is_null() ? "absent"
                                      : count_of(split_lines(content.get<std::string>()).size(), "line");
           },
       .read =
           [](const Machine& machine, const Step& step) {
             return content_value(machine.root().read(step.target.name, 4 * k_mib));
           },
       .write =
           [](const Machine& machine, const Step& step) {
             return put_own_file(machine, step.target.name, step.after.at("content"));
           },
       .aim = aim_at_saved_file},
      {.name = "symlink",
       .show = [](const Step&, const Json& value) -> std::string {
         return value.at("content").is_null() ? "absent" : field_in<std::string>(value, "content");
       },
       .read = [](const Machine& machine,
                  const Step& step) { return content_value(machine.root().read_link(step.target.name)); },
       .write = write_symlink,
       .aim = aim_at_saved_file,
       .is_own = is_own_link},
      {.name = "program",
       .show = [](const Step& step, const Json& value) -> std::string {
         if (value.at("content").is_null()) {
           return "absent";
         }
         return value == step.after ? "a copy of " + field_in<std::string>(step.detail, "from")
                                    : "a copy of gpuvet";
       },
       .read =
           [](const Machine& machine, const Step& step) {
             return content_value(digest_of_program(machine.root(), step.target.name));
           },
       .write = write_program_copy,
       .matches = is_program_copy,
       .aim = aim_program_copy}};
  std::ranges::move(boot_step_kinds(), std::back_inserter(kinds));
  return kinds;
}

Result<> add_file_step(Steps& steps, const Node& node, const std::string& path, const std::string& content) {
  Step step{.kind = std::ranges::count(paths::k_own_links, path) != 0 ? "symlink" : "file",
            .target = named_target(path),
            .before = TRY(content_value(node.settings.own_file(path)).within(path)),
            .after = {{"content", or_null(content)}}};
  if (step.before != step.after) {
    steps.push_back(std::move(step));
  }
  return {};
}

} // namespace gpuvet::change
