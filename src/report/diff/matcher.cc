#include "report/diff/matcher.h"

#include <algorithm>
#include <map>
#include <unordered_map>

#include "base/function_ref.h"
#include "report/diff/alignment.h"

namespace kerf::matching {
namespace {

/// A smaller weight, such as a shape or a scale, may be equal in unrelated nodes.
constexpr size_t kLeastTellingElements = 9;

/// A vertex, with keys that take in the graph around it.
struct Context {
  Vertex* vertex = nullptr;
  /// Its operator and its name, with the names of all that it reads and gives.
  Hash names = 0;
  /// All that it computes, from the inputs on.
  Hash upstream = 0;
  /// All that is computed from it, up to the outputs. As operands and outputs have an order, no two
  /// vertices that lead to an output share this.
  Hash downstream = 0;

  const Keys& keys() const { return vertex->keys; }
  Hash whole() const { return mix(upstream, downstream); }
};

/// 0 stands for no key.
using KeyOf = FunctionRef<Hash(const Context&)>;
using Pair = std::pair<Vertex*, Vertex*>;

Hash telling_content(const Vertex& vertex) {
  const bool tells = std::ranges::any_of(vertex.operands, [](const Edge* operand) {
    return operand && operand->weight && operand->weight->size() >= kLeastTellingElements;
  });
  return tells ? vertex.keys.content : 0;
}

/// The keys of one graph's vertices, by position.
class Side {
 public:
  /// `edge` picks this side of a port.
  Side(Outline& outline, const Ports& ports, Edge* PortPair::* edge) {
    for (Vertex& vertex : outline.vertices) contexts_.push_back({.vertex = &vertex});
    for (Context& context : contexts_) look_upstream(context, edge == &PortPair::a);

    std::vector<Edge*> outputs;
    for (const PortPair& port : ports.outputs) {
      if (!(port.*edge)) continue;
      const Edge& output = *outputs.emplace_back(port.*edge);
      if (output.producer && port.a && port.b)
        contexts_[output.producer->position].downstream += mix(port.position_a, output.result);
    }
    for (auto it = contexts_.rbegin(); it != contexts_.rend(); ++it) look_downstream(*it);
    order_ = structural_order(outline, outputs);
  }

  const std::vector<Context>& contexts() const { return contexts_; }
  const Context& operator[](const Vertex* vertex) const { return contexts_[vertex->position]; }
  const std::vector<Vertex*>& order() const { return order_; }

 private:
  void look_upstream(Context& context, bool is_a) const {
    const Vertex& vertex = *context.vertex;
    context.upstream = vertex.keys.content;
    context.names = mix(vertex.keys.kind, vertex.keys.label);
    for (const Edge* operand : vertex.operands) {
      if (!operand) continue;
      context.names = mix(context.names, hash_text(operand->name()));
      if (operand->producer) {
        context.upstream =
            mix(context.upstream, (*this)[operand->producer].upstream, operand->result);
      } else if (!operand->weight && operand->twin) {
        context.upstream =
            mix(context.upstream, hash_text((is_a ? operand : operand->twin)->name()));
      }
    }
    for (const Edge* result : vertex.results) {
      if (result) context.names = mix(context.names, hash_text(result->name()));
    }
  }

  /// Its readers must have been looked at.
  void look_downstream(Context& context) const {
    for (const Edge* result : context.vertex->results) {
      if (!result) continue;
      for (const Edge::Reader& reader : result->readers)
        context.downstream +=
            mix((*this)[reader.vertex].downstream, reader.operand, result->result);
    }
    context.downstream = mix(context.downstream, context.keys().content);
  }

  std::vector<Context> contexts_;
  std::vector<Vertex*> order_;
};

/// Finds the keys that exactly one vertex has on each side.
class Census {
 public:
  void add_a(Hash key, Vertex* vertex) {
    if (key == 0) return;
    Entry& entry = entries_[key];
    if (entry.count_a++ == 0) order_.push_back(&entry);
    entry.pair.first = vertex;
  }

  /// After all of A.
  void add_b(Hash key, Vertex* vertex) {
    const auto found = entries_.find(key);
    if (found == entries_.end()) return;
    ++found->second.count_b;
    found->second.pair.second = vertex;
  }

  std::vector<Pair> unique_pairs() const {
    std::vector<Pair> pairs;
    for (const Entry* entry : order_) {
      if (entry->count_a == 1 && entry->count_b == 1) pairs.push_back(entry->pair);
    }
    return pairs;
  }

 private:
  struct Entry {
    Pair pair;
    size_t count_a = 0;
    size_t count_b = 0;
  };

  std::unordered_map<Hash, Entry> entries_;
  std::vector<const Entry*> order_;
};

void join(Edge* a, Edge* b) {
  if (!a || !b) return;
  a->twin = b;
  b->twin = a;
}

/// Declines if one is taken, or if the operators differ.
bool join(Vertex* a, Vertex* b) {
  if (a->twin || b->twin || a->node->op_type != b->node->op_type ||
      a->node->domain != b->node->domain)
    return false;
  a->twin = b;
  b->twin = a;
  for (size_t i = 0; i < std::min(a->results.size(), b->results.size()); ++i)
    join(a->results[i], b->results[i]);
  return true;
}

class Matcher {
 public:
  Matcher(Outline& a, Outline& b, const Ports& ports)
      : ports_(ports),
        captures_(a.captures),
        a_(a, ports, &PortPair::a),
        b_(b, ports, &PortPair::b) {}

  void run() {
    const std::vector<Pair> equally_wired = unique_pairs([](const Context& c) { return c.names; });
    if (equally_wired.size() == std::max(a_.order().size(), b_.order().size()))
      return join_all(equally_wired);
    const std::vector<Pair> namesakes =
        unique_pairs([](const Context& c) { return c.keys().label; });

    // This matches all of two graphs that differ only in names and in the order of their nodes.
    join_unique([](const Context& c) { return mix(c.whole(), c.names); });
    join_unique([](const Context& c) { return c.whole(); });
    join_indistinguishable();

    // Weights tell layers apart. Names come next, since they tell which of equal nodes is new.
    join_unique([](const Context& c) { return telling_content(*c.vertex); });
    spread([](const Context& c) { return mix(c.keys().content, c.keys().label); });
    trusts_names_ = are_names_steady(namesakes);
    if (trusts_names_) {
      join_all(equally_wired);
      join_all(namesakes);
    }
    join_unique([](const Context& c) { return c.upstream; });
    join_unique([](const Context& c) { return c.downstream; });
    spread([](const Context& c) { return c.keys().content; });

    // What is left has changed, or lies between changes.
    align_gaps(a_.order(), b_.order());
    spread([](const Context& c) { return c.keys().form; });
    spread([](const Context& c) { return c.keys().kind; });
    align_gaps({a_.order().rbegin(), a_.order().rend()}, {b_.order().rbegin(), b_.order().rend()});
  }

 private:
  /// Among the vertices without twins.
  std::vector<Pair> unique_pairs(KeyOf key_of) const {
    Census census;
    for (const Context& context : a_.contexts()) {
      if (!context.vertex->twin) census.add_a(key_of(context), context.vertex);
    }
    for (const Context& context : b_.contexts()) {
      if (!context.vertex->twin) census.add_b(key_of(context), context.vertex);
    }
    return census.unique_pairs();
  }

  static void join_all(const std::vector<Pair>& pairs) {
    for (const auto& [a, b] : pairs) join(a, b);
  }

  void join_unique(KeyOf key_of) const { join_all(unique_pairs(key_of)); }

  /// Exporters that number their nodes give the old names to other nodes after any edit. That shows
  /// where weights have matched a node to another than its namesake, or where a name has gone to
  /// another operator.
  static bool are_names_steady(const std::vector<Pair>& namesakes) {
    size_t open = 0;
    size_t moved = 0;
    for (const auto& [a, b] : namesakes) {
      if (a->twin == b) continue;
      const bool is_one_kind = a->keys.kind == b->keys.kind;
      if (is_one_kind && (a->twin || b->twin)) return false;
      ++open;
      moved += size_t{!is_one_kind};
    }
    return 4 * moved <= open;
  }

  /// Copies of unused nodes may be paired in any way, so long as their neighbours follow suit.
  void join_indistinguishable() {
    const auto whole = [](const Context& c) { return c.whole(); };
    std::unordered_map<Hash, std::vector<Vertex*>> copies;
    for (const Context& context : b_.contexts()) {
      if (!context.vertex->twin) copies[context.whole()].push_back(context.vertex);
    }
    for (auto it = a_.contexts().rbegin(); it != a_.contexts().rend(); ++it) {
      const auto found = copies.find(it->whole());
      if (found == copies.end()) continue;
      for (std::vector<Vertex*>& open = found->second; !it->vertex->twin && !open.empty();
           open.pop_back())
        offer(it->vertex, open.back());
      follow_pending(whole);
    }
  }

  /// From the ports and from every pair, goes on along the edges as far as the keys agree.
  void spread(KeyOf key_of) {
    for (const PortPair& input : ports_.inputs) follow_to_readers(input.a, key_of);
    for (const Edge* capture : captures_) follow_to_readers(capture, key_of);
    for (const Context& context : a_.contexts()) {
      if (context.vertex->twin) pending_.push_back(context.vertex);
    }
    follow_pending(key_of);
    for (const PortPair& output : ports_.outputs) follow_to_producers(output.a, output.b, key_of);
    follow_pending(key_of);
  }

  /// Goes forwards wherever it can before it goes backwards, where exchanged operands could
  /// mislead.
  void follow_pending(KeyOf key_of) {
    size_t forwards = 0;
    for (size_t backwards = 0; backwards < pending_.size();) {
      if (forwards < pending_.size()) {
        const Vertex& vertex = *pending_[forwards++];
        for (const Edge* result : vertex.results) follow_to_readers(result, key_of);
        continue;
      }
      const Vertex& a = *pending_[backwards++];
      for (size_t i = 0; i < std::min(a.operands.size(), a.twin->operands.size()); ++i)
        follow_to_producers(a.operands[i], a.twin->operands[i], key_of);
    }
    pending_.clear();
  }

  void follow_to_readers(const Edge* a, KeyOf key_of) {
    if (!a || !a->twin) return;
    Census census;
    for (const auto& [vertex, operand] : a->readers) {
      if (!vertex->twin) census.add_a(mix(key_of(a_[vertex]), operand), vertex);
    }
    for (const auto& [vertex, operand] : a->twin->readers) {
      if (!vertex->twin) census.add_b(mix(key_of(b_[vertex]), operand), vertex);
    }
    for (const auto& [first, second] : census.unique_pairs()) offer(first, second);
  }

  void follow_to_producers(const Edge* a, const Edge* b, KeyOf key_of) {
    if (a && b && a->producer && b->producer && key_of(a_[a->producer]) == key_of(b_[b->producer]))
      offer(a->producer, b->producer);
  }

  void offer(Vertex* a, Vertex* b) {
    if (join(a, b)) pending_.push_back(a);
  }

  /// Aligns the runs of unmatched vertices that follow the same pair in both orders.
  void align_gaps(const std::vector<Vertex*>& order_a, const std::vector<Vertex*>& order_b) const {
    // By the position in A after that pair, or 0 at the start.
    std::map<size_t, std::pair<std::vector<Vertex*>, std::vector<Vertex*>>> gaps;
    size_t latest = 0;
    for (Vertex* vertex : order_a) {
      if (vertex->twin) {
        latest = vertex->position + 1;
      } else {
        gaps[latest].first.push_back(vertex);
      }
    }
    latest = 0;
    for (Vertex* vertex : order_b) {
      if (vertex->twin) {
        latest = vertex->twin->position + 1;
      } else {
        gaps[latest].second.push_back(vertex);
      }
    }
    for (const auto& [start, gap] : gaps) {
      for (const auto& [i, j] : align(keys_of(gap.first), keys_of(gap.second)))
        join(gap.first[i], gap.second[j]);
    }
  }

  std::vector<Keys> keys_of(const std::vector<Vertex*>& vertices) const {
    std::vector<Keys> keys;
    for (const Vertex* vertex : vertices) {
      keys.push_back(vertex->keys);
      if (!trusts_names_) keys.back().label = 0;
    }
    return keys;
  }

  const Ports& ports_;
  const std::vector<Edge*>& captures_;
  Side a_;
  Side b_;
  bool trusts_names_ = false;
  /// Matched vertices of A whose neighbours are yet to be looked at.
  std::vector<Vertex*> pending_;
};

/// Captures are twins if the outer tensors are. Outside subgraphs they are tensors that nothing
/// defines, and only their names are known.
void join_captures(const Outline& a, const Outline& b) {
  std::unordered_map<const Edge*, Edge*> by_outer;
  std::unordered_map<std::string_view, Edge*> by_name;
  for (Edge* capture : b.captures)
    (capture->outer ? by_outer[&capture->defined()] : by_name[capture->name()]) = capture;
  for (Edge* capture : a.captures)
    join(capture, capture->outer ? by_outer[capture->defined().twin] : by_name[capture->name()]);
}

}  // namespace

Ports match(Outline& a, Outline& b, PortsKnownBy convention) {
  Ports ports = {pair_ports(a.inputs, b.inputs, convention),
                 pair_ports(a.outputs, b.outputs, convention)};
  for (const PortPair& input : ports.inputs) join(input.a, input.b);
  join_captures(a, b);
  Matcher(a, b, ports).run();
  return ports;
}

}  // namespace kerf::matching
