#include "rq/input/text_reader.hpp"

#include <unistd.h>

#include <array>

#include <zlib.h>

#include "support/test.hpp"

namespace rq::test {
namespace {

using namespace std::string_literals;

std::string lines_of(const std::string& bytes) {
  TextReader reader = TextReader::from_bytes(bytes, "file");
  std::string lines;
  try {
    while (const auto line = reader.next_line()) lines.append(*line).push_back('/');
  } catch (const InputError& error) {
    CHECK_FALSE(reader.next_line());
    lines += error.what();
  }
  return lines;
}

std::string gzipped(const std::string& text) {
  const ScratchFolder folder;
  gzFile file = gzopen((folder.path() / "f").c_str(), "wb");
  gzwrite(file, text.data(), static_cast<unsigned>(text.size()));
  gzclose(file);
  return os::read_file(folder.path() / "f").value();
}

std::string utf16(std::u16string_view text, bool big_endian) {
  std::string bytes;
  for (const char16_t unit : text) {
    for (const bool high : {big_endian, !big_endian}) bytes += static_cast<char>(high ? unit >> 8 : unit);
  }
  return bytes;
}

}  // namespace

TEST_CASE("text reads the same however it was saved", "[io]") {
  for (const std::string& bytes :
       {"Zoë\n\n5 €\n"s, "\uFEFFZoë\r\n\r\n5 €"s, "Zoë\r\r5 €\r"s, "Zoë\r\r\n\r\r\n5 €\r\r\n"s,
        utf16(u"\uFEFFZoë\r\n\r\n5 €", false), utf16(u"\uFEFFZoë\n\n5 €", true),
        gzipped(utf16(u"\uFEFFZoë\n\n5 €", true)),
        gzipped("Z") + gzipped("") + gzipped("oë\n\n5 €") + "\0\0"s}) {
    CHECK(lines_of(bytes) == "Zoë//5 €/");
  }
  CHECK(lines_of(utf16(u"\uFEFF😀", false)) == "😀/");
  CHECK(lines_of("a\nb\rc\n") == "a/b\rc/");
}

TEST_CASE("no encoding is guessed", "[io]") {
  CHECK(lines_of("Zo\xeb\n5 \x80") == "Zo\xeb/5 \x80/");
  CHECK_THAT(lines_of(utf16(u"Zoë\n", false)), mentions("saved as UTF-8"));
}

TEST_CASE("lines survive the ends of buffers", "[io]") {
  for (const std::size_t length : {65534, 65535, 65536, 131071}) {
    const std::string line(length, 'x');
    const bool same = lines_of(gzipped(line + "\r\n")) == line + "/" &&
                      lines_of("\r" + line + "\r\nz") == "/" + line + "/z/";
    CHECK(same);
  }
  const std::size_t before_pair = 32766;
  const bool same = lines_of(utf16(u"\uFEFF" + std::u16string(before_pair, u'x') + u"😀", true)) ==
                    std::string(before_pair, 'x') + "😀/";
  CHECK(same);
}

TEST_CASE("gzip that is cut anywhere is never taken for whole", "[io]") {
  const std::string compressed = gzipped(std::string(70'000, 'x'));
  for (std::size_t length = 2; length < compressed.size(); ++length) {
    CAPTURE(length);
    CHECK(lines_of(compressed.substr(0, length)).starts_with("file is cut short"));
  }
}

TEST_CASE("what is not whole text is named, and gives no half line", "[io]") {
  const std::string compressed = gzipped("one\ntwo");
  CHECK_THAT(lines_of(compressed.substr(0, compressed.size() - 4)), mentions("one/file is cut short"));
  CHECK_THAT(lines_of(compressed.substr(0, compressed.size() - 4) + "junk"), mentions("damaged gzip"));
  CHECK_THAT(lines_of("one\ntw\0o\n"s), mentions("one/file:2: this is binary data"));
  CHECK_THAT(lines_of(utf16(u"\uFEFFone\ntwo", false) + "x"), mentions("one/file is cut short"));
  CHECK_THAT(lines_of(utf16(u"\uFEFFone\xDC00\n", false)), mentions("file has damaged UTF-16"));
  CHECK_THAT(lines_of("PK\x03\x04..."), mentions("spreadsheet"));
  CHECK_THAT(lines_of(std::string(TextReader::max_line.count() + 1, 'x')), mentions("longer than 16M"));
  const ScratchFolder folder;
  CHECK_THAT(error_of([&] { TextReader::open(folder.path()); }), mentions("is a folder"));
  const Path large = folder.write("large", gzipped(std::string(5000, '\n')));
  CHECK_THAT(error_of([&] { read_text_file(large, KiB); }), mentions("larger than 1K"));
  CHECK_THAT(error_of([&] { read_script_file(large, KiB); }), mentions("larger than 1K"));
}

TEST_CASE("a pipe's line is given without waiting for the next", "[io]") {
  std::array<int, 2> ends{};
  REQUIRE(pipe(ends.data()) == 0);
  const os::Descriptor reading(ends[0]);
  os::Descriptor writing(ends[1]);
  TextReader reader = TextReader::open("/dev/fd/" + std::to_string(reading.get()));
  reader.before_waiting([&] { writing = os::Descriptor(); });
  REQUIRE(os::write_all(writing.get(), "one\n"));
  CHECK(std::string(reader.next_line().value()) == "one");
  CHECK(writing.get() >= 0);
  CHECK_FALSE(reader.next_line());
}

TEST_CASE("scripts are made runnable and keep their payload", "[io]") {
  const ScratchFolder folder;
  const auto read = [&](const std::string& bytes) {
    return read_script_file(folder.write("job", bytes), MiB);
  };
  for (const std::string& bytes :
       {"\uFEFF#!/bin/sh\r\na\r\nb\r\n"s, "#!/bin/sh\ra\rb\r"s, "#!/bin/sh\na\r\nb\r\n"s,
        gzipped(utf16(u"\uFEFF#!/bin/sh\r\na\r\nb\r\n", false))}) {
    CHECK(read(bytes) == "#!/bin/sh\na\nb\n");
  }
  const std::string with_payload = "#!/bin/sh\nexit\n\0\xff\r\n\r\n\r\n\x80"s;
  CHECK(read(with_payload) == with_payload);
}

}  // namespace rq::test
