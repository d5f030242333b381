#include "usage/digest.hpp"

#include <fcntl.h>
#include <sys/stat.h>

#include <filesystem>

#include <fmt/format.h>

#include "rq/alerts/mail_message.hpp"
#include "rq/base/error.hpp"
#include "rq/os/files.hpp"

namespace rq::cli {
namespace {

void refuse_own_files(const ReportInput& input, const Path& file) {
  std::vector<Path> own = input.profile().files;
  own.push_back(input.ledger().path());
  for (const Path& path : own) {
    if (std::error_code missing; std::filesystem::equivalent(file, path, missing)) {
      throw InputError(fmt::format("--html would overwrite {}; name another file", path.string()));
    }
  }
}

// A page is often for a web server, so unlike rq's own files it gets the mode that any new file would.
void write_page(const Path& file, const std::string& page) {
  const auto failure = [&] {
    return Error(fmt::format("cannot write {}: {}", file.string(), os::last_error()));
  };
  const os::Descriptor target(open(file.c_str(), O_WRONLY | O_CREAT | O_CLOEXEC, 0666));
  struct stat found{};
  if (!target || fstat(target.get(), &found) != 0) throw failure();
  if (!S_ISREG(found.st_mode)) {
    if (!os::write_all(target.get(), page)) throw failure();
    return;
  }
  const Path real = std::filesystem::canonical(file);
  os::write_file(real, page);
  if (chmod(real.c_str(), found.st_mode & ACCESSPERMS) != 0) throw failure();
}

}  // namespace

void deliver_digest(ReportInput& input, const Scope& scope, const DigestOptions& options, Console& console) {
  const Notify& notify = input.profile().notify;
  if (!options.file.empty()) refuse_own_files(input, options.file);
  std::vector<BudgetForecast> budgets;
  if (!options.omitted.contains(Section::budgets)) budgets = gather_budgets(input, scope.now, scope.range);
  FrictionReport friction;
  if (!options.omitted.contains(Section::friction)) friction = gather_friction(input, scope);
  AdviceSource advice = input.advice();
  const Digest digest =
      gather_digest(advice, scope, options.omitted, std::move(budgets), std::move(friction));
  const std::string page = digest_page(digest);
  const auto mail = [&] {
    if (options.mail) send_mail(notify, {digest_headline(digest), digest_text(digest), page});
  };
  try {
    if (options.file == "-") {
      console.print(page);
    } else if (!options.file.empty()) {
      write_page(options.file, page);
    }
  } catch (const Error&) {
    mail();
    throw;
  }
  mail();
}

}  // namespace rq::cli
