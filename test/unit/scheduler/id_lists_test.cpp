#include "rq/scheduler/common/id_lists.hpp"

#include "support/test.hpp"

namespace rq {

TEST_CASE("no ids give no command, which might mean every job", "[scheduler]") {
  CHECK(commands_for_ids({"qdel"}, {}).empty());
  CHECK(id_lists({}).empty());
}

TEST_CASE("ids are split by count and by length, and none is lost", "[scheduler]") {
  CHECK(commands_for_ids({"qmove", "long"}, {"1", "2"}) == std::vector<Strings>{{"qmove", "long", "1", "2"}});
  CHECK(id_lists({"1", "2", "3"}, " || ", 2) == Strings{"1 || 2", "3"});

  Strings ids;
  for (int number = 0; number < 5000; ++number) ids.push_back(std::to_string(number) + ".a.long.server.name");
  const Strings lists = id_lists(ids);
  CHECK(lists.size() == 4);
  for (const std::string& list : lists) CHECK(list.size() <= 32'000);
  CHECK(join(lists, ",") == join(ids, ","));
  CHECK(split_ids({"1", std::string(40'000, '2'), "3"}).size() == 3);
}

}  // namespace rq
