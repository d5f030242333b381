#include "rq/ledger/ledger.hpp"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>
#include <memory>
#include <mutex>

#include <fmt/format.h>
#include <sqlite3.h>

#include "rq/base/error.hpp"
#include "rq/os/identity.hpp"

namespace rq {
namespace {

/// "rqLG": tells a ledger from any other SQLite file.
constexpr std::int64_t application_id = 0x72714C47;
constexpr Seconds lock_patience = 120s;
constexpr std::size_t rows_per_insert = 32;
constexpr std::size_t max_cached_statements = 400;
/// Since the cache was last full.
constexpr int runs_worth_keeping = 4;

// Closing any descriptor of a file drops the process's locks on it, so it stays open for as long as SQLite's.
os::Descriptor open_private(const Path& path, int flags) {
  return os::Descriptor(open(path.c_str(), flags | O_CLOEXEC, S_IRUSR | S_IWUSR));
}

void create_private(const Path& path) {
  os::make_folders(path.parent_path());
  if (!open_private(path, O_WRONLY | O_CREAT | O_EXCL) && errno != EEXIST) {
    throw Error(fmt::format("cannot create {}: {}; choose another place with --ledger", path.string(),
                            os::last_error()));
  }
}

const char* advice_for(int code) {
  switch (code & 0xFF) {
    case SQLITE_BUSY:
    case SQLITE_LOCKED:
      return "another program has kept it locked for two minutes, and written nothing; close that, and try "
             "again";
    case SQLITE_READONLY:
    case SQLITE_PERM:
    case SQLITE_CANTOPEN: return "check that you may read and write it and its folder";
    case SQLITE_FULL:
    case SQLITE_IOERR: return "check the free space and your quota there; what it held is unchanged";
    case SQLITE_CORRUPT:
    case SQLITE_NOTADB:
      return "it is damaged or not a ledger. Put a backup in its place, or move it aside and rebuild it with "
             "rq-usage import";
    default: return "see rq-ledger(5)";
  }
}

}  // namespace

const Migrations& released_migrations() {
  static const Migrations migrations = [] {
    const std::vector<std::pair<std::size_t, std::string_view>> parts{
#include "schema_parts.inc"
    };
    Migrations steps(parts.back().first);
    for (const auto& [version, sql] : parts) steps.at(version - 1) += sql;
    return steps;
  }();
  return migrations;
}

Ledger::Ledger(Path path, Access access, const Migrations& migrations)
    : path_(std::move(path)), access_(access) {
  open(migrations);
}

std::unique_ptr<Ledger> Ledger::on_first_use(Path path, Access access) {
  std::unique_ptr<Ledger> ledger(new Ledger);  // NOLINT(modernize-make-unique): the constructor is private
  ledger->path_ = std::move(path);
  ledger->access_ = access;
  return ledger;
}

// SQLite keeps a database without a name in memory, and spills a large one to an unlinked file.
// Copying an empty one is 20 times quicker than migrating, which tells in the simulator's dry runs.
std::unique_ptr<Ledger> Ledger::scratch() {
  static Ledger empty("", Access::write);
  std::unique_ptr<Ledger> ledger = on_first_use("", Access::write);
  ledger->connect("", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
  ledger->execute("PRAGMA journal_mode = MEMORY");
  empty.copy_into(ledger->connection_);
  return ledger;
}

void Ledger::open(const Migrations& migrations) {
  if (connection_ != nullptr) return;
  open_and_keep_lock(migrations);
  if (lock_ && is_writable()) execute("PRAGMA user_version");
}

// Taking a lock costs ten round trips on NFS. So a writer does all its opening under one, which it gives up
// at the end of the next statement or transaction.
void Ledger::open_and_keep_lock(const Migrations& migrations) {
  try {
    // A journal that stays saves each commit two changes to the folder. An empty one saves NFS reading it.
    std::string_view journal_mode = "PERSIST";
    if (path_.empty()) {
      connect("", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE);
      execute("PRAGMA journal_mode = MEMORY");
    } else if (!is_writable() && ::access(path_.c_str(), F_OK) != 0 && errno == ENOENT) {
      connect(":memory:", SQLITE_OPEN_READWRITE);
    } else {
      if (is_writable() && !os::file_exists(path_)) create_private(path_);
      HostBinding binding = bind_to_host(path_, is_writable());
      if (binding.is_on_nfs) journal_mode = "TRUNCATE";
      open_file(std::move(binding));
    }
    intend_to_write();
    if (is_writable()) execute("PRAGMA locking_mode = EXCLUSIVE");
    migrate(migrations, journal_mode);
    execute(is_writable() ? "PRAGMA locking_mode = NORMAL" : "PRAGMA query_only = ON");
  } catch (...) {
    disconnect();
    throw;
  }
}

Ledger::~Ledger() { disconnect(); }

void Ledger::connect(const std::string& name, int flags, const char* file_system) {
  // Only one thread at a time calls SQLite, so its mutexes are of no use, nor are its memory statistics.
  static std::once_flag configured;
  std::call_once(configured, [] {
    sqlite3_config(SQLITE_CONFIG_SINGLETHREAD);
    sqlite3_config(SQLITE_CONFIG_MEMSTATUS, 0);
    // Each statement of insert_rows() would otherwise copy the pages that it changes to a temporary file.
    sqlite3_config(SQLITE_CONFIG_STMTJRNL_SPILL, 1024 * 1024);
  });
  const int code = sqlite3_open_v2(name.c_str(), &connection_, flags | SQLITE_OPEN_NOMUTEX, file_system);
  if (code != SQLITE_OK) fail(code);
}

void Ledger::disconnect() {
  for (const auto& [sql, statement] : statements_) sqlite3_finalize(statement);
  statements_.clear();
  sqlite3_close(std::exchange(connection_, nullptr));
  lock_.reset();
}

void Ledger::open_file(HostBinding binding) {
  if (is_writable() && !binding.refusal.empty()) throw Error(binding.refusal);
  // A reader needs write access to roll back what a killed writer left. On a foreign host it cannot tell that
  // from a writer at work.
  const bool foreign = !binding.refusal.empty();
  connect(path_.string(), foreign ? SQLITE_OPEN_READONLY : SQLITE_OPEN_READWRITE,
          foreign ? "unix-none" : nullptr);
  const bool read_only = sqlite3_db_readonly(connection_, "main") == 1;
  if (is_writable() && read_only) fail(SQLITE_READONLY);
  if (foreign) return;
  os::Descriptor file = binding.stand_in_lock ? std::move(binding.stand_in_lock)
                                              : open_private(path_, read_only ? O_RDONLY : O_RDWR);
  if (!file) fail(SQLITE_CANTOPEN);
  lock_.emplace(connection_, path_, std::move(file), lock_patience, binding.is_on_nfs);
}

void Ledger::migrate(const Migrations& migrations, std::string_view journal_mode) {
  const auto latest = static_cast<Count>(migrations.size());
  const auto read_version = [&] {
    Query row = query(
        "SELECT (SELECT * FROM pragma_user_version), (SELECT * FROM pragma_application_id),"
        " EXISTS (SELECT 1 FROM sqlite_master)");
    row.next();
    const auto version = row.get<Count>();
    if (row.get<std::int64_t>() != application_id && (row.get<bool>() || version != 0)) {
      throw Error(
          fmt::format("{} is another program's database, not a ledger; check --ledger", path_.string()));
    }
    if (version > latest) {
      throw Error(
          fmt::format("the ledger {} has format {}, from a newer rq; this one reads up to {}. Upgrade rq",
                      path_.string(), version, latest));
    }
    return version;
  };
  // A reader would otherwise take one lock for the schema and another for the version.
  if (!is_writable()) execute("BEGIN; PRAGMA user_version");
  const Count found = read_version();
  if (!is_writable()) execute("COMMIT");
  // Somebody may have switched it to WAL, which is unsafe across hosts.
  if (is_writable() && !path_.empty()) {
    execute(
        fmt::format("PRAGMA journal_mode = {}; PRAGMA journal_size_limit = 262144; PRAGMA synchronous = FULL",
                    journal_mode));
  }
  if (found == latest) return;

  if (!is_writable() && sqlite3_db_filename(connection_, "main")[0] != '\0') {
    // A reader leaves the file as it is, and brings a private copy up to date.
    sqlite3* copy = nullptr;
    sqlite3_open("", &copy);
    copy_into(copy);
    disconnect();
    connection_ = copy;
  } else if (found > 0) {
    back_up(fmt::format("{}.v{}.backup", path_.string(), found));
  }
  transact([&] {
    for (Count version = read_version(); version < latest; ++version) execute(migrations[version]);
    execute(fmt::format("PRAGMA application_id = {}; PRAGMA user_version = {}", application_id, latest));
  });
}

void Ledger::copy_into(sqlite3* target) {
  sqlite3_backup* const backup = sqlite3_backup_init(target, "main", connection_, "main");
  const int code = backup != nullptr ? sqlite3_backup_step(backup, -1) : SQLITE_CANTOPEN;
  sqlite3_backup_finish(backup);
  if (code != SQLITE_DONE) {
    throw Error(fmt::format("cannot copy the ledger {}: {}; {}", path_.string(), sqlite3_errstr(code),
                            advice_for(code)));
  }
}

void Ledger::back_up(const Path& target) {
  open();
  const Path draft = fmt::format("{}.{}.draft", target.string(), os::random_token());
  create_private(draft);
  try {
    sqlite3* opened = nullptr;
    sqlite3_open_v2(draft.c_str(), &opened, SQLITE_OPEN_READWRITE, "unix-none");
    const std::unique_ptr<sqlite3, int (*)(sqlite3*)> copy(opened, sqlite3_close);
    copy_into(copy.get());
    if (rename(draft.c_str(), target.c_str()) != 0) {
      throw Error(fmt::format("cannot write {}: {}", target.string(), os::last_error()));
    }
  } catch (const Error&) {
    os::remove_tree(draft);
    throw;
  }
}

void Ledger::transact(const std::function<void()>& work) {
  if (connection_ == nullptr) open_and_keep_lock(released_migrations());
  if (sqlite3_get_autocommit(connection_) == 0) return work();
  intend_to_write();
  try {
    query(is_writable() ? "BEGIN IMMEDIATE" : "BEGIN").next();
    work();
    query("COMMIT").next();
  } catch (...) {
    sqlite3_exec(connection_, "ROLLBACK", nullptr, nullptr, nullptr);
    throw;
  }
}

void Ledger::execute(const std::string& sql) {
  open();
  const int code = sqlite3_exec(connection_, sql.c_str(), nullptr, nullptr, nullptr);
  if (code != SQLITE_OK) fail(code);
}

sqlite3_stmt* Ledger::statement_for(const std::string& sql) {
  if (const auto found = statements_.find(sql); found != statements_.end()) return found->second;
  open();
  // Selections put their ids into the text, and a long-lived watcher must not collect them all.
  if (statements_.size() >= max_cached_statements && open_queries_ == 0) {
    std::erase_if(statements_, [](const auto& entry) {
      const bool is_rare = sqlite3_stmt_status(entry.second, SQLITE_STMTSTATUS_RUN, 1) < runs_worth_keeping;
      if (is_rare) sqlite3_finalize(entry.second);
      return is_rare;
    });
  }
  sqlite3_stmt* statement = nullptr;
  const int code = sqlite3_prepare_v2(connection_, sql.c_str(), -1, &statement, nullptr);
  if (code != SQLITE_OK) fail(code);
  return statements_[sql] = statement;
}

void Ledger::insert_rows(std::string_view table, const Strings& columns, std::size_t rows,
                         const std::function<void(Query&, std::size_t)>& bind) {
  open();
  const std::size_t most_values = sqlite3_limit(connection_, SQLITE_LIMIT_VARIABLE_NUMBER, -1);
  const std::size_t width = columns.size();
  const std::string values = "(" + join(Strings(width, "?"), ",") + ")";
  std::size_t row = 0;
  for (const std::size_t at_once : {std::min(rows_per_insert, most_values / width), std::size_t{1}}) {
    if (rows - row < at_once) continue;
    const std::string sql = fmt::format("INSERT OR FAIL INTO {} ({}) VALUES {}", table, join(columns, ","),
                                        join(Strings(at_once, values), ","));
    while (rows - row >= at_once) {
      Query statement = query(sql);
      statement.borrows_text_ = true;
      for (const std::size_t end = row + at_once; row < end; ++row) bind(statement, row);
      statement.next();
    }
  }
}

Count Ledger::changed_rows() const { return sqlite3_changes(connection_); }

std::int64_t Ledger::last_row_id() const { return sqlite3_last_insert_rowid(connection_); }

void Ledger::fail(int code) const {
  const bool current = (sqlite3_errcode(connection_) & 0xFF) == (code & 0xFF);
  std::string cause = current ? sqlite3_errmsg(connection_) : sqlite3_errstr(code);
  const int system_error = sqlite3_system_errno(connection_);
  if (system_error != 0 && (code == SQLITE_IOERR || code == SQLITE_CANTOPEN)) {
    cause += fmt::format(" ({})", std::strerror(system_error));
  }
  throw Error(fmt::format("cannot use the ledger {}: {}; {}", path_.string(), cause, advice_for(code)));
}

void Ledger::intend_to_write() {
  if (lock_ && is_writable()) lock_->intend_to_write();
}

}  // namespace rq
