// Seeded data, in integer arithmetic only: a sample depends on the seed and its index, and on nothing else.
#include <algorithm>
#include <numeric>

#include "core/digest.hpp"
#include "core/text.hpp"
#include "data/dataset.hpp"
#include "kernels/element.hpp"

namespace accelbench {
namespace {

class RandomStream {
 public:
  explicit RandomStream(uint64_t key) : key_(key) {}
  int64_t below(int64_t bound) { return static_cast<int64_t>(kernels::random_bits(key_, next_++) % bound); }

 private:
  uint64_t key_;
  uint64_t next_ = 0;
};

uint64_t key_for(const Job& job, std::string_view purpose) {
  return kernels::random_bits(hash_text(purpose), job.seed);
}

/// `count` different values below `bound`.
std::vector<int64_t> draw_distinct(RandomStream& random, int64_t count, int64_t bound) {
  std::vector<int64_t> drawn;
  while (std::ssize(drawn) < count) {
    const int64_t value = random.below(bound);
    if (std::ranges::find(drawn, value) == drawn.end()) drawn.push_back(value);
  }
  return drawn;
}

class GeneratedData : public Dataset {
 public:
  GeneratedData(const Job& job, bool held_out)
      : seq_len_(job.seq_len), key_(key_for(job, held_out ? "held-out samples" : "training samples")) {}

  int64_t count_up_to(int64_t enough) final { return enough; }
  std::string locate(int64_t index) const final { return concat("generated sample ", index); }

  Sample read(int64_t index) final {
    Sample sample{std::vector<int64_t>(seq_len_), std::vector<int64_t>(seq_len_), seq_len_};
    RandomStream random(kernels::random_bits(key_, index));
    fill(sample, random);
    return sample;
  }

 private:
  virtual void fill(Sample& sample, RandomStream& random) const = 0;

  int64_t seq_len_;
  uint64_t key_;
};

class UniformData final : public GeneratedData {
 public:
  UniformData(const Job& job, bool held_out) : GeneratedData(job, held_out), vocab_(job.model.config.vocab) {}

 private:
  void fill(Sample& sample, RandomStream& random) const override {
    for (int64_t& id : sample.ids) id = random.below(vocab_);
    for (int64_t& label : sample.labels) label = random.below(vocab_);
  }

  int64_t vocab_;
};

/// Each token has two fixed successors. The next token is the first successor of the last token, the second
/// successor of the one before it, or random. Only attention, with positions, can see the one before.
class SyntheticData final : public GeneratedData {
 public:
  SyntheticData(const Job& job, bool held_out) : GeneratedData(job, held_out) {
    RandomStream random(key_for(job, "synthetic language"));
    const int64_t active = std::min(kActiveTokens, job.model.config.vocab);
    ids_ = draw_distinct(random, active, job.model.config.vocab);
    after_last_ = draw_distinct(random, active, active);
    after_one_before_ = draw_distinct(random, active, active);
  }

 private:
  static constexpr int64_t kActiveTokens = 32;
  static constexpr int64_t kPercentEachRule = 45;

  void fill(Sample& sample, RandomStream& random) const override {
    int64_t one_before = random.below(std::ssize(ids_));
    int64_t last = random.below(std::ssize(ids_));
    for (int64_t& id : sample.ids) {
      const int64_t rule = random.below(100) / kPercentEachRule;
      const int64_t next = rule == 0   ? after_last_[last]
                           : rule == 1 ? after_one_before_[one_before]
                                       : random.below(std::ssize(ids_));
      one_before = last;
      last = next;
      id = ids_[next];
    }
    sample.labels = sample.ids;
  }

  std::vector<int64_t> ids_;
  std::vector<int64_t> after_last_;
  std::vector<int64_t> after_one_before_;
};

}  // namespace

bool is_generated_data(const std::string& name) { return name == "synthetic" || name == "uniform"; }

std::unique_ptr<Dataset> generated_data(const Job& job, bool held_out) {
  if (job.data == "uniform") return std::make_unique<UniformData>(job, held_out);
  return std::make_unique<SyntheticData>(job, held_out);
}

}  // namespace accelbench
