#include "rq/table/svg.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include <fmt/format.h>

#include "rq/base/calendar.hpp"

namespace rq::svg {
namespace {

using html::element;
using html::Markup;

constexpr double chart_width = 760;
constexpr const char* guide_colour = "#8a94a3";

Markup canvas(double width, double height, const std::string& description, const Markup& content) {
  return element("svg",
                 {{"viewBox", fmt::format("0 0 {} {}", width, height)},
                  {"width", "100%"},
                  {"role", "img"},
                  {"aria-label", description},
                  {"font-size", 11},
                  {"fill", "currentColor"}},
                 content);
}

Markup label(double x, double y, const char* anchor, const std::string& text) {
  return element("text", {{"x", x}, {"y", y}, {"text-anchor", anchor}}, text);
}

struct Box {
  double x = 0;
  double y = 0;
  double width = 0;
  double height = 0;
};

Markup block(Box box, const char* colour, double opacity = 1, const std::string& tip = "") {
  return element("rect",
                 {{"x", box.x},
                  {"y", box.y},
                  {"width", box.width},
                  {"height", box.height},
                  {"fill", colour},
                  {"opacity", opacity}},
                 tip.empty() ? Markup{} : element("title", tip));
}

Markup outline(Box box, const std::string& tip) {
  return element("rect",
                 {{"x", box.x + 0.5},
                  {"y", box.y + 0.5},
                  {"width", box.width - 1},
                  {"height", box.height - 1},
                  {"fill", "transparent"},
                  {"stroke", guide_colour},
                  {"stroke-dasharray", "2 2"},
                  {"opacity", 0.45}},
                 element("title", tip));
}

// 1, 2 or 5 times a power of ten, so that at most five steps reach the largest value.
double round_step(double largest) {
  const double least = std::max(largest, 0.05) / 5;
  const double power = std::pow(10, std::floor(std::log10(least)));
  for (const double factor : {1, 2, 5}) {
    if (factor * power >= least) return factor * power;
  }
  return 10 * power;
}

class BarPlot {
 public:
  static constexpr double height = 226;

  explicit BarPlot(const std::vector<StackedBar>& bars)
      : bars_(bars), slot_(area.width / static_cast<double>(std::max<std::size_t>(bars.size(), 1))) {
    double largest = 0;
    for (const StackedBar& bar : bars) {
      largest =
          std::max({largest, std::reduce(bar.values.begin(), bar.values.end()), bar.comparison.value_or(0)});
    }
    step_ = round_step(largest);
    steps_ = std::max(static_cast<int>(std::ceil(largest / step_)), 1);
  }

  Markup axes() const {
    Markup drawn;
    for (int at = 0; at <= steps_; ++at) {
      const double y = y_of(step_ * at);
      drawn += block({area.x, y, area.width, 1}, guide_colour, at == 0 ? 0.7 : 0.2);
      drawn += label(area.x - 8, y + 4, "end", figure(step_ * at));
    }
    const std::size_t every = (bars_.size() + 7) / 8;
    for (std::size_t at = 0; at < bars_.size(); at += every) {
      drawn += label(std::min(x_of(at) + slot_ / 2, chart_width - 34), height - 6, "middle", bars_[at].label);
    }
    return drawn;
  }

  Markup columns(const Strings& series) const {
    Markup drawn;
    const double width = std::min(slot_ * 0.76, 64.0);
    for (std::size_t at = 0; at < bars_.size(); ++at) {
      double below = 0;
      for (std::size_t part = 0; part < series.size(); ++part) {
        const double value = bars_[at].values.at(part);
        if (value <= 0) continue;
        drawn += block({x_of(at) + (slot_ - width) / 2, y_of(below + value), width, y_of(0) - y_of(value)},
                       series_colours.at(part), 1,
                       fmt::format("{}, {}: {}", bars_[at].label, series[part], figure(value)));
        below += value;
      }
    }
    return drawn;
  }

  Markup comparison() const {
    std::string path;
    for (std::size_t at = 0; at < bars_.size(); ++at) {
      const std::optional<double>& value = bars_[at].comparison;
      if (!value) break;
      path += fmt::format("{}{:.1f} {:.1f}h{:.1f}", at == 0 ? 'M' : 'L', x_of(at), y_of(*value), slot_);
    }
    if (path.empty()) return {};
    return element("path", {{"d", path},
                            {"fill", "none"},
                            {"stroke", "currentColor"},
                            {"stroke-width", 1.25},
                            {"stroke-dasharray", "4 2"}});
  }

 private:
  static constexpr Box area{60, 10, chart_width - 60, height - 34};

  double x_of(std::size_t bar) const { return area.x + slot_ * static_cast<double>(bar); }
  double y_of(double value) const { return area.y + area.height * (1 - value / (step_ * steps_)); }

  const std::vector<StackedBar>& bars_;
  double slot_;
  double step_ = 1;
  int steps_ = 1;
};

}  // namespace

Markup stacked_bars(const std::vector<StackedBar>& bars, const Strings& series,
                    const std::string& description) {
  const BarPlot plot(bars);
  return canvas(chart_width, BarPlot::height, description,
                plot.axes() + plot.columns(series) + plot.comparison());
}

Markup meter(double spent, double committed, bool alarming, const std::string& description) {
  constexpr double height = 12;
  const char* const colour = alarming ? "#d9534f" : series_colours[0];
  const auto up_to = [](double share) {
    return Box{0, 0, chart_width * std::clamp(share, 0.0, 1.0), height};
  };
  return canvas(chart_width, height, description,
                block(up_to(1), guide_colour, 0.2) + block(up_to(spent + committed), colour, 0.35) +
                    block(up_to(spent), colour));
}

Markup week_map(const WeekValues& values, const char* colour, const std::string& description) {
  constexpr double left = 40;
  constexpr double top = 16;
  constexpr double across = (chart_width - left) / 24;
  constexpr double down = 18;
  constexpr double key_top = top + 7 * down + 6;
  const double largest = std::ranges::max(values).value_or(0);
  const auto shade = [&](Box box, double value, const std::string& tip) {
    return value > 0 ? block(box, colour, 0.12 + 0.88 * value / largest, tip)
                     : block(box, guide_colour, 0.14, tip);
  };
  Markup drawn;
  for (std::size_t hour = 0; hour < values.size(); ++hour) {
    const std::size_t day = hour / 24;
    const Box box{left + across * static_cast<double>(hour % 24), top + down * static_cast<double>(day),
                  across - 2, down - 2};
    const std::string when = hour_label(hour);
    if (hour % 24 == 0) drawn += label(left - 8, box.y + 12, "end", when.substr(0, 3));
    if (day == 0 && hour % 3 == 0) drawn += label(box.x, top - 5, "start", when.substr(4));
    const std::optional<double>& value = values.at(hour);
    drawn += value ? shade(box, *value, when + ": " + figure(*value)) : outline(box, when + ": not observed");
  }
  drawn += label(left - 8, key_top + 9, "end", "0");
  for (int at = 0; at <= 5; ++at) drawn += shade({left + 16.0 * at, key_top, 15, 10}, largest * at / 5, "");
  drawn += label(left + 102, key_top + 9, "start", figure(largest));
  return canvas(chart_width, key_top + 14, description, drawn);
}

std::string hour_label(std::size_t hour_of_week) {
  return fmt::format("{} {:02}:00", week_day_labels.at(hour_of_week / 24), hour_of_week % 24);
}

std::string figure(double value) {
  if (value > 0 && value < 0.005) return "<0.01";
  std::string text = fmt::format("{:.{}f}", value, value >= 100 ? 0 : value >= 10 ? 1 : 2);
  if (contains(text, ".")) {
    text.erase(text.find_last_not_of('0') + 1);
    if (text.back() == '.') text.pop_back();
    return text;
  }
  for (std::size_t end = text.size(); end > 3; end -= 3) text.insert(end - 3, ",");
  return text;
}

}  // namespace rq::svg
