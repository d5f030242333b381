#include "rq/input/records.hpp"

#include "support/test.hpp"

namespace rq::test {
namespace {

// Each row as "[name|mem|command]", and each error in its place.
std::string rows_of(const std::string& bytes,
                    RecordReader::UnknownColumns unknown = RecordReader::UnknownColumns::refuse) {
  using Kind = RecordField::Kind;
  std::string rows;
  std::optional<RecordReader> reader;
  for (;;) {
    try {
      if (!reader) {
        reader.emplace(TextReader::from_bytes(bytes, "f"),
                       std::vector<RecordField>{
                           {"name"}, {"mem", Kind::quantity, {"max_memory"}}, {"command", Kind::list}},
                       unknown);
      }
      if (!reader->next()) return rows;
      const RecordReader& row = *reader;
      rows +=
          "[" + join(std::vector{row[0].text, row[1].text, row[2].text}, "|") + join(row[2].items, "+") + "]";
    } catch (const InputError& error) {
      rows += error.what();
      if (!reader) return rows;
    }
  }
}

}  // namespace

TEST_CASE("rows read the same however they were saved", "[io]") {
  for (const char* bytes :
       {"name,mem\na b,1.5G\nc,\n", "Max Memory\tNAME\n1.5G\ta b\n\tc",
        "sep=;\nJobs, March;;\n;;\nname;mem;\na b;1,5G;\n;;\nName;Mem;\nc;;\n",
        "Jobs, March 2026\n# by hand\nname , mem\n \"a b\" ,\u00A0\"1,5G\"\n# old,1G\n\nc ,\n",
        "\"Two\nlines\"\nname,\"max\nmemory\"\na b,1.5G\nc,", "#name,mem\na b,1.5G\nc,",
        ",name,mem\n0,a b,1.5G\n1,c,", "| name | mem |\n|---|--:|\n| a b | 1.5G |\n| c | |",
        "```csv\nname,mem\na b,1.5G\nc,\n```",
        "# jobs\n{\"name\":\"a b\",\"Max-Memory\":\"1.5G\"}\n\n{\"name\":\"c\",\"command\":null}",
        R"([{"name":"a b","mem":"1.5G"},{"name":"c"}])",
        "```json\n[{\"name\":\"a b\",\"mem\":\"1.5G\"},\n{\"name\":\"c\"}]\n```",
        "{\n\"name\":\"a b\",\n\"mem\":\"1.5G\"\n}\n{\n\"name\":\"c\"\n}"}) {
    CAPTURE(bytes);
    CHECK(rows_of(bytes) == "[a b|1.5G|][c||]");
  }
}

TEST_CASE("values are kept as they were meant", "[io]") {
  CHECK(rows_of("name,command\n\" #1\",\"a, \"\"b\"\"\r\n\r\n# c\"\n") == "[ #1||a, \"b\"\n\n# c]");
  CHECK(rows_of("name\tcommand\na\t\"$HOME/x\" -v\n") == "[a||\"$HOME/x\" -v]");
  CHECK(rows_of("Title\nmem\n1,5G\n2e+09\n0,125G") == "[|1.5G|][|2000000000|][|0.125G|]");
  CHECK(rows_of("command\na; b | c\n") == "[||a; b | c]");
  CHECK(rows_of("name,mem\n\"Total\",4G") == "[Total|4G|]");
  CHECK(rows_of(R"([{"name":"}\"","mem":2e3,"command":["sleep",1.0,""]}])") == "[}\"|2000|sleep+1.0+]");
  CHECK(rows_of("\n# nothing\n").empty());
  CHECK(rows_of("note,name\nx,a", RecordReader::UnknownColumns::ignore) == "[a||]");
  CHECK(rows_of(R"({"x":{"name":[1,null]},"name":"a"})", RecordReader::UnknownColumns::ignore) == "[a||]");
}

TEST_CASE("a file that could be misread is refused with its line", "[io]") {
  const auto [bytes, message] = GENERATE(table<const char*, const char*>(
      {{"name,comand\na,b", "f:1: unknown column 'comand'; did you mean 'command'?"},
       {"Title\nnmae,comand\na,b", "f:2: found no header"},
       {"mem,max_memory\n", "both give mem"},
       {"a,4G\nname,mem\nb,2G", "f:1: 'a,4G' could be a row"},
       {"comand\nls\nname\npwd", "f:1: 'comand' could be a row"},
       {"name,command\na,b\ncommand,name\nc,d", "f:3: this header differs"},
       {"name,mem\n#a,4G", "f:2: this could be a row or a comment"},
       {"name,mem\na,4G\nTotal,4G", "f:3: this looks like a row of totals"},
       {"name,,mem\na,b,4G", "has no name"},
       {"name;mem\na;1,500M", "write 1500M for thousands, or 1.5000M"},
       {"name;mem\na;1.500M", "ambiguous"},
       {"name;mem\na;1.000,5M", "no thousands separators"},
       {"name,mem\n\"a,4G\nb,4G\n", "f:2: a double quote is never closed"},
       {"name,mem\n\"a\"b,4G\n", "f:2: text follows a closing quote"},
       {R"({"mem":1,"mem":2})", "given twice"},
       {R"({"name":["a"]})", "holds an array"},
       {R"({"command":[null]})", "holds null"},
       {R"({"name":"\u0000"})", "no job can be given"},
       {"[{\"name\":\"a\"},\n", "no closing ]"},
       {"[\n{\"name\":\n\"a\"", "f:2: invalid JSON"},
       {"{\"name\":\"caf\xe9\"}", "ill-formed UTF-8"},
       {"\"name\":\"a\"}\n{}", "f:1:"}}));
  CHECK_THAT(rows_of(bytes), mentions(message));
}

TEST_CASE("reading goes on after a malformed row", "[io]") {
  CHECK_THAT(rows_of("name,mem\n\"a\n\",1G\nb\nc,1,5G\nd,2G"), mentions("f:4: the row has 1 field") &&
                                                                   mentions("f:5: the row has 3 fields") &&
                                                                   mentions("[d|2G|]"));
  CHECK_THAT(
      rows_of("{\"mem\":1,\"name\":\n7\n{\"name\":\"b\"}"),
      mentions("f:1: invalid JSON") && mentions("f:2: a row must be a JSON object") && mentions("[b||]"));
  CHECK_THAT(rows_of("[\n{\"name\":{\"a\":\"}\"},\n\"mem\":1},\n{\"mem\":\"1,500M\"}, {\"name\":\"b\"}]"),
             mentions("f:2: name takes a string") && mentions("f:4: mem: '1,500M' is ambiguous") &&
                 mentions("[b||]"));
  CHECK_THAT(rows_of("{\"x\":" + std::string(100, '['), RecordReader::UnknownColumns::ignore),
             mentions("nested more than 32"));
}

}  // namespace rq::test
