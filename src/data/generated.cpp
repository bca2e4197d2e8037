// Seeded data, in integer arithmetic only: a sample depends on the seed and its index, and on nothing else.
#include <algorithm>
#include <array>
#include <span>

#include "data/dataset.hpp"
#include "kernels/element.hpp"
#include "util/digest.hpp"
#include "util/text.hpp"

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
  std::string locate(int64_t index) const final { return fmt::format("generated sample {}", index); }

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
  UniformData(const Job& job, bool held_out)
      : GeneratedData(job, held_out), vocab_(job.model.spec.vocab_size) {}

 private:
  void fill(Sample& sample, RandomStream& random) const override {
    for (int64_t& id : sample.ids) id = random.below(vocab_);
    for (int64_t& label : sample.labels) label = random.below(vocab_);
  }

  int64_t vocab_;
};

/// Each token has two fixed successors. The next token is the first successor of the last token (30%), the
/// second successor of one a little further back (60%), or random. Only attention, with positions, sees that
/// far. With a single distance it would be learned in a sudden drop, whose timing magnifies rounding.
class SyntheticData final : public GeneratedData {
 public:
  SyntheticData(const Job& job, bool held_out) : GeneratedData(job, held_out) {
    RandomStream random(key_for(job, "synthetic language"));
    const int64_t active = std::min(kActiveTokens, job.model.spec.vocab_size);
    ids_ = draw_distinct(random, active, job.model.spec.vocab_size);
    after_last_ = draw_distinct(random, active, active);
    after_earlier_ = draw_distinct(random, active, active);
  }

 private:
  static constexpr int64_t kActiveTokens = 16;
  static constexpr int64_t kPercentAfterLast = 30;
  static constexpr int64_t kPercentRandom = 10;
  static constexpr std::array<size_t, 4> kDistances{2, 2, 3, 4};

  void fill(Sample& sample, RandomStream& random) const override {
    std::array<int64_t, kDistances.back()> recent{};  // the last token first
    for (int64_t& token : recent) token = random.below(std::ssize(ids_));
    for (int64_t& id : sample.ids) {
      const int64_t next = next_token(recent, random);
      std::shift_right(recent.begin(), recent.end(), 1);
      recent.front() = next;
      id = ids_[next];
    }
    sample.labels = sample.ids;
  }

  int64_t next_token(std::span<const int64_t> recent, RandomStream& random) const {
    const int64_t draw = random.below(100);
    if (draw < kPercentAfterLast) return after_last_[recent.front()];
    if (draw < kPercentAfterLast + kPercentRandom) return random.below(std::ssize(ids_));
    return after_earlier_[recent[kDistances[random.below(std::ssize(kDistances))] - 1]];
  }

  std::vector<int64_t> ids_;
  std::vector<int64_t> after_last_;
  std::vector<int64_t> after_earlier_;
};

}  // namespace

bool is_generated_data(const std::string& name) { return name == "synthetic" || name == "uniform"; }

std::unique_ptr<Dataset> generated_data(const Job& job, bool held_out) {
  if (job.data == "uniform") return std::make_unique<UniformData>(job, held_out);
  return std::make_unique<SyntheticData>(job, held_out);
}

}  // namespace accelbench
