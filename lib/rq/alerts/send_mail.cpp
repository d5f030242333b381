#include "rq/alerts/send_mail.hpp"

#include "rq/base/error.hpp"
#include "rq/os/clock.hpp"
#include "rq/os/process.hpp"

namespace rq {

void send_mail(const Notify& notify, const Mail& mail) {
  if (notify.email.empty())
    throw InputError("there is nobody to mail; set email in the profile's [notify] table");
  // Composing checks the addresses, so none of them can be read as an option.
  os::Command command{.argv = {notify.sendmail, "-i"},
                      .input = compose_mail({notify.from, notify.email, os::now()}, mail),
                      .deadline = notify.timeout,
                      .max_output = MiB};
  if (!notify.from.empty()) command.argv.insert(command.argv.end(), {"-f", notify.from});
  command.argv.insert(command.argv.end(), notify.email.begin(), notify.email.end());
  const os::CommandResult result = os::run(command);
  if (result.end == os::CommandResult::End::not_started) {
    throw Error("cannot send mail: " + result.describe() +
                "; set notify.sendmail to a sendmail-compatible program");
  }
  if (!result.ok()) throw Error("cannot send mail: " + result.describe());
}

}  // namespace rq
