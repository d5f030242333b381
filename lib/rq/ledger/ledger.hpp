// The connection to the ledger. What is kept in it is in the other headers of this folder.
#pragma once

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "rq/base/bytes.hpp"
#include "rq/base/calendar.hpp"
#include "rq/base/strings.hpp"
#include "rq/ledger/file_lock.hpp"
#include "rq/ledger/host_binding.hpp"
#include "rq/model/reason.hpp"
#include "rq/model/resources.hpp"
#include "rq/model/state.hpp"
#include "rq/os/files.hpp"

struct sqlite3;
struct sqlite3_stmt;
struct sqlite3_value;

namespace rq {

class Ledger;

/// One use of an SQL statement. Empty text is stored as NULL and read from it.
/// An open query blocks every writer, so it must not outlive the loop that reads it.
class Query {
 public:
  Query(const Query&) = delete;
  Query& operator=(const Query&) = delete;
  Query(Query&& other) noexcept;
  ~Query();

  /// Binds the next parameters.
  template <typename... Values>
  Query& bind(const Values&... values) {
    (put(values), ...);
    return *this;
  }
  /// Binds every column of the other query's current row.
  Query& bind_row(const Query& row);
  std::size_t columns() const;

  /// Steps to the next row, if there is one.
  bool next();
  /// Reads the row's next columns.
  template <typename... Values>
  void read(Values&... values) {
    (take(values), ...);
  }
  /// The row's next column. A view is valid until the next step.
  template <typename T>
  T get() {
    T value{};
    take(value);
    return value;
  }

 private:
  friend class Ledger;
  Query(Ledger& ledger, sqlite3_stmt* statement);

  void put(std::nullopt_t /*null*/);
  void put(std::int64_t number);
  void put(int number) { put(std::int64_t{number}); }
  void put(bool truth) { put(std::int64_t{truth ? 1 : 0}); }
  void put(double number);
  void put(std::string_view text) { put_text(text, borrows_text_); }
  void put_text(std::string_view text, bool outlives_query);
  void put(const char* text) { put(std::string_view(text)); }
  void put(Bytes bytes) { put(bytes.count()); }
  void put(Seconds duration) { put(std::int64_t{duration.count()}); }
  void put(Milliseconds duration) { put(std::int64_t{duration.count()}); }
  void put(Instant instant) { put(to_epoch(instant)); }
  void put(State state) { put_text(name_of(state), true); }
  void put(Origin origin) { put_text(name_of(origin), true); }
  void put(const Reason& reason);
  template <typename T>
  void put(const std::optional<T>& value) {
    value ? put(*value) : put(std::nullopt);
  }

  sqlite3_value* next_cell();
  bool skip_null();
  void take(std::int64_t& number);
  void take(int& number) { number = static_cast<int>(get<std::int64_t>()); }
  void take(bool& truth) { truth = get<std::int64_t>() != 0; }
  void take(double& number);
  void take(std::string_view& text);
  void take(std::string& text) { text = get<std::string_view>(); }
  void take(Bytes& bytes) { bytes = Bytes{get<std::int64_t>()}; }
  void take(Seconds& duration) { duration = Seconds{get<std::int64_t>()}; }
  void take(Milliseconds& duration) { duration = Milliseconds{get<std::int64_t>()}; }
  void take(Instant& instant) { instant = from_epoch(get<std::int64_t>()); }
  void take(State& state) { state = to_state(get<std::string_view>()).value_or(State::lost); }
  void take(GuardedState& state) { state = GuardedState(get<State>()); }
  void take(Origin& origin) { origin = to_origin(get<std::string_view>()); }
  void take(Reason& reason);
  template <typename T>
  void take(std::optional<T>& value) {
    value = skip_null() ? std::nullopt : std::optional{get<T>()};
  }

  Ledger* ledger_;
  sqlite3_stmt* statement_;
  int parameter_ = 0;
  int column_ = 0;
  /// The next column, if skip_null() has fetched it already.
  sqlite3_value* fetched_ = nullptr;
  bool borrows_text_ = false;
};

/// The SQL that takes a ledger to each version, from the first.
using Migrations = std::vector<std::string>;
const Migrations& released_migrations();

class Ledger {
 public:
  enum class Access {
    /// Creates and changes nothing. A file that does not exist reads as an empty ledger.
    read,
    write,
  };

  /// Brings an older ledger up to date, after a backup. Throws Error, saying what to try, for one that is
  /// damaged, newer, not a ledger, or cannot be written when it has to be.
  Ledger(Path path, Access access, const Migrations& migrations = released_migrations());
  /// The same, but the file is opened, and any Error thrown, by the first statement. Many commands need none.
  static std::unique_ptr<Ledger> on_first_use(Path path, Access access);
  /// An empty, writable ledger that no other process sees, and that is gone with this object.
  static std::unique_ptr<Ledger> scratch();
  Ledger(const Ledger&) = delete;
  Ledger& operator=(const Ledger&) = delete;
  ~Ledger();

  /// Does nothing if it is open.
  void open(const Migrations& migrations = released_migrations());
  /// Whether it can hold anything yet. Opening a ledger that is not there costs a millisecond.
  bool exists() const { return connection_ != nullptr || os::file_exists(path_); }

  const Path& path() const { return path_; }
  bool is_writable() const { return access_ == Access::write; }

  /// Runs `work` in one transaction: all of it or none. On a writable ledger it takes the write lock at once.
  /// Keep it short, and never call a scheduler or print inside it. One inside another joins the outer.
  void transact(const std::function<void()>& work);

  /// For work that jumps about in many thousands of rows. It may then keep 24M of the file in memory.
  void enlarge_cache() { execute("PRAGMA cache_size = -24576"); }

  /// Writes a consistent copy, which is itself a ledger.
  void back_up(const Path& target);

  template <typename... Values>
  Query query(const std::string& sql, const Values&... values) {
    Query result(*this, statement_for(sql));
    result.bind(values...);
    return result;
  }
  /// Returns how many rows it changed.
  template <typename... Values>
  Count run(const std::string& sql, const Values&... values) {
    Query statement = query(sql, values...);
    intend_to_write();
    statement.next();
    return changed_rows();
  }
  /// Inserts many rows with each statement, since SQLite opens every index anew for each. `bind` binds the
  /// values of one row, and their texts must outlive this call. See also insert_in_bulk().
  void insert_rows(std::string_view table, const Strings& columns, std::size_t rows,
                   const std::function<void(Query&, std::size_t row)>& bind);
  /// The first column of the first row, unless that is missing or NULL.
  template <typename T, typename... Values>
  std::optional<T> value(const std::string& sql, const Values&... values) {
    Query result = query(sql, values...);
    return result.next() ? result.get<std::optional<T>>() : std::nullopt;
  }
  Count changed_rows() const;
  std::int64_t last_row_id() const;

 private:
  friend class Query;

  Ledger() = default;

  struct ShorterFirst {
    bool operator()(const std::string& left, const std::string& right) const {
      return left.size() != right.size() ? left.size() < right.size() : left < right;
    }
  };

  void connect(const std::string& name, int flags, const char* file_system = nullptr);
  void disconnect();
  void open_and_keep_lock(const Migrations& migrations);
  void open_file(HostBinding binding);
  void migrate(const Migrations& migrations, std::string_view journal_mode);
  void copy_into(sqlite3* target);
  void execute(const std::string& sql);
  sqlite3_stmt* statement_for(const std::string& sql);
  [[noreturn]] void fail(int code) const;
  void intend_to_write();

  Path path_;
  Access access_ = Access::write;
  sqlite3* connection_ = nullptr;
  /// By length first, since statements are long and begin alike.
  std::map<std::string, sqlite3_stmt*, ShorterFirst> statements_;
  /// Empty where there is no file, and on a host that the file's locks do not reach.
  std::optional<FileLock> lock_;
  int open_queries_ = 0;
};

}  // namespace rq
