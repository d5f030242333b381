#include "rq/base/mail_address.hpp"
#include "rq/profile/table_reader.hpp"

namespace rq {

void read_notify(TableReader& table, Notify& notify) {
  table.with("email", [&](const Setting& value) {
    Strings addresses;
    for (const std::string& list : value.texts()) {
      for (const std::string_view address : split_words(list, ","))
        addresses.push_back(checked_mail_address(trim(address)));
    }
    notify.email = addresses;
  });
  table.with("from", [&](const Setting& value) { notify.from = checked_mail_address(value.text()); });
  table.with("sendmail", [&](const Setting& value) {
    const std::string program = value.text();
    if (program.empty()) throw InputError("expected the path of a program such as /usr/sbin/sendmail");
    notify.sendmail = contains(program, "/") ? resolve_path(program, table.source().file) : program;
  });
  table.read("command", notify.command, &Setting::text);
  table.read("timeout", notify.timeout, &Setting::duration, 1s);
  table.read("unreachable_after", notify.unreachable_after, &Setting::duration, 0s);
  table.read("heartbeat_timeout", notify.heartbeat_timeout, &Setting::duration, 3s);
  table.read("gpu_idle_after", notify.gpu_idle_after, &Setting::duration, 1s);
  table.read("gather", notify.gather, &Setting::duration, 0s);
}

}  // namespace rq
