#include "rq/profile/profile.hpp"

#include <algorithm>
#include <unordered_map>

#include <fmt/format.h>

#include "rq/input/text_reader.hpp"
#include "rq/profile/table_reader.hpp"

namespace rq {
namespace {

constexpr Bytes max_profile_size = MiB * 16;
constexpr std::size_t max_profile_files = 100;
constexpr std::size_t max_profile_queues = 10'000;
/// toml++ follows a dotted key by recursion.
constexpr std::ptrdiff_t max_dots_in_a_key = 200;

// A profile names commands to run, so whoever can write it can act as its reader.
void refuse_if_public(const Path& file) {
  namespace fs = std::filesystem;
  std::error_code ignored;
  const fs::file_status status = fs::status(file, ignored);
  if (fs::is_regular_file(status) && (status.permissions() & fs::perms::others_write) != fs::perms::none) {
    throw InputError(fmt::format(
        "anyone may write {0}, and a profile names commands to run; try: chmod o-w {0}", file.string()));
  }
}

// Reads a file and its includes into one profile.
class ProfileBuilder {
 public:
  explicit ProfileBuilder(const Dialects& dialects) : dialects_(dialects) {}

  void add_file(const Path& file) {
    std::error_code ignored;
    const Path identity = std::filesystem::weakly_canonical(file, ignored);
    if (std::ranges::count(open_files_, identity) > 0) throw InputError(file.string() + " includes itself");
    // Read twice, its limits would be listed twice and it would undo what came between.
    if (std::ranges::count(seen_files_, identity) > 0) return;
    if (seen_files_.size() >= max_profile_files) {
      throw InputError(fmt::format("a profile may have at most {} files", max_profile_files));
    }
    refuse_if_public(file);
    const std::string text = read_text_file(file.string(), max_profile_size);
    seen_files_.push_back(identity);
    open_files_.push_back(identity);
    add_text(text, file.string());
    open_files_.pop_back();
  }

  void add_text(std::string_view text, const std::string& file) {
    const auto document = parse_toml(text, file);
    if (document) {
      TableReader(*document, "", file, problems_).read_all([&](TableReader& top) {
        read_sections(top, file);
      });
    }
    profile_.files.emplace_back(file);
    profile_.fingerprint.add(text);
  }

  ProfileReading finish() && {
    profile_.classes = Classes(std::move(classes_));
    if (profile_.site.scheduler.empty() && dialect_settings_.size() == 1) {
      profile_.site.scheduler = dialect_settings_.begin()->first;
    }
    profile_.site.dialect = dialect_settings_[profile_.site.scheduler];
    check_references();
    const auto place = [&](const Problem& problem) {
      return std::pair{std::ranges::find(profile_.files, Path(problem.source.file)), problem.source.line};
    };
    std::ranges::stable_sort(problems_, {}, place);
    return {std::move(profile_), std::move(problems_)};
  }

 private:
  std::optional<toml::table> parse_toml(std::string_view text, const std::string& file) {
    std::size_t number = 0;
    for (const std::string_view line : split_lines(text)) {
      ++number;
      const std::string_view key = line.substr(0, line.rfind('='));
      if (std::ssize(key) > max_dots_in_a_key && !trim(key).starts_with('#') &&
          std::ranges::count(key, '.') > max_dots_in_a_key) {
        problems_.push_back({{file, number, 1}, fmt::format("a key has over {} parts", max_dots_in_a_key)});
        return std::nullopt;
      }
    }
    try {
      return toml::parse(text);
    } catch (const toml::parse_error& error) {
      const toml::source_position at = error.source().begin;
      const char* const hint = contains(error.description(), "utf-8")
                                   ? "save the file as UTF-8"
                                   : "sizes, durations and other text need quotes";
      problems_.push_back({{file, at.line, at.column},
                           fmt::format("this is not valid TOML: {} ({})", error.description(), hint)});
      return std::nullopt;
    }
  }

  void read_sections(TableReader& top, const std::string& file) {
    top.with("include", [&](const Setting& value) {
      for (const std::string& path : value.texts()) add_file(resolve_path(path, file));
    });
    top.table("site",
              [&](TableReader& table) { read_site(table, profile_.site, dialects_, dialect_settings_); });
    top.table("defaults", [&](TableReader& table) {
      defaults_source_ = table.source();
      read_layer(table, profile_.defaults);
    });
    top.table("margin", [&](TableReader& table) { read_margin(table, profile_.margin); });
    top.named_tables("queue", [&](const std::string& name, TableReader& table) {
      if (profile_.queues.size() >= max_profile_queues) {
        throw InputError(fmt::format("a profile may have at most {} queues", max_profile_queues));
      }
      read_queue(table, find_or_add(profile_.queues, name));
    });
    top.table_list("policy",
                   [&](TableReader& table) { read_policy(table, profile_.policies.emplace_back()); });
    classes_.reserve(classes_.size() + top.count_in("class"));
    top.named_tables("class", [&](const std::string& glob, TableReader& table) {
      const auto [entry, is_new] = class_positions_.emplace(glob, classes_.size());
      if (is_new) classes_.push_back({.glob = Glob(glob)});
      read_class(table, classes_[entry->second]);
    });
    top.table_list("limit", [&](TableReader& table) { read_limit(table, profile_.limits); });
    top.named_tables("pool", [&](const std::string& name, TableReader& table) {
      read_pool(table, find_or_add(profile_.pools, name));
    });
    top.table("notify", [&](TableReader& table) { read_notify(table, profile_.notify); });
    top.table("sizing", [&](TableReader& table) {
      table.read("failure_cost", profile_.sizing.failure_cost, &Setting::real);
    });
  }

  void check_references() {
    for (const Pool& pool : profile_.pools) check_pool(pool, profile_, problems_);
    // Without queues of its own, a profile gets the scheduler's later.
    if (profile_.queues.empty()) return;
    const Strings names = profile_.queue_names();
    const auto check = [&](const std::string& pattern, const Source& source) {
      const auto matches = [&](const std::string& name) { return glob_matches(pattern, name); };
      if (pattern.empty() || std::ranges::any_of(names, matches)) return;
      const Problem problem{source, "there is no queue " + in_quotes(pattern) + suggest(pattern, names)};
      if (problems_.empty() || problems_.back().text() != problem.text()) problems_.push_back(problem);
    };
    check(profile_.defaults.queue, defaults_source_);
    for (const Limit& limit : profile_.limits) check(limit.queue ? limit.queue->pattern() : "", limit.source);
    for (const JobClass& job_class : profile_.classes.all()) {
      check(job_class.layer.queue, job_class.source);
      for (const Rule& rule : job_class.rules) check(rule.layer.queue, rule.source);
    }
  }

  const Dialects& dialects_;
  Profile profile_;
  std::vector<Problem> problems_;
  std::vector<JobClass> classes_;
  std::unordered_map<std::string, std::size_t> class_positions_;
  std::map<std::string, decltype(SiteSettings::dialect)> dialect_settings_;
  Source defaults_source_;
  std::vector<Path> open_files_;
  std::vector<Path> seen_files_;
};

}  // namespace

const Queue* Profile::find_queue(std::string_view name) const {
  const auto found = std::ranges::find(queues, name, &Queue::name);
  return found == queues.end() ? nullptr : &*found;
}

Strings Profile::queue_names() const {
  Strings names;
  for (const Queue& queue : queues) names.push_back(queue.name);
  return names;
}

std::string Problem::text() const {
  if (source.line == 0) return message;
  return fmt::format("{}:{}:{}: {}", source.file, source.line, source.column, message);
}

Profile ProfileReading::checked() && {
  if (problems.empty()) return std::move(profile);
  Strings lines;
  for (const Problem& problem : problems) lines.push_back(problem.text());
  throw InputError(join(lines, "\n"));
}

ProfileReading read_profile(const Path& file, const Dialects& dialects) {
  ProfileBuilder builder(dialects);
  builder.add_file(file);
  return std::move(builder).finish();
}

ProfileReading parse_profile(std::string_view text, const Path& name, const Dialects& dialects) {
  ProfileBuilder builder(dialects);
  builder.add_text(text, name.string());
  return std::move(builder).finish();
}

}  // namespace rq
