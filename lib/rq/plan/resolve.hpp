// Steps 1 and 2 of planning: the request under the profile's classes and defaults, and the margin.
#pragma once

#include <map>
#include <memory>
#include <optional>
#include <string>
#include <vector>

#include "rq/model/sent_size.hpp"
#include "rq/plan/request.hpp"
#include "rq/profile/profile.hpp"

namespace rq {

/// What history recommends for "auto". Without enough of it there is no value, and the text says so.
class Advisor {
 public:
  template <typename T>
  struct Advice {
    std::optional<T> value;
    std::string basis;
    /// Set if the value rests on jobs that succeeded at their limit: the margin must not take it past this.
    std::optional<T> ceiling;
  };

  virtual ~Advisor() = default;
  virtual Advice<Bytes> mem(const std::string& job_class, std::optional<Bytes> input) = 0;
  virtual Advice<Seconds> time(const std::string& job_class, std::optional<Bytes> input) = 0;
};

/// What a job needs from any queue. It refers to the profile and the request.
struct ResolvedRequest {
  const Request* request = nullptr;
  Grant requested;
  /// With the margin.
  Grant padded;
  /// All the memory of a node.
  bool all_mem = false;
  bool all_time = false;
  Origins origins;
  /// What rq has decided so far. A queue may add to it.
  Decided decided;
  /// The user named a partition, account or QOS, so a discovered bound does not keep the job from being sent.
  bool scheduler_has_last_word = false;
  /// Stands for a partition that the user named and discovery did not find.
  std::shared_ptr<const Queue> unlisted_queue;
  /// Defaults, classes and the rules that held, lowest first.
  std::vector<const Layer*> layers;
  /// A rule's `fail`.
  std::string refusal;
  /// How learned sizes were changed so that the job fits a queue.
  Strings notes;

  /// For the rank key `start`: how many such jobs have to go to the same place, as the tasks of an array do.
  Count copies = 1;
  /// A snapshot cannot tell when it would start; see Traits::options_beyond_snapshot.
  bool is_beyond_snapshot = false;
  /// rq may leave the choice among equal queues to the scheduler.
  bool may_be_listed = false;

  /// See Size::total_cores.
  bool has_unlike_parts() const { return request->script.total_cores.has_value(); }
  /// The user or the job's class names a queue or a partition.
  bool names_its_queue() const { return user_names_queue(*request) || !text(&Layer::queue).empty(); }
  /// The topmost layer's value for a key.
  std::string_view text(std::string Layer::* key) const;
  template <typename T>
  std::optional<T> value(std::optional<T> Layer::* key) const {
    std::optional<T> found;
    for (const Layer* layer : layers) found = layer->*key ? layer->*key : found;
    return found;
  }
  /// The values of all layers together.
  Strings list(Strings Layer::* key) const;
  /// The request's, over those of the layers.
  AgentOptions agent() const;
};

/// Throws InputError for a request that contradicts itself or lacks an input size that its class needs.
/// `steps` gets the explanation.
ResolvedRequest resolve(const Profile& profile, const Request& request, Advisor* advisor = nullptr,
                        Strings* steps = nullptr);

Bytes with_margin(Bytes mem, const Margin& margin);
Seconds with_margin(Seconds time, const Margin& margin);
Grant with_margin(Grant grant, const Margin& margin);

/// The layers' `env`, with the placeholders filled in from the grant. One whose value is unknown is left out.
std::map<std::string, std::string> job_variables(const ResolvedRequest& resolved, const Grant& grant);

/// All that the profile says about sizing a class. When this text changes, its waiting jobs are stale.
std::string class_definition(const Profile& profile, std::string_view job_class);

}  // namespace rq
