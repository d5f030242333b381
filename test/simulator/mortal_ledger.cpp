#include "simulator/mortal_ledger.hpp"

#include <vector>

#include <fmt/format.h>
#include <sqlite3.h>

#include "rq/base/strings.hpp"

namespace rq::simulator {
namespace {

sqlite3* newest_connection = nullptr;

int note_connection(sqlite3* connection, const char** /*error*/, const sqlite3_api_routines* /*routines*/) {
  newest_connection = connection;
  return SQLITE_OK;
}

// Row by row, since SQLite's own backup would make it forget every prepared statement.
void copy_tables(Ledger& from, Ledger& to) {
  from.transact([&] {
    to.transact([&] {
      // An insertion changes sqlite_sequence, so that comes last.
      Query tables =
          from.query("SELECT name FROM sqlite_master WHERE type = 'table' ORDER BY name = 'sqlite_sequence'");
      while (tables.next()) {
        const auto table = tables.get<std::string>();
        to.run("DELETE FROM " + table);
        for (Query rows = from.query("SELECT * FROM " + table); rows.next();) {
          const std::string marks = join(Strings(rows.columns(), "?"), ",");
          to.query(fmt::format("INSERT INTO {} VALUES ({})", table, marks)).bind_row(rows).next();
        }
      }
    });
  });
}

Ledger& empty_ledger() {
  static const std::unique_ptr<Ledger> empty = Ledger::scratch();
  return *empty;
}

std::vector<MortalLedger::Opened>& spare_ledgers() {
  static std::vector<MortalLedger::Opened> spares;
  return spares;
}

MortalLedger::Opened open_empty() {
  // This comes first, since rq can only configure SQLite before any other call to it.
  Ledger& empty = empty_ledger();
  if (auto& spares = spare_ledgers(); !spares.empty()) {
    MortalLedger::Opened spare = std::move(spares.back());
    spares.pop_back();
    copy_tables(empty, *spare.ledger);
    return spare;
  }
  const auto hook = reinterpret_cast<void (*)()>(note_connection);
  sqlite3_auto_extension(hook);
  std::shared_ptr<Ledger> ledger = Ledger::scratch();
  sqlite3_cancel_auto_extension(hook);
  sqlite3* const connection = newest_connection;
  // Each commit copies every page that it changes, and few pages here are full.
  sqlite3_exec(connection, "PRAGMA page_size = 1024; VACUUM", nullptr, nullptr, nullptr);
  return {std::move(ledger), connection};
}

}  // namespace

// A commit that is turned into a rollback leaves what a kill just before it would have left.
MortalLedger::MortalLedger(SimulatedProcesses& processes) : opened_(open_empty()) {
  sqlite3_commit_hook(
      connection(), [](void* owner) { return static_cast<SimulatedProcesses*>(owner)->take_step() ? 0 : 1; },
      &processes);
}

MortalLedger::~MortalLedger() {
  sqlite3_commit_hook(connection(), nullptr, nullptr);
  sqlite3_progress_handler(connection(), 0, nullptr, nullptr);
  spare_ledgers().push_back(std::move(opened_));
}

void MortalLedger::restore_after(const std::function<void()>& work) const {
  Opened backup = open_empty();
  copy_tables(*opened_.ledger, *backup.ledger);
  work();
  copy_tables(*backup.ledger, *opened_.ledger);
  spare_ledgers().push_back(std::move(backup));
}

}  // namespace rq::simulator
