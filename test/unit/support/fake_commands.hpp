#pragma once

#include <memory>
#include <string>

#include "rq/base/shell.hpp"
#include "rq/scheduler/registry.hpp"
#include "support/test.hpp"

namespace rq::test {

/// A back end whose commands are short scripts that a test writes.
class FakeCommands {
 public:
  explicit FakeCommands(std::string_view backend, decltype(SiteSettings::dialect) dialect = {})
      : scheduler_(backend_named(backend).connect(
            {.site = {.command_dir = folder.path().string(), .dialect = std::move(dialect)},
             .state_folder = folder.path() / "state"})) {}

  Scheduler* operator->() const { return scheduler_.get(); }
  Scheduler& operator*() const { return *scheduler_; }

  /// The script's calls are noted.
  void answer(const std::string& name, const std::string& script) const {
    folder.write_program(name, "echo \"${0##*/} $*\" >>\"${0%/*}/calls\"\n" + script);
  }

  /// A line for each call since the last look.
  std::string calls() const {
    std::string text = os::read_file(folder.path() / "calls").value_or("");
    os::remove_tree(folder.path() / "calls");
    return text;
  }

  /// The arguments that a submission would be sent with.
  std::string words(const Submission& submission) const {
    return join(scheduler_->prepare(submission).argv, " ");
  }

  SubmitAnswer submit() const {
    const Submission submission{.name = "job", .directory = folder.path(), .folder = folder.path() / "spool"};
    return scheduler_->submit(submission, scheduler_->prepare(submission));
  }

  ScratchFolder folder;

 private:
  std::unique_ptr<Scheduler> scheduler_;
};

}  // namespace rq::test
