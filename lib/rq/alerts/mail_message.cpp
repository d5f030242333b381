#include "rq/alerts/mail_message.hpp"

#include <algorithm>

#include <fmt/format.h>

#include "rq/base/calendar.hpp"
#include "rq/base/error.hpp"
#include "rq/base/mail_address.hpp"
#include "rq/os/clock.hpp"
#include "rq/os/process.hpp"

namespace rq {
namespace {

// Quoted-printable never gives "=_", so no part can hold this.
constexpr std::string_view mime_boundary = "=_rq_alternative";

std::string mime_escape(char c) { return fmt::format("={:02X}", static_cast<unsigned char>(c)); }

// RFC 2047: each encoded word holds whole characters, and its line is at most 76 long.
std::string subject_header(std::string_view raw) {
  constexpr std::size_t longest_plain = 900;
  constexpr std::size_t longest_word = 40;
  const std::string subject = printable(raw);
  if (subject.size() <= longest_plain && !contains(subject, "=?") &&
      std::ranges::all_of(subject, [](char c) { return c >= ' ' && c <= '~'; })) {
    return "Subject: " + subject + "\n";
  }
  std::string header = "Subject:";
  for (std::string_view rest = subject; !rest.empty();) {
    std::string word;
    while (!rest.empty() && word.size() < longest_word) {
      const std::size_t length = std::max<std::size_t>(utf8_length(rest), 1);
      for (const char c : rest.substr(0, length))
        word += is_letter(c) || is_digit(c) ? std::string(1, c) : c == ' ' ? "_" : mime_escape(c);
      rest.remove_prefix(length);
    }
    header += " =?UTF-8?Q?" + word + "?=\n";
  }
  return header;
}

// A dot or an F that starts a line is encoded too: some mailers end the message at "." or rewrite "From ".
void append_quoted_printable(std::string& out, std::string_view line) {
  constexpr std::size_t longest = 72;
  std::size_t column = 0;
  for (std::size_t at = 0; at < line.size(); ++at) {
    if (column > longest) {
      out += "=\n";
      column = 0;
    }
    const char c = line[at];
    const bool risky_start = column == 0 && (c == '.' || line.substr(at).starts_with("From "));
    const bool plain = (c > ' ' && c <= '~' && c != '=') || (c == ' ' && at + 1 < line.size());
    const std::string piece = plain && !risky_start ? std::string(1, c) : mime_escape(c);
    out += piece;
    column += piece.size();
  }
  out += '\n';
}

std::string mime_part(std::string_view subtype, std::string_view body) {
  std::string part = fmt::format(
      "Content-Type: text/{}; charset=UTF-8\nContent-Transfer-Encoding: quoted-printable\n\n", subtype);
  for (const std::string_view line : split_lines(body)) append_quoted_printable(part, line);
  return part;
}

// Headers and body, with the bare line feeds that sendmail takes. Throws InputError for a bad address.
std::string compose_mail(const Notify& notify, const Mail& mail) {
  Strings recipients;
  for (const std::string& address : notify.email) recipients.push_back(checked_mail_address(address));
  std::string message = notify.from.empty() ? "" : "From: " + checked_mail_address(notify.from) + "\n";
  message += "To: " + join(recipients, ",\n ") + "\n" + subject_header(mail.subject) +
             format_utc(os::now(), "Date: %-d %b %Y %T +0000\n") +
             "Auto-Submitted: auto-generated\nMIME-Version: 1.0\n";
  const std::string text = mime_part("plain", printable_lines(mail.text));
  if (mail.html.empty()) return message + text;
  return message + fmt::format(
                       "Content-Type: multipart/alternative; boundary=\"{0}\"\n\n"
                       "--{0}\n{1}\n--{0}\n{2}\n--{0}--\n",
                       mime_boundary, text, mime_part("html", mail.html));
}

}  // namespace

void send_mail(const Notify& notify, const Mail& mail) {
  if (notify.email.empty())
    throw InputError("there is nobody to mail; set email in the profile's [notify] table");
  // Composing checks the addresses, so none of them can be read as an option.
  os::Command command{.argv = {notify.sendmail, "-i"},
                      .input = compose_mail(notify, mail),
                      .deadline = notify.timeout,
                      .max_output = MiB};
  if (!notify.from.empty()) command.argv.insert(command.argv.end(), {"-f", notify.from});
  command.argv.insert(command.argv.end(), notify.email.begin(), notify.email.end());
  const os::CommandResult result = os::run(command);
  if (!result.started()) {
    throw Error("cannot send mail: " + result.describe() +
                "; set notify.sendmail to a sendmail-compatible program");
  }
  if (!result.ok()) throw Error("cannot send mail: " + result.describe());
}

}  // namespace rq
