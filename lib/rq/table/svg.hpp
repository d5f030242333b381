// Charts as inline SVG. Their colours suit a light and a dark page alike.
#pragma once

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "rq/base/strings.hpp"
#include "rq/table/html.hpp"

namespace rq::svg {

inline constexpr std::array series_colours{"#3b82d6", "#e8923a", "#2fa88a", "#a473d6", "#d9647f", "#8a94a3"};

struct StackedBar {
  std::string label;
  /// One for each series.
  std::vector<double> values;
  /// Drawn as a line across the bars.
  std::optional<double> comparison;
};

/// There can be as many series as there are colours.
html::Markup stacked_bars(const std::vector<StackedBar>& bars, const Strings& series,
                          const std::string& description);

/// A bar of what is spent and what is committed, as shares of the whole.
html::Markup meter(double spent, double committed, bool alarming, const std::string& description);

/// By hour from Monday 00:00. An unknown hour is an empty outline.
using WeekValues = std::array<std::optional<double>, std::size_t{7} * 24>;
html::Markup week_map(const WeekValues& values, const char* colour, const std::string& description);

/// "Tue 14:00".
std::string hour_label(std::size_t hour_of_week);

/// For reading: "0.25", "12.5", "12,345".
std::string figure(double value);

}  // namespace rq::svg
