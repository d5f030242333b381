#include "rq/jobs/rows/sheet.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/base/match.hpp"
#include "rq/base/shell.hpp"

namespace rq {
namespace {

/// Text as it stands, or the name between two braces.
struct PatternPiece {
  std::string_view text;
  bool is_placeholder = false;
};

bool may_name_column(std::string_view name) {
  const auto is_wide = [](char c) { return static_cast<unsigned char>(c) >= 0x80; };
  return !name.empty() && !all_digits(name) && trim(name) == name &&
         std::ranges::all_of(name, [&](char c) { return is_alphanumeric(c, "_-. ") || is_wide(c); });
}

// "{print x}" and "{1..9}" belong to awk and the shell, unless the sheet has such a column.
bool must_be_column(std::string_view name) { return !contains(name, " ") && !contains(name, ".."); }

// "${HOME}" is the shell's, and "{{name}}" stands for "{name}".
std::vector<PatternPiece> pieces_of(std::string_view pattern) {
  std::vector<PatternPiece> pieces;
  std::size_t done = 0;
  for (std::size_t open = pattern.find('{'); open != std::string_view::npos;
       open = pattern.find('{', open + 1)) {
    const std::size_t close = pattern.find('}', open);
    const char before = open > done ? pattern[open - 1] : ' ';
    if (close == std::string_view::npos) break;
    const std::string_view name = pattern.substr(open + 1, close - open - 1);
    if (before == '$' || !may_name_column(name)) continue;
    const std::size_t doubled = before == '{' && pattern.substr(close).starts_with("}}") ? 1 : 0;
    pieces.push_back({pattern.substr(done, open - doubled - done)});
    pieces.push_back(doubled > 0 ? PatternPiece{pattern.substr(open, name.size() + 2)}
                                 : PatternPiece{name, true});
    done = close + 1 + doubled;
  }
  pieces.push_back({pattern.substr(done)});
  return pieces;
}

bool has_placeholder(std::string_view pattern) {
  return std::ranges::any_of(pieces_of(pattern), &PatternPiece::is_placeholder);
}

// Whether a shell will run this word: "bash -ec WORD", also after srun or the like.
bool is_shell_text(const Strings& words, std::size_t position) {
  bool has_c = false;
  for (std::size_t at = position; at-- > 0;) {
    const std::string& word = words[at];
    if (has({"sh", "bash", "dash", "zsh", "ksh"}, Path(word).filename().string())) return has_c;
    const bool is_option_value = at > 0 && words[at - 1].starts_with('-') && words[at - 1].ends_with('o');
    if (!word.starts_with('-') && !is_option_value) return false;
    has_c = has_c || (word.starts_with('-') && !word.starts_with("--") && contains(word, "c"));
  }
  return false;
}

// The quote that is open at the end of some shell text, or 0. Inside "$(...)" quoting starts afresh.
char open_quote(std::string_view text) {
  std::string nesting;
  for (std::size_t at = 0; at < text.size(); ++at) {
    const char c = text[at];
    const char inside = nesting.empty() ? ' ' : nesting.back();
    if (c == (inside == '(' ? ')' : inside) && !nesting.empty()) {
      nesting.pop_back();
    } else if (inside == '\'') {
      continue;
    } else if (c == '\\') {
      ++at;
    } else if (c == '"' || (inside == '"' ? text.substr(at).starts_with("$(") : c == '\'' || c == '(')) {
      nesting += c == '$' ? text[++at] : c;
    }
  }
  return nesting.empty() || nesting.back() == '(' ? '\0' : nesting.back();
}

}  // namespace

Sheet::Sheet(JobOptions pattern) : pattern_(std::move(pattern)) {
  const JobOptions& flags = pattern_;
  for (const Strings& texts : {flags.words.value(),
                               {flags.key, flags.name, flags.output},
                               flags.inputs,
                               flags.after,
                               flags.after_any}) {
    for (const std::string& text : texts) {
      for (const auto& [name, is_placeholder] : pieces_of(text)) {
        if (!is_placeholder || has(columns_, heading_key(name))) continue;
        names_.emplace_back(name);
        columns_.push_back(heading_key(name));
      }
    }
  }
  if (names_.empty())
    throw InputError(
        "--each needs a column's name in braces, as in: rq-submit --each samples.csv -- ./align {sample}");
}

bool Sheet::varies_key() const { return has_placeholder(pattern_.key); }
bool Sheet::varies_output() const { return has_placeholder(pattern_.output); }

RecordReader Sheet::open(TextReader text) const {
  std::vector<RecordField> fields;
  fields.reserve(names_.size());
  for (const std::string& name : names_) fields.push_back({name});
  RecordReader reader(std::move(text), std::move(fields), RecordReader::UnknownColumns::ignore);
  for (const std::string& name : reader.headings().empty() ? Strings{} : names_) {
    if (find(name, reader) != nullptr || !must_be_column(name)) continue;
    throw InputError(
        fmt::format("{0}: there is no column {1}{2} (for the text {{{3}}} itself, write {{{{{3}}}}})",
                    reader.where(), in_quotes(name), suggest(name, reader.headings()), name));
  }
  return reader;
}

const RecordValue* Sheet::find(std::string_view name, const RecordReader& row) const {
  const std::size_t position = std::ranges::find(columns_, heading_key(name)) - columns_.begin();
  return std::ranges::count(row.present(), position) > 0 ? &row[position] : nullptr;
}

std::string Sheet::fill(std::string_view pattern, const RecordReader& row, const Quote& quote) const {
  std::string text;
  for (const auto& [piece, is_placeholder] : pieces_of(pattern)) {
    const RecordValue* const value = is_placeholder ? find(piece, row) : nullptr;
    if (value != nullptr) {
      if (contains(value->text, {"\0", 1})) throw InputError("a NUL character cannot be passed on");
      text += quote ? quote(value->text, text) : std::string(value->text);
    } else if (is_placeholder && must_be_column(piece)) {
      throw InputError(fmt::format("the row has no {}", in_quotes(piece)));
    } else {
      text += is_placeholder ? fmt::format("{{{}}}", piece) : std::string(piece);
    }
  }
  return text;
}

// A value reaches the shell as a variable, whose content is never run, whatever the text around it is.
std::string Sheet::fill_shell_text(std::string_view pattern, const RecordReader& row) const {
  std::string assignments;
  Count variables = 0;
  const std::string text = fill(pattern, row, [&](std::string_view value, std::string_view before) {
    if (shell_quote(value) == value && !contains(value, "=")) return std::string(value);
    assignments += fmt::format("_rq_value{}='{}'; ", ++variables, replace_all(value, "'", "'\\''"));
    std::string variable = fmt::format("${{_rq_value{}}}", variables);
    // It has to stand in double quotes, so single ones are closed around it.
    switch (open_quote(before)) {
      case '"': return variable;
      case '\'': return "'\"" + variable + "\"'";
      default: return "\"" + variable + "\"";
    }
  });
  return assignments + text;
}

JobOptions Sheet::filled(const RecordReader& row) const {
  JobOptions job = pattern_;
  const Strings& words = pattern_.words.value();
  for (std::size_t at = 0; at < words.size(); ++at)
    job.words->at(at) = is_shell_text(words, at) ? fill_shell_text(words[at], row) : fill(words[at], row);
  job.name = fill(job.name, row);
  job.key = fill(job.key, row);
  if (job.key.empty() && !pattern_.key.empty()) throw InputError("the row's key would be empty");
  job.output = fill(job.output, row,
                    [](std::string_view value, std::string_view) { return replace_all(value, "%", "%%"); });
  for (std::string& path : job.inputs) path = fill(path, row);
  std::erase(job.inputs, "");
  for (Strings* const selector : {&job.after, &job.after_any}) {
    for (std::string& word : *selector)
      word = fill(word, row, [](std::string_view value, std::string_view) { return literal_glob(value); });
    std::erase(*selector, "");
  }
  return job;
}

}  // namespace rq
