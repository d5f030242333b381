// A fuzz target gives its input to a parser, which may refuse it with an rq::Error and in no other way.
#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>

#include "rq/os/files.hpp"

namespace rq::fuzz {

/// True if the parser made something of the input.
using Target = std::function<bool(std::string_view input)>;
using Targets = std::map<std::string, Target>;

Targets core_targets();
/// BACKEND-script, BACKEND-dump and BACKEND-commands, for every scheduler in the registry.
Targets scheduler_targets();

/// Aborts, which the fuzzer reports, unless the property holds.
void require(bool property, const char* what);

/// A folder that is removed at exit.
const Path& scratch_folder();

/// The inputs in seeds/TARGET.txt, which lines of "%%" separate. A line "@@ FILE" stands for that file of the
/// shared folder; where that is absent the seed is left out, or under CI this throws.
Strings seeds_of(const std::string& target);

/// In this program os::run starts nothing, and answers from a transcript. There, a line "$ PROGRAM [TEXT..]"
/// starts the output of that program when its arguments hold each TEXT. With "$! " it fails with that
/// message.
void use_transcript(std::string_view transcript);

}  // namespace rq::fuzz
