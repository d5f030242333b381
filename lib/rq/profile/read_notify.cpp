#include "rq/profile/table_reader.hpp"

namespace rq {

void read_notify(TableReader& table, Notify& notify) {
  table.read("email", notify.email, &Setting::texts);
  table.read("sendmail", notify.sendmail, &Setting::text);
  table.read("command", notify.command, &Setting::text);
}

}  // namespace rq
