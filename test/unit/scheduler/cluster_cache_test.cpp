#include "rq/scheduler/common/cluster_cache.hpp"

#include <filesystem>

#include "rq/scheduler/registry.hpp"
#include "support/test.hpp"

namespace rq {

TEST_CASE("a cached answer is found only for the cluster that gave it", "[scheduler]") {
  const test::ScratchFolder folder;
  const auto cache_for = [&](const SiteSettings& site) {
    return ClusterCache(folder.path(), site, {"RQ_TEST_SERVER"});
  };
  CHECK(cache_for({}).keep("queues", "short").empty());
  CHECK(cache_for({}).find("queues").value().text == "short");
  CHECK_FALSE(cache_for({}).find("server"));
  CHECK_FALSE(cache_for({.command_dir = "/opt/other/bin"}).find("queues"));
  CHECK_FALSE(cache_for({.env = {{"RQ_TEST_SERVER", "other"}}}).find("queues"));
  const test::ScopedVariable other(GENERATE("RQ_TEST_SERVER", "PATH"), "other");
  CHECK_FALSE(cache_for({}).find("queues"));
}

TEST_CASE("a cached answer has an age, goes when it is long unused, and need not be writable",
          "[scheduler]") {
  const test::ScratchFolder folder;
  const ClusterCache cache(folder.path(), {}, {});
  const auto move_time = [&](Seconds by) {
    cache.keep("queues", "");
    std::filesystem::last_write_time(cache.path_of("queues"),
                                     std::filesystem::file_time_type::clock::now() + by);
  };
  move_time(2h);
  CHECK(cache.find("queues").value().age > 1h);
  move_time(-40 * one_day);
  ClusterCache(folder.path(), {.command_dir = "/other"}, {}).keep("queues", "");
  CHECK_FALSE(cache.find("queues"));
  CHECK_FALSE(ClusterCache(folder.write("a file", ""), {}, {}).keep("queues", "").empty());
}

TEST_CASE("two PBS servers in one spool keep their own settings, whatever release 0.1.0 left",
          "[scheduler]") {
  const test::ScratchFolder folder;
  folder.write_program("qstat", R"(printf 'Server: s\n    job_history_enable = %s\n\n' "$PBS_SERVER")");
  folder.write("pbs-server", "Server: old\n    job_history_enable = False\n\n");
  const auto forgets_jobs = [&](const std::string& keeps_history) {
    const SiteSettings site{.command_dir = folder.path().string(), .env = {{"PBS_SERVER", keeps_history}}};
    return backend_named("pbs").connect({site, folder.path()})->forgets_jobs();
  };
  CHECK_FALSE(forgets_jobs("True"));
  CHECK(forgets_jobs("False"));
}

}  // namespace rq
