#include "rq/model/class_name.hpp"

#include "support/test.hpp"

namespace rq {

TEST_CASE("a class is a job's name less its run numbers", "[import]") {
  const std::vector<std::pair<const char*, const char*>> cases{
      {"align_017", "align"},
      {"align017", "align"},
      {"bowtie2", "bowtie2"},
      {"bowtie2-12", "bowtie2"},
      {"map_hg38_3_sort", "map_hg38_sort"},
      {"run7", "run"},
      {"12_merge", "merge"},
      {"fit_12.sh", "fit.sh"},
      {"backup-2026-03-01T08:00:00", "backup"},
      {"scan_20260301T0800Z_fast", "scan_fast"},
      {"build-3fa9c1e", "build"},
      {"dask-6f9619ff-8b86-d011-b42d-00cf4fc964ff", "dask"},
      {"6f9619ff-8b86-d011-b42d-00cf4fc964ff", "uuid"},
      {"nf-NFCORE_RNASEQ_FASTQC_(WT_REP1)", "nf-NFCORE_RNASEQ_FASTQC"},
      {"snakejob.bwa_map.12.sh", "snakejob.bwa_map"},
      {"rule_call_wildcards_A_chr1", "rule_call"},
      {"OOD Jupyter", "OOD Jupyter"},
      {"g++", "g++"},
      {"größe_2", "größe"},
      {"42", "42"},
      {"", ""}};
  for (const auto& [name, expected] : cases) CHECK(class_from_name(name) == expected);
}

}  // namespace rq
