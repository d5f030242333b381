#include "rq/scheduler/pbs/accounting.hpp"
#include "rq/scheduler/pbs/server.hpp"
#include "rq/scheduler/registry.hpp"
#include "rq/scheduler/torque/counting.hpp"
#include "rq/scheduler/torque/nodes.hpp"
#include "rq/scheduler/torque/xml.hpp"

namespace rq::torque {
namespace {

MemoryForm memory_form(const SiteSettings& site) {
  const std::string form = site.setting("memory", "auto");
  return form == "auto" ? MemoryForm{} : word_list(form, "+");
}

class TorqueServer final : public pbs::Server {
 public:
  explicit TorqueServer(const SchedulerSetup& setup)
      : Server(setup, {.product = pbs::Product::torque}), memory_form_(memory_form(setup.site)) {}

  Traits traits() const override {
    return {.index_variable = "PBS_ARRAYID",
            .routes_jobs = true,
            .poll_interval = 60s,
            .per_node_launcher = {commands().program("pbsdsh"), "-u"},
            .launcher_is_bare = true,
            .node_variables = {"PBS_*", "*_VISIBLE_DEVICES"},
            .after_job_directive = "-W depend=afterany:{}",
            .hold_directive = "-h",
            .options_beyond_snapshot = {"*advres=*", "-h", "*depend=*", "-a *"},
            .options_of_one_task = {"-o *", "-e *", "-j *"},
            .core_variables = {"PBS_NP", "PBS_NUM_PPN"},
            .submit_folder_variable = "PBS_O_WORKDIR"};
  }

  /// Finished jobs stay for minutes at most sites, and a queue can shorten what the server says.
  bool forgets_jobs() override { return true; }

 private:
  JobListing list_as(Strings argv, const Strings& ids) const {
    JobListing jobs{commands().query(concat(std::move(argv), ids))};
    jobs.listing = read_xml_listing(jobs.result.out);
    return jobs;
  }

  JobListing list_jobs(const Strings& ids) override {
    JobListing jobs = list_as({"qstat", "-t", "-x"}, ids);
    // One job's variables can spoil the XML.
    const bool spoiled = !jobs.listing.whole && jobs.result.exited();
    return spoiled ? list_as({"qstat", "-t", "-f", "-1"}, ids) : std::move(jobs);
  }

  Strings select_jobs(const Strings& options, std::optional<Instant> /*finished_since*/) override {
    return selected_ids(commands().query(concat({"qselect"}, options)));
  }

  std::vector<pbs::Record> list_nodes() override { return list_as({"pbsnodes", "-x"}, {}).listing.records; }

  void count_size(const pbs::OptionList& options, Directives& directives) const override {
    count_request(options, directives);
  }

  pbs::Resources resized(const pbs::OptionList& options, const SentSize& sent) const override {
    return resized_nodes(options, sent, memory_form_);
  }

  void set_qos(const std::string& qos, pbs::Resources& resources) const override {
    if (qos.find_first_of(":+,=#'\" \n") != std::string::npos)
      throw InputError(in_quotes(qos) + " cannot be a QOS in Torque");
    resources.set("qos", qos);
  }

  Strings array_arguments(const Array& array) const override { return {"-t", format_array(array)}; }

  MemoryForm memory_form_;
};

}  // namespace

Backend backend() {
  return {
      .name = "torque",
      .directive_prefix = "#PBS",
      .dialect_keys = {{"memory",
                        {"auto", "mem", "pmem", "vmem", "pvmem", "mem+vmem", "pmem+vmem", "pmem+pvmem"}}},
      .submit_command = "qsub",
      .is_installed =
          [](std::string_view folders) { return pbs::installed_product(folders) == pbs::Product::torque; },
      .connect = connect_to<TorqueServer>,
      .recognises_dump = pbs::is_accounting_log,
      .read_dump = pbs::read_accounting_log,
      .cluster_variables = pbs::cluster_variables(),
      .read_option =
          [](std::span<const std::string> words) { return read_typed_option(words, pbs::Product::torque); },
      .explain_wait = pbs::explain_wait};
}

}  // namespace rq::torque
