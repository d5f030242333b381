#include <random>

#include "rq/base/bisect.hpp"
#include "rq/base/bytes.hpp"
#include "rq/base/calendar.hpp"
#include "rq/model/array.hpp"
#include "support/test.hpp"

namespace rq::test {

TEST_CASE("sizes are powers of 1024 however they are spelled", "[units]") {
  for (const char* text : {"4G", "4gb", "4 GiB", "4096M", " 4g "}) CHECK(parse_bytes(text) == GiB * 4);
  CHECK(parse_bytes("1.5G") == MiB * 1536);
  CHECK(parse_bytes("0.1K") == Bytes{103});
  CHECK_THAT(error_of([] { parse_bytes("4096"); }), mentions("4096M"));
  for (const char* text : {"", "G", "-1G", "4X", "1.2.3G", "1e3G", "4GG", "99999999999P"}) {
    CHECK_THROWS_AS(parse_bytes(text), InputError);
  }
}

TEST_CASE("durations have one meaning or are refused with both", "[units]") {
  CHECK(parse_duration("90m") == 90min);
  CHECK(parse_duration("1h30m") == 90min);
  CHECK(parse_duration("1.5 hours") == 90min);
  CHECK(parse_duration("01:30:00") == 90min);
  CHECK(parse_duration("1-12") == 36h);
  CHECK(parse_duration("1-12:00:01") == 36h + 1s);
  CHECK_THAT(error_of([] { parse_duration("10:00"); }), mentions("10m for") && mentions("10h for"));
  CHECK_THAT(error_of([] { parse_duration("30"); }), mentions("30m") && mentions("30s"));
  for (const char* text : {"", "h", "1m1h", "1h30", "-5m", "5ms", "1:2:3:4", "9999999d"}) {
    CHECK_THROWS_AS(parse_duration(text), InputError);
  }
}

TEST_CASE("what is formatted exactly parses back", "[units][property]") {
  std::mt19937_64 random(1);
  for (int round = 0; round < 2000; ++round) {
    const Bytes size{static_cast<std::int64_t>(random() % 100'000) << (random() % 40)};
    REQUIRE(parse_bytes(format_bytes(size)) == size);
    REQUIRE(MiB * size.in(MiB) >= size);
    REQUIRE(MiB * size.in(MiB) < size + MiB);
    const Seconds duration{random() % 10'000'000};
    REQUIRE(parse_duration(format_duration(duration)) == duration);
    REQUIRE(parse_duration(format_clock_duration(duration)) == duration);
    std::vector<Count> indices{static_cast<Count>(random() % 5)};
    while (random() % 12 != 0) indices.push_back(indices.back() + 1 + static_cast<Count>(random() % 3));
    REQUIRE(parse_array(format_indices(indices)).indices == indices);
  }
}

TEST_CASE("arrays have ranges, steps and a throttle", "[units]") {
  CHECK(parse_array("7,1-5:2%10") == Array{{1, 3, 5, 7}, 10});
  for (const char* text : {"", "5-1", "1-5:0", "a", "1%0", "0-99999999"}) {
    CHECK_THROWS_AS(parse_array(text), InputError);
  }
}

TEST_CASE("days follow the local zone through both clock changes", "[units]") {
  const ScopedVariable zone("TZ", "CET-1CEST,M3.5.0,M10.5.0/3");
  const Instant now = to_instant("2026-03-30T10:00Z", Zone::local).value();
  const auto length = [&](const char* period) {
    const TimeRange range = parse_period(period, now);
    return range.until - range.since;
  };
  CHECK(length("yesterday") == 23h);
  CHECK(length("2026-10-25") == 25h);
  CHECK(length("this-month") == 31 * one_day - 1h);
  CHECK(format_instant(parse_period("last-week", now).since) == "2026-03-23T00:00:00");
  CHECK(period_label(now, CalendarUnit::week) == "2026-W14");
  CHECK(time_of_week(now) == 12h);
  CHECK(parse_when("7d", now, distant_past) == now - 7 * one_day);
  CHECK_THROWS_AS(parse_when("2026-02-30", now, distant_past), InputError);
  CHECK_THROWS_AS(parse_when("2026-13", now, distant_past), InputError);
}

TEST_CASE("a bisection finds the largest number that passes, and never tries the least", "[units]") {
  for (Count largest = 3; largest <= 9; ++largest) {
    CHECK(largest_passing(3, 9, [&](Count tried) { return tried != 3 && tried <= largest; }) == largest);
  }
  CHECK(largest_passing(0, -1, [](Count /*tried*/) { return true; }) == 0);
}

}  // namespace rq::test
