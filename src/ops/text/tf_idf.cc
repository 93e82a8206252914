#include <algorithm>

#include "base/arithmetic.h"
#include "ops/classical/tables.h"
#include "ops/registry.h"

namespace kerf::ops {
namespace {

/// Counts each row's n-grams, by walking a trie of the pool from every position.
class TfIdfVectorizer final : public Operator {
 public:
  explicit TfIdfVectorizer(const Node& node)
      : tokens_(required_list(node.attributes, {"pool_int64s", "pool_strings"})),
        columns_(node.attributes.integers("ngram_indexes")),
        weights_(find_reals(node.attributes, {"weights"})),
        shortest_(node.attributes.required<int64_t>("min_gram_length")),
        longest_(node.attributes.required<int64_t>("max_gram_length")),
        most_skips_(node.attributes.required<int64_t>("max_skip_count")),
        mode_(node.attributes.choice<Mode>(
            "mode", {{"TF", Mode::Count}, {"IDF", Mode::Weight}, {"TFIDF", Mode::WeightedCount}})) {
    if (shortest_ < 1 || longest_ < shortest_ || most_skips_ < 0 || columns_.empty() ||
        std::ranges::min(columns_) < 0) {
      fail(ErrorCode::InvalidModel,
           "it needs 1 <= min_gram_length <= max_gram_length, and no negative skip count or index");
    }
    width_ = checked_add(std::ranges::max(columns_), 1);
    if (!weights_.empty()) require_length("weights", weights_.size(), columns_.size());
    if (weights_.empty() || mode_ == Mode::Count) weights_.assign(columns_.size(), 1);
    build_trie(node.attributes.integers("ngram_counts"));
  }

  void infer(Inference& inference) const override {
    tokens_.require_comparable(inference.type(0));
    const Dims& dims = inference.dims(0);
    if (dims.size() > 2)
      fail(ErrorCode::InvalidModel, "its input must be [tokens] or [rows, tokens]; reshape it");
    inference.output().dims = dims.size() == 2 ? Dims{dims[0], width_} : Dims{width_};
  }

  Kernel prepare(Preparation& preparation) const override {
    const size_t rows = preparation.rank(0) == 2 ? preparation.shape(0)[0] : 1;
    const size_t length = preparation.count(0) / rows;
    const size_t scratch = preparation.reserve_scratch(rows * length * sizeof(uint32_t));
    return [=, this, type = preparation.type(0)](const Buffers& buffers) {
      buffers.team().for_ranges(rows, 64 * length + width_, [&](size_t begin, size_t end) {
        auto* tokens = buffers.scratch<uint32_t>(scratch);
        for (size_t i = begin * length; i < end * length; ++i) {
          tokens[i] = tokens_.find(type, buffers.in(0), i).value_or(kUnknownToken);
        }
        for (size_t row = begin; row < end; ++row) {
          count({tokens + row * length, length},
                {buffers.out<float>() + row * width_, static_cast<size_t>(width_)});
        }
      });
    };
  }

 private:
  enum class Mode { Count, Weight, WeightedCount };
  static constexpr uint32_t kUnknownToken = 0xFFFF'FFFF;
  static constexpr int64_t kNoGram = -1;

  static uint64_t edge(uint64_t node, uint32_t token) { return node << 32 | token; }

  /// `starts` tells where the pool's 1-grams start, then its 2-grams, and so on.
  void build_trie(Shape starts) {
    const Tensor& pool = tokens_.keys();
    starts.push_back(pool.shape()[0]);
    if (starts[0] < 0 || !std::ranges::is_sorted(starts)) {
      fail(ErrorCode::InvalidModel,
           "ngram_counts must ascend within the pool; export the model again");
    }
    size_t grams = 0;
    for (int64_t length = 1; length < std::ssize(starts); ++length) {
      if ((starts[length] - starts[length - 1]) % length != 0) {
        fail(ErrorCode::InvalidModel,
             "the pool's last {}-gram is incomplete; export the model again", length);
      }
      for (int64_t first = starts[length - 1]; first < starts[length]; first += length, ++grams) {
        uint32_t node = 0;
        for (int64_t i = first; i < first + length; ++i) {
          const uint32_t token = *tokens_.find(pool.type(), pool.data(), i);
          const auto [child, is_new] = children_.try_emplace(edge(node, token), grams_.size());
          if (is_new) grams_.push_back(kNoGram);
          node = child->second;
        }
        if (grams_[node] != kNoGram) {
          fail(ErrorCode::InvalidModel, "the pool has a {}-gram twice; export the model again",
               length);
        }
        grams_[node] = static_cast<int64_t>(grams);
      }
    }
    require_length("ngram_indexes", columns_.size(), grams);
  }

  void count(std::span<const uint32_t> tokens, std::span<float> counts) const {
    std::ranges::fill(counts, 0);
    const int64_t size = std::ssize(tokens);
    const int64_t most_skips = longest_ == 1 ? 0 : std::min(most_skips_, size);
    for (int64_t skips = 0; skips <= most_skips; ++skips) {
      // A 1-gram is the same whatever is skipped, and counts once.
      const int64_t shortest = std::max<int64_t>(shortest_, skips == 0 ? 1 : 2);
      for (int64_t first = 0; first < size; ++first) {
        uint32_t node = 0;
        for (int64_t i = first, length = 1; i < size && length <= longest_;
             i += skips + 1, ++length) {
          const auto child = children_.find(edge(node, tokens[i]));
          if (child == children_.end()) break;
          node = child->second;
          const int64_t gram = grams_[node];
          if (length < shortest || gram == kNoGram) continue;
          float& result = counts[columns_[gram]];
          result = (mode_ == Mode::Weight ? 0 : result) + weights_[gram];
        }
      }
    }
  }

  /// A token is known by its last position in the pool.
  KeyIndex tokens_;
  /// For each n-gram of the pool.
  Shape columns_;
  std::vector<double> weights_;
  int64_t shortest_;
  int64_t longest_;
  int64_t most_skips_;
  Mode mode_;
  int64_t width_ = 0;
  /// The trie: its edges, and for each node the number of the n-gram that ends there.
  std::unordered_map<uint64_t, uint32_t> children_;
  Shape grams_ = {kNoGram};
};

}  // namespace

void register_tf_idf(Registry& registry) { registry.add<TfIdfVectorizer>("TfIdfVectorizer"); }

}  // namespace kerf::ops
