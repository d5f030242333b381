// With libFuzzer, RQ_FUZZ_TARGET names the target, and RQ_FUZZ_CORPUS a folder to write its seeds into.
// Without, the program checks that every target accepts all of its seeds.
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "rq/base/error.hpp"
#include "rq/input/text_reader.hpp"
#include "rq/os/environment.hpp"
#include "targets.hpp"

namespace rq::fuzz {
namespace {

Targets all_targets() {
  Targets all = core_targets();
  all.merge(scheduler_targets());
  return all;
}

std::optional<std::string> shared_sample(std::string_view name) {
  const Path folder = os::variable("RQ_SHARED");
  const Path file = (folder.empty() ? Path(RQ_SOURCE_DIR) / "../shared" : folder) / name;
  if (os::file_exists(file)) return read_text_file(file, GiB);
  if (!os::variable("CI").empty()) throw Error(file.string() + " is missing, and CI must use it");
  std::printf("SKIPPED: a seed that needs %s\n", file.c_str());
  return std::nullopt;
}

}  // namespace

void require(bool property, const char* what) {
  if (property) return;
  std::fprintf(stderr, "broken property: %s\n", what);
  std::abort();
}

const Path& scratch_folder() {
  static const struct Folder {
    Path path = std::filesystem::temp_directory_path() / "rq-fuzz-XXXXXX";
    Folder() {
      std::string name = path;
      require(mkdtemp(name.data()) != nullptr, "a scratch folder can be made");
      path = name;
    }
    ~Folder() { os::remove_tree(path); }
  } folder;
  return folder.path;
}

Strings seeds_of(const std::string& target) {
  const std::string text = read_text_file(RQ_SOURCE_DIR "/test/fuzz/seeds/" + target + ".txt", MiB) + "%%";
  Strings seeds;
  std::string seed;
  bool is_whole = true;
  for (const std::string_view line : split_lines(text)) {
    if (line == "%%") {
      if (is_whole) seeds.push_back(seed);
      seed.clear();
      is_whole = true;
    } else if (line.starts_with("@@ ")) {
      const auto sample = shared_sample(line.substr(3));
      is_whole = is_whole && sample;
      seed += sample.value_or("");
    } else {
      seed.append(line) += '\n';
    }
  }
  return seeds;
}

}  // namespace rq::fuzz

#ifdef RQ_FUZZ

namespace {
rq::fuzz::Target chosen;
}

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  using namespace rq;
  const std::string name = os::variable("RQ_FUZZ_TARGET");
  chosen = fuzz::all_targets()[name];
  if (!chosen) {
    std::fputs("set RQ_FUZZ_TARGET to the name of a file in test/fuzz/seeds, without .txt\n", stderr);
    std::exit(2);
  }
  if (const Path corpus = os::variable("RQ_FUZZ_CORPUS"); !corpus.empty()) {
    int number = 0;
    for (const std::string& seed : fuzz::seeds_of(name))
      os::write_file(corpus / ("seed-" + std::to_string(++number)), seed);
  }
  return 0;
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  try {
    chosen({reinterpret_cast<const char*>(data), size});
  } catch (const rq::Error& error) {
    rq::fuzz::require(*error.what() != 0, "a refusal says why");
  }
  return 0;
}

#else

int main() {
  int passed = 0;
  int failed = 0;
  for (const auto& [name, target] : rq::fuzz::all_targets()) {
    int number = 0;
    try {
      for (const std::string& seed : rq::fuzz::seeds_of(name)) {
        ++number;
        if (!target(seed)) throw rq::Error("the parser made nothing of it");
      }
      ++passed;
    } catch (const std::exception& error) {
      std::printf("%s, seed %d: %s\n", name.c_str(), number, error.what());
      ++failed;
    }
  }
  std::printf("fuzz targets: %d passed, %d failed\n", passed, failed);
  return failed > 0 ? 1 : 0;
}

#endif
