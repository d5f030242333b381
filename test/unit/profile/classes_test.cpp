#include "rq/profile/classes.hpp"

#include <random>

#include "support/test.hpp"

namespace rq::test {

TEST_CASE("the index of classes finds what trying every glob finds, in file order", "[profile]") {
  std::mt19937 dice(1);
  const auto word_from = [&](std::string_view letters) {
    std::string word;
    for (std::size_t left = dice() % 7; left > 0; --left) word += letters[dice() % letters.size()];
    return word;
  };
  std::vector<JobClass> written(300);
  for (JobClass& job_class : written) job_class.glob = Glob(word_from("aabbc**?[]"));
  const Classes classes(std::move(written));
  for (int round = 0; round < 300; ++round) {
    const std::string name = word_from("aabbcc*[]");
    std::vector<const JobClass*> expected;
    for (const JobClass& job_class : classes.all()) {
      if (job_class.glob.matches(name)) expected.push_back(&job_class);
    }
    CAPTURE(name);
    REQUIRE(classes.matching(name) == expected);
  }
}

}  // namespace rq::test
