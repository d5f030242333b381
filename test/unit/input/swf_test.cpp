#include "rq/input/swf.hpp"

#include "support/test.hpp"

namespace rq::test {

TEST_CASE("an SWF log gives its header and its fields, with -1 as unknown", "[swf]") {
  SwfReader log(TextReader::from_bytes(
      "; Computer: Big: iron\n;UnixStartTime: 1000\n; MaxNodes: 8 (2 for logins)\n; MaxProcs: -1\n\n"
      " 7 20 3 60.0\t4 12.5 1.5 5 90 2 5 11 12 13 14 15 6 9\n; remark\n"
      "8 -1 -1 -1 -1 -1 -1 -1 4294967295 -1 -1 -1 -1 -1 -1 -1 -1 -1\n",
      "log.swf"));
  CHECK(log.header().computer == "Big: iron");
  CHECK(log.header().capacity() == 8);
  const SwfJob job = log.next().value();
  CHECK(job.submitted == from_epoch(1020));
  CHECK((job.wait == 3s && job.run == 60s && job.requested_time == 90s && job.cpu_time == 12.5s));
  CHECK((job.processors == 4 && job.requested_processors == 5));
  CHECK((job.memory == Bytes{1536} && job.requested_memory == KiB * 2));
  CHECK(
      (job.user == 11 && job.group == 12 && job.executable == 13 && job.queue == 14 && job.partition == 15));
  CHECK(job.status == SwfJob::Status::cancelled);
  const SwfJob blank = log.next().value();
  CHECK(!(blank.submitted || blank.run || blank.cpu_time || blank.memory || blank.requested_time ||
          blank.user));
  CHECK(blank.status == SwfJob::Status::unknown);
  CHECK(!log.next());
}

TEST_CASE("an SWF log is recognised whatever its line ends", "[swf]") {
  const std::string end = GENERATE("\n", "\r\n", "\r");
  TextReader log = TextReader::from_bytes("; a log" + end + "1 0 0 9 1 1 1 1 9 1 1 1 1 1 1 1 1 1" + end, "f");
  CHECK(looks_like_swf(log.peek()));
}

TEST_CASE("a bad SWF row is reported with its line and the rest is kept", "[swf]") {
  const std::string rest = " 1 -1 -1 1 60 -1 1 1 1 -1 -1 -1 -1 -1\n";
  SwfReader log(
      TextReader::from_bytes("1 2 3\n2 0 0 x" + rest + "3 0 0 1e30" + rest + "4 0 0 9" + rest, "log.swf"));
  CHECK_THAT(error_of([&] { log.next(); }), mentions("log.swf:1") && mentions("has 3"));
  CHECK_THAT(error_of([&] { log.next(); }), mentions("log.swf:2") && mentions("run time"));
  CHECK_THAT(error_of([&] { log.next(); }), mentions("log.swf:3") && mentions("too large"));
  CHECK(log.next().value().number == 4);
}

TEST_CASE("SWF is recognised by its header or by its rows", "[swf]") {
  CHECK(looks_like_swf("; Version: 2.2\n; MaxProcs: 4\n; a long note that is cut sh"));
  CHECK(looks_like_swf("1 0 0 9 1 -1 -1 1 60 -1 1 1 1 -1 -1 -1 -1 -1\n2 0"));
  for (const char* text : {"", "JobID|State\n1|FAILED\n", ";a;b\n1;2;3\n", "1 2 3\n"})
    CHECK(!looks_like_swf(text));
}

}  // namespace rq::test
