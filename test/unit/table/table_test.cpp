#include "rq/table/table.hpp"

#include <fcntl.h>
#include <sys/wait.h>
#include <unistd.h>

#include <array>
#include <cmath>
#include <csignal>

#include "rq/table/console.hpp"
#include "rq/table/sections.hpp"
#include "support/test.hpp"

namespace rq::test {
namespace {

struct FourCells {
  Cell name, mem, used, notes;
};

std::string table_of(const OutputOptions& options, std::initializer_list<FourCells> rows) {
  using enum ColumnKind;
  Console console = Console::capturing();
  Table<FourCells> table({{"name", text, "", &FourCells::name},
                          {"mem_bytes", bytes, "", &FourCells::mem},
                          {"used", ratio, "", &FourCells::used},
                          {"notes", text, "", &FourCells::notes, false}},
                         options, console);
  for (const FourCells& row : rows) table.add(row);
  table.finish();
  return console.captured();
}

std::string name_as(Format format, std::string_view name) {
  return table_of({format, "name", false}, {{name, {}, {}, {}}});
}

// The wait status of a process that prints a line to `descriptor`.
int status_of_printing_to(int descriptor) {
  const pid_t child = fork();
  if (child == 0) {
    std::signal(SIGPIPE, SIG_IGN);
    dup2(descriptor, STDOUT_FILENO);
    try {
      Console console("rq");
      console.print_line("result");
      console.flush();
    } catch (const Error& error) {
      _exit(static_cast<int>(error.status()));
    }
    _exit(0);
  }
  int status = 0;
  waitpid(child, &status, 0);
  return status;
}

}  // namespace

TEST_CASE("one set of columns serves every format", "[io]") {
  const Strings notes{"a", "b"};
  const auto as = [&](Format format) {
    return table_of({format},
                    {{"日本語", MiB * 2100, 1.0 / 3, notes}, {"Zoë", Bytes{1'234'567}, std::nan(""), {}}});
  };
  CHECK(as(Format::text) == "NAME      MEM  USED\n日本語  2100M   33%\nZoë      1.2M     -\n");
  CHECK(as(Format::csv) ==
        "name,mem_bytes,used,notes\n日本語,2202009600,0.3333333333333333,\"a; b\"\nZoë,1234567,,\n");
  CHECK(as(Format::parsable) ==
        "name|mem_bytes|used|notes\n日本語|2202009600|0.3333333333333333|a; b\nZoë|1234567||\n");
  CHECK(as(Format::json) ==
        R"({"name":"日本語","mem_bytes":2202009600,"used":0.3333333333333333,"notes":["a","b"]})"
        "\n"
        R"({"name":"Zoë","mem_bytes":1234567,"used":null,"notes":null})"
        "\n");
  CHECK(table_of({}, {}).empty());
}

TEST_CASE("columns are chosen by name", "[io]") {
  CHECK(table_of({Format::csv, "MEM, name"}, {}) == "mem_bytes,name\n");
  CHECK(table_of({Format::text, "+notes"}, {{"a", {}, {}, "b"}}) ==
        "NAME  MEM  USED  NOTES\na       -     -  b\n");
  CHECK_THAT(error_of([] { table_of({Format::text, "nots"}, {}); }), mentions("did you mean 'notes'?"));
}

TEST_CASE("only the selected accessors run, and they may return temporaries", "[io]") {
  using enum ColumnKind;
  int calls = 0;
  const Columns<int> columns{
      {"text", text, "", [](int size) { return std::string(size, 'x'); }},
      {"maybe", text, "", [](int size) { return std::optional{std::string(size, 'y')}; }},
      {"list", text, "", [](int size) { return Strings{std::string(size, 'z')}; }},
      {"costly", count, "", [&](int /*size*/) { return ++calls; }}};
  Console console = Console::capturing();
  print_table(columns, {20}, {Format::csv, "text,maybe,list", false}, console);
  CHECK(console.captured() == "xxxxxxxxxxxxxxxxxxxx,yyyyyyyyyyyyyyyyyyyy,zzzzzzzzzzzzzzzzzzzz\n");
  CHECK(calls == 0);
}

TEST_CASE("the columns of a missing part are unknown, and a section outlives its rows", "[io]") {
  using Named = std::pair<std::string, std::optional<int>>;
  Columns<Named> columns{{"name", ColumnKind::text, "", &Named::first}};
  columns.append(Columns<int>{{"twice", ColumnKind::count, "", [](int number) { return 2 * number; }}},
                 &Named::second);
  SectionOf section("thing", columns);
  section.add({"a name that is kept on the heap", 4});
  section.add({"b", std::nullopt});
  Console console = Console::capturing();
  print_sections({section}, {Format::csv}, console);
  CHECK(console.captured() == "type,name,twice\nthing,a name that is kept on the heap,8\nthing,b,\n");
}

TEST_CASE("a share that is not zero never reads as 0%", "[io]") {
  CHECK(format_percent(0) == "0%");
  CHECK(format_percent(0.005, "under 1%") == "under 1%");
  CHECK(format_percent(0.006) == "1%");
}

TEST_CASE("text stays text in every format", "[io]") {
  const std::string_view name = "=a|\"\\\n\x1b\xff";
  CHECK(name_as(Format::text, name) == "=a|\"\\\\n\\x1b\\xff\n");
  CHECK(name_as(Format::csv, name) == "\"'=a|\"\"\\\n\\x1b\\xff\"\n");
  CHECK(name_as(Format::csv, " @a") == "\"' @a\"\n");
  CHECK(name_as(Format::csv, "-a") == "'-a\n");
  CHECK(name_as(Format::csv, "") == "\"\"\n");
  CHECK(name_as(Format::parsable, name) == "=a\\x7c\"\\\\\\n\\x1b\\xff\n");
  CHECK(name_as(Format::json, name) == "{\"name\":\"=a|\\\"\\\\\\n\\u001b\uFFFD\"}\n");
}

TEST_CASE("colour can be forced, and bars keep their width", "[io]") {
  const ScopedVariable no_colour("NO_COLOR", "1");
  CHECK(Console("rq").styled("x", Style::bad) == "x");
  CHECK(Console("rq", ColourChoice::always).styled("x", Style::bad) == "\x1b[31mx\x1b[0m");
  CHECK(draw_bar(0.375, 4, true) == "█▌  ");
  CHECK(draw_bar(7, 4, false) == "####");
}

TEST_CASE("a full disk is a failure and a closed pipe is a quiet end", "[io]") {
  const os::Descriptor full(open("/dev/full", O_WRONLY));
  CHECK(status_of_printing_to(full.get()) == W_EXITCODE(1, 0));
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  close(ends[0]);
  const os::Descriptor unread(ends[1]);
  CHECK(status_of_printing_to(unread.get()) == W_EXITCODE(0, SIGPIPE));
}

}  // namespace rq::test
