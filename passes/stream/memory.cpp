#include "passes/stream/memory.hpp"

#include <bit>

#include "ir/graph/attention.hpp"

#include "ir/graph/loop.hpp"

namespace ingot::passes::stream {
namespace {

// x must not be negative.
Value modulo(Value x, Index size) {
  return std::has_single_bit(static_cast<std::uint64_t>(size))
             ? binary(OpId::bit_and, x, as_operand(size - 1))
             : binary(OpId::rem, x, as_operand(size));
}

Value counting(Graph& graph, const Dim& length) { return positions(graph, {DType::i32, {length}}); }

// In a ring, the elements of one position lie together.
Index axis_in_ring(Value block, Index axis) { return block.is_batched() && axis > 0 ? 1 : 0; }

}  // namespace

Value spread_along(Value line, Index axis, const Shape& shape) {
  return broadcast(reshape(line, with_size(Shape(shape.size(), 1), axis, shape[axis])), shape);
}

std::string Memory::new_name(std::string_view stem) const {
  const std::string wanted = fmt::format("{}.{}", entry_.name.empty() ? "stream" : entry_.name, stem);
  const auto is_taken = [&](const std::string& name) {
    return find(module_.state, name) != nullptr || find(module_.params, name) != nullptr ||
           find(module_.inputs, name) != nullptr ||
           std::ranges::count(module_.ranges, name, &Symbol::name) > 0;
  };
  std::string name = wanted;
  for (int repeat = 2; is_taken(name); ++repeat) name = fmt::format("{}_{}", wanted, repeat);
  return name;
}

std::pair<std::string, Value> Memory::declare(std::string_view stem, const Type& type) {
  for (const Symbol& range : count(type.shape).symbols()) {
    const bool is_past = std::ranges::count(pasts_, Dim(range), &decltype(pasts_)::value_type::second) > 0;
    if (range.is_batch() || is_past) continue;
    throw Error(fmt::format("node '{0}': a stream must remember this, so its size cannot vary with '{1}'; "
                            "fix that with --dim {1}=N",
                            graph_.origin->name, range.name),
                graph_.origin->location);
  }
  const std::string name = module_.state.emplace_back(Declaration{new_name(stem), type}).name;
  return {name, argument(graph_, Role::state, name, type)};
}

Dim Memory::past(Index rate) {
  if (pasts_.contains(rate)) return pasts_.at(rate);
  const Dim range(module_.ranges.emplace_back(Symbol{new_name("past"), 0, rate * clock_.most_ticks()}));
  entry_.next_dims[range.symbol()->name] = range + clock_.ticks() * rate;
  return pasts_[rate] = range;
}

Value Memory::position(Index rate) {
  const Type count{DType::i64};
  if (pasts_.contains(rate)) return size_as_value(graph_, count, pasts_.at(rate));
  if (has_past()) return size_as_value(graph_, count, pasts_.begin()->second / pasts_.begin()->first * rate);
  if (!ticks_) {
    std::string name;
    std::tie(name, ticks_) = declare("position", count);
    update(name, ticks_ + size_as_value(graph_, count, clock_.ticks()));
  }
  return rate == 1 ? ticks_ : ticks_ * as_operand(rate);
}

Value Memory::positions(Index rate, Index offset, const Dim& length) {
  const Value first = offset == 0 ? position(rate) : position(rate) + as_operand(offset);
  return ir::positions(graph_, {DType::i64, {length}}) + first;
}

std::pair<std::string, Value> Memory::variable(std::string_view kind, Value initial) {
  auto [name, state] = declare(fmt::format("{}.{}", graph_.origin->name, kind), initial.type());
  if (splat_of(initial) != Number{}) state = where(equal(position(1), 0), initial, state);
  return {name, state};
}

void Memory::update(const std::string& name, Value next) {
  graph_.results.push_back({Role::update, name, next.id()});
}

// Attention wants the features of each key together, and the keys of each head.
Value Memory::cached(Value block, Index axis, Index rate) {
  const Index place = std::max(block.rank() - 2, axis_in_ring(block, axis));
  const Value rows = move_axis(block, axis, place);
  const auto [name, state] =
      declare(graph_.origin->name + ".cache", {rows.dtype(), with_size(rows.shape(), place, past(rate))});
  const Value all = concat({state, rows}, place);
  update(name, all);
  return move_axis(all, place, axis);
}

Memory::Ring Memory::ring(Value block, Index axis, Index rate, Index size) {
  const Index place = axis_in_ring(block, axis);
  const Shape shape = with_size(move_axis(block, axis, place).shape(), place, size);
  const auto [name, state] = declare(graph_.origin->name + ".history", {block.dtype(), shape});
  return {name, state, axis, rate, size};
}

Value Memory::cursor(const Ring& ring) { return cast(modulo(position(ring.rate), ring.size), DType::i32); }

Value Memory::recall(const Ring& ring, Value block, Index back, const Dim& length) {
  const Index place = axis_in_ring(block, ring.axis);
  const Value rows = move_axis(block, ring.axis, place);
  // Where all of the block follows, it need not be copied: its producer can write it after the old elements.
  const bool takes_whole_block = length == rows.size(place) + back;
  const Shape shape = with_size(rows.shape(), place, takes_whole_block ? back : length);
  const auto picked = [&](Value x, Value indices) {
    return gather(x, spread_along(indices, place, shape), place);
  };
  const Value steps = counting(graph_, shape[place]);
  const Value old =
      picked(ring.state, modulo(steps + as_operand(ring.size - back) + cursor(ring), ring.size));
  if (takes_whole_block) return move_axis(concat({old, rows}, place), place, ring.axis);
  const Value fresh = picked(rows, binary(OpId::maximum, steps - as_operand(back), 0));
  return move_axis(where(spread_along(steps < as_operand(back), place, shape), old, fresh), place, ring.axis);
}

Value Memory::joined(const Ring& ring, Value block) {
  const Index place = axis_in_ring(block, ring.axis);
  return move_axis(after_ring(ring.state, move_axis(block, ring.axis, place), cursor(ring), place), place,
                   ring.axis);
}

void Memory::record(const Ring& ring, Value block) {
  const Index place = axis_in_ring(block, ring.axis);
  const Value rows = move_axis(block, ring.axis, place);
  const Value slots = modulo(counting(graph_, rows.size(place)) + cursor(ring), ring.size);
  update(ring.name, scatter(spread_along(slots, place, rows.shape()), rows, place, ring.state));
}

Value Memory::checked_for_room(Value x) {
  if (has_past()) return x;
  const Value fits =
      position(1) + size_as_value(graph_, {DType::i64}, clock_.ticks()) <= as_operand(clock_.most_ticks());
  return checked(x, broadcast(fits, x.shape()),
                 fmt::format("the stream would be longer than {}, the max of '{}'", clock_.time().max,
                             clock_.time().name));
}

}  // namespace ingot::passes::stream
