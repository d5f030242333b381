#include "rq/table/columns.hpp"

#include <algorithm>

#include "rq/base/error.hpp"

namespace rq {

Cell Cell::owning() const {
  Cell copy = *this;
  if (const auto* const text = std::get_if<std::string_view>(&value_)) {
    copy.kept_ = std::make_shared<Strings>(1, std::string(*text));
    copy.value_ = std::string_view(copy.kept_->front());
  } else if (const auto* const list = std::get_if<const Strings*>(&value_)) {
    copy.kept_ = std::make_shared<Strings>(**list);
    copy.value_ = copy.kept_.get();
  }
  return copy;
}

Column& column_named(std::vector<Column>& columns, std::string_view name) {
  const auto found = std::ranges::find(columns, name, &Column::name);
  if (found == columns.end()) throw Error("internal error: no column " + in_quotes(name));
  return *found;
}

}  // namespace rq
