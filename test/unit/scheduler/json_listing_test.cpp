#include "rq/scheduler/common/json_listing.hpp"

#include "support/test.hpp"

namespace rq {
namespace {

std::string visited(std::string_view text) {
  Strings values;
  const auto add = [&](const Strings& keys, const std::string& value) {
    values.push_back(join(keys, ".") + "=" + value);
  };
  return visit_json_listing(json_part(text), {[](const Strings&) {}, add}) ? join(values, " | ")
                                                                           : "not whole";
}

}  // namespace

TEST_CASE("valid JSON is read as it is, between a site's notices", "[scheduler]") {
  CHECK(visited("Welcome\n{\"a\":{\"b\":[\"x\",2],\"b\":1e5}}\nGoodbye") == "a.b=x | a.b=2 | a.b=1e5");
  CHECK(visited(R"({"a":"{\"k\":\"v\",\"l\":1}","b":"caf\u00e9\\","c":""})") ==
        R"(a={"k":"v","l":1} | b=café\ | c=)");
}

TEST_CASE("a value that is not JSON spoils nothing else", "[scheduler]") {
  CHECK(visited(R"({"a":.5,"b":"say "x": y","c":"C:\users","d":"1"})") ==
        R"(a=.5 | b=say "x": y | c=C:\users | d=1)");
  CHECK(visited("{\"a\":\"x\ty\",\"b\":\"caf\xe9\"}") == "a=x\ty | b=caf\uFFFD");
}

TEST_CASE("JSON that is cut anywhere is not whole", "[scheduler]") {
  const std::string whole = R"({"a":[{"b":"x}","c":12}],"d":"\""})";
  for (std::size_t length = 0; length < whole.size(); ++length)
    CHECK(visited(whole.substr(0, length)) == "not whole");
}

}  // namespace rq
