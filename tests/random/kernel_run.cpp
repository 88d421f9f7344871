#include "tests/random/kernel_run.hpp"

#include <cmath>
#include <deque>
#include <numeric>

#include "ir/graph/evaluate.hpp"
#include "ir/ops/op.hpp"

namespace ingot::hunt {
namespace {

namespace cpu = ir::cpu;
namespace instruction = ir::instruction;
using Instruction = ir::Instruction<ir::Element>;
using ir::Kernel;
using ir::Number;
using ir::Port;
using ir::PortId;

class KernelRun {
 public:
  KernelRun(const Kernel& kernel, std::vector<Pointer> ports, const ir::DimValues& dims, Index first_row,
            int& fault)
      : kernel_(kernel),
        body_(kernel.body.instructions),
        ports_(std::move(ports)),
        dims_(dims),
        first_row_(first_row),
        fault_(fault),
        values_(body_.size()) {
    for (const ir::Shape& group : kernel.axis_groups()) axes_.push_back(sizes_at(group, dims));
    axes_.resize(place_.size());
  }

  void run() {
    for (const Pointer& p : ports_) {
      if (p.port->use == Port::scratch) std::ranges::fill(p.bytes, poison);
    }
    std::visit([this](const auto& kind) { this->run(kind); }, kernel_.kind);
  }

 private:
  // Numbers of the kernel's axis groups, in the order that its shape lists them.
  using Groups = std::vector<int>;

  [[nodiscard]] Index extent(int group) const {
    return std::accumulate(axes_[group].begin(), axes_[group].end(), Index{1}, std::multiplies());
  }

  // Each group's place is one number, in row-major order.
  template <class Visit>
  void each(int group, const Visit& visit) {
    const Index count = extent(group);
    for (place_[group] = 0; place_[group] < count; ++place_[group]) visit();
  }

  [[nodiscard]] Index position(PortId port, const Groups& groups) const {
    const std::vector<Index>& strides = ports_[port].strides;
    std::size_t stride = strides.size();
    Index sum = 0;
    for (auto group = groups.rbegin(); group != groups.rend(); ++group) {
      Index rest = place_[*group];
      for (auto axis = axes_[*group].rbegin(); axis != axes_[*group].rend(); ++axis) {
        const Index extent = std::max<Index>(*axis, 1);  // an empty row still has its one result
        sum += rest % extent * strides.at(--stride);
        rest /= extent;
      }
    }
    if (stride != 0) throw std::logic_error("a port has more strides than its kernel has axes");
    return sum;
  }

  [[nodiscard]] Number load(PortId port, const Groups& groups) const {
    return ports_[port].load(position(port, groups));
  }

  // Where the right operand of a product, or a sparse one's table, has the present element.
  [[nodiscard]] Index matrix_position(PortId port) const {
    const bool is_table = kernel_.shape<cpu::SparseShape>() != nullptr;
    if (ports_[port].port->kind != Port::packed)
      return position(port, is_table ? Groups{2, 3} : Groups{0, 2, 3});
    const Index stack = is_table ? 0 : place_[0] * ports_[port].buffer->type.shape.back().at(dims_);
    return stack + place_[2] * extent(3) + place_[3];
  }

  [[nodiscard]] Index position(const ir::Element& x) const {
    return position(x.port, site_) +
           (x.indices == ir::no_port ? 0 : load(x.indices, site_).integer() * x.index_stride.at(dims_));
  }

  static Number apply(ir::OpId id, DType from, DType to, const std::array<Number, 3>& x) {
    const ir::Op& op = row_of(id);
    if (!ir::is_float(from))
      return Number::from_integer(op.on_integers({x[0].integer(), x[1].integer(), x[2].integer()}), to);
    return Number::from_real(op.on_reals({x[0].real(), x[1].real(), x[2].real()}), to);
  }

  Number compute(const Instruction& x) {
    if (const auto* constant = x.as<instruction::Constant>()) return constant->number;
    if (const ir::Element* source = x.source()) return ports_[source->port].load(position(*source));
    if (x.is<instruction::Sum>()) return sum_;
    if (const auto* reduction = x.as<instruction::Reduce>()) return reduce(reduction->op, x);
    const DType dtype = body_[x.operands.back()].dtype;
    std::array<Number, 3> operands{};
    for (std::size_t k = 0; k < x.operands.size(); ++k) {
      operands.at(k) = value(x.operands[k]);
      if (body_[x.operands[k]].dtype != dtype)
        operands[k] = Number::from_integer(operands[k].integer(), dtype);
    }
    if (const auto* call = x.as<instruction::Apply>()) return apply(call->op, dtype, x.dtype, operands);
    if (operands[0] == Number{}) fault_ = std::min(fault_, x.as<instruction::Check>()->fault);
    return operands[1];
  }

  Number reduce(ir::OpId op, const Instruction& x) {
    const bool adds = op == ir::OpId::sum || op == ir::OpId::dot;
    const ir::OpId better = op == ir::OpId::max ? ir::OpId::maximum : ir::OpId::minimum;
    ir::Sums sum({x.dtype});
    Number best = Number::from_real(op == ir::OpId::max ? -HUGE_VAL : HUGE_VAL, x.dtype);
    each(1, [&] {
      forget(false);
      const Number term = value(x.operands[0]);
      if (x.operands.size() == 1) sum.add(0, term);
      for (std::size_t i = 1; i < x.operands.size(); i += 2)
        sum.add(0, value(x.operands[i - 1]), value(x.operands[i]));
      best = apply(better, x.dtype, x.dtype, {best, term});
    });
    return adds ? sum.rounded().elements[0] : best;
  }

  Number value(int i) {
    const Number number = values_[i] ? values_[i].value_or(Number{}) : compute(body_[i]);
    values_[i] = number;
    return number;
  }

  void forget(bool rows_too) {
    for (std::size_t i = 0; i < values_.size(); ++i) {
      if (rows_too || !body_[i].per_row) values_[i].reset();
    }
  }

  void store(bool per_row) {
    forget(false);
    for (const bool writes : {false, true}) {
      for (const auto& s : kernel_.body.stores) {
        if (body_[s.value].per_row != per_row) continue;
        const Number number = value(s.value);
        if (writes) ports_[s.to.port].store(position(s.to), number);
      }
    }
  }

  void map() {
    site_ = {0, 1};
    each(0, [&] {
      forget(true);
      for (int i = 0; i < std::ssize(values_); ++i) {
        if (body_[i].is<instruction::Reduce>()) value(i);
      }
      each(1, [&] { store(false); });
      store(true);
    });
  }

  // One row of results. `add_terms` makes each sum.
  template <class AddTerms>
  void columns(const AddTerms& add_terms) {
    each(3, [&] {
      ir::Sums sum({sums_dtype_});
      add_terms(sum);
      sum_ = sum.rounded().elements[0];
      store(false);
    });
  }

  [[nodiscard]] Number times(Number a, Number b) const {
    return apply(ir::OpId::mul, sums_dtype_, sums_dtype_, {a, b});
  }

  void dense_row(PortId a, const Groups& groups, PortId b) {
    columns([&](ir::Sums& sum) {
      each(2, [&] { sum.add(0, load(a, groups), ports_[b].load(matrix_position(b))); });
    });
  }

  void copy_matrices(PortId from, PortId to) {
    each(0, [&] {
      each(2, [&] {
        each(3, [&] { ports_[to].store(matrix_position(to), ports_[from].load(matrix_position(from))); });
      });
    });
  }

  void each_routed_row(PortId route, const auto& visit) {
    site_ = {1, 3};
    each(1, [&] {
      place_[0] = ports_[route].load(place_[1]).integer();
      visit();
    });
  }

  // Visits the value of each feature that the present row names.
  void each_active(const auto& sparse, const auto& visit) {
    if (axes_[0].size() > 1) throw std::logic_error("a sparse kernel has several axes of rows");
    each(1, [&] {
      const Index slot = place_[0] * extent(1) + place_[1];
      place_[2] = ports_[sparse.indices].load(slot).integer();
      if (place_[2] < 0) return;
      visit(sparse.values == ir::no_port ? Number::from_integer(1, sums_dtype_)
                                         : ports_[sparse.values].load(slot));
    });
  }

  void run(const cpu::Map& /*kind*/) { map(); }
  void run(const cpu::RowMap& /*kind*/) { map(); }
  void run(const cpu::Pack& k) { copy_matrices(k.b, k.packed); }
  void run(const cpu::PackTable& k) { copy_matrices(k.table, k.packed); }
  void run(const cpu::UnpackTable& k) { copy_matrices(k.packed, k.table); }
  static void run(const cpu::SparseUpdate& /*kind*/) {
    throw std::logic_error("the machine runs no accumulators");
  }

  void run(const cpu::Product& k) {
    site_ = {0, 1, 3};
    each(0, [&] { each(1, [&] { dense_row(k.a, {0, 1, 2}, k.b); }); });
  }

  void run(const cpu::ByteConvolution& k) { run(cpu::Product{k.shape, k.a, k.b}); }

  // The present element of a packed operand, in which `run` steps of the depth share one.
  [[nodiscard]] float in_runs(PortId port, Index run) const {
    const Index position = matrix_position(port) - (place_[2] - place_[2] / run) * extent(3);
    return static_cast<float>(ports_[port].load(position).as_double(ports_[port].buffer->type.dtype));
  }

  [[nodiscard]] Number decoded(const cpu::DecodingProduct& k) const {
    float x = in_runs(k.codes, k.nibbles ? 2 : 1);
    if (k.nibbles) x = ir::nibble_of(static_cast<std::int64_t>(x), place_[2] % 2, k.shape.b);
    if (k.per_group.size() > 1) x -= in_runs(k.per_group[1], k.group);
    return Number::from_real(k.per_group.empty() ? x : x * in_runs(k.per_group[0], k.group), DType::f32);
  }

  void run(const cpu::DecodingProduct& k) {
    site_ = {0, 1, 3};
    const auto add_terms = [&](ir::Sums& sum) {
      each(2, [&] { sum.add(0, load(k.a, {0, 1, 2}), decoded(k)); });
    };
    each(0, [&] { each(1, [&] { columns(add_terms); }); });
  }

  void run(const cpu::UnpackColumns& k) {
    each(1, [&] {
      place_[3] = load(k.indices, {1}).integer();
      each(2, [&] {
        ports_[k.result].store(position(k.result, {1, 2}), ports_[k.packed].load(matrix_position(k.packed)));
      });
    });
  }

  // Here packed filters are the filters themselves, and a convolution is the direct one.
  void copy_filters(PortId given, PortId packed, bool packs) {
    each(2, [&] {
      each(3, [&] {
        const Index own = position(given, {2, 3}), other = matrix_position(packed);
        packs ? ports_[packed].store(other, ports_[given].load(own))
              : ports_[given].store(own, ports_[packed].load(other));
      });
    });
  }

  void run(const cpu::PackFilters& k) { copy_filters(k.filters, k.packed, true); }
  void run(const cpu::UnpackFilters& k) { copy_filters(k.filters, k.packed, false); }

  // The picture's element at the present row and step, which is zero in the padding.
  [[nodiscard]] Number pixel(const cpu::Convolution& k) const {
    const std::vector<Index>&rows = axes_[1], &depth = axes_[2];
    const bool is_depthwise = depth.size() == 2;
    const Index tap = is_depthwise ? place_[2] : place_[2] / depth[2];
    const std::array results{place_[1] / rows[2] % rows[1], place_[1] % rows[2]},
        taps{tap / depth[1], tap % depth[1]};
    const Pointer& picture = ports_[k.picture];
    Index at = place_[1] / rows[2] / rows[1] * picture.strides[0] +
               (is_depthwise ? place_[3] : place_[2] % depth[2]);
    for (const int axis : {0, 1}) {
      const cpu::Slide& slide = k.slides[axis];
      const Index place = results[axis] * slide.stride + taps[axis] * slide.dilation - slide.zeros;
      const Index in_picture = place + (axis == 0 && k.in_strips ? first_row_ * slide.stride : 0);
      if (in_picture < 0 || in_picture >= slide.pixels.at(dims_)) return {};
      at += place * picture.strides[1 + axis];
    }
    return picture.load(at);
  }

  void run(const cpu::Winograd& k) {
    site_ = {1, 3};
    const auto add_terms = [&](ir::Sums& sum) {
      each(2, [&] { sum.add(0, pixel(k), ports_[k.filters].load(matrix_position(k.filters))); });
    };
    each(1, [&] { columns(add_terms); });
  }

  void run(const cpu::WinogradOuter& k) {
    each(2, [&] {
      each(3, [&] {
        ir::Sums sum({sums_dtype_});
        each(1, [&] { sum.add(0, pixel(k), load(k.gradient, {1, 3})); });
        ports_[k.sums].store(matrix_position(k.sums), sum.rounded().elements[0]);
      });
    });
  }

  void run(const cpu::Depthwise& k) {
    site_ = {1, 3};
    const auto add_term = [&](ir::Sums& sum) {
      sum.add(0, pixel(k), ports_[k.filters].load(position(k.filters, {2}) + place_[3]));
    };
    each(1, [&] { columns([&](ir::Sums& sum) { each(2, [&] { add_term(sum); }); }); });
  }

  // Attention is evaluated as the node that it came from, one head at a time. Its groups of axes are the
  // stack, the queries and the keys.
  void each_element(PortId port, const Groups& groups, Index width, const auto& visit) {
    const auto along_row = [&] {
      for (Index i = 0; i < width; ++i) visit(position(port, groups) + i);
    };
    each(groups[1], [&] { groups.size() == 3 ? each(groups[2], along_row) : along_row(); });
  }

  struct HeadOperand {
    PortId port;
    Groups groups;
    Index width = 1;
  };

  [[nodiscard]] ir::Type type_of(const HeadOperand& x) const {
    return {ports_[x.port].buffer->type.dtype,
            {extent(x.groups[1]), x.groups.size() == 3 ? extent(2) : x.width}};
  }

  void evaluate_head(ir::OpId op, const ir::Attributes& attributes, const std::vector<HeadOperand>& operands,
                     const HeadOperand& result) {
    std::deque<ir::Tensor> tensors;
    std::vector<const ir::Tensor*> pointers;
    for (const HeadOperand& x : operands) {
      if (x.port == ir::no_port) continue;
      pointers.push_back(&tensors.emplace_back(ir::Tensor{type_of(x)}));
      each_element(x.port, x.groups, x.width,
                   [&](Index at) { tensors.back().elements.push_back(ports_[x.port].load(at)); });
    }
    const ir::Tensor values =
        evaluate({.op = op, .type = type_of(result), .attributes = attributes}, pointers, {.dims = dims_});
    auto next = values.elements.begin();
    each_element(result.port, result.groups, result.width,
                 [&](Index at) { ports_[result.port].store(at, *next++); });
  }

  static std::vector<HeadOperand> operands_of(const cpu::Attention& k) {
    const Index width = k.shape.width.fixed();
    return {{k.q, {0, 1}, width},
            {k.k, {0, 2}, width},
            {k.v, {0, 2}, k.shape.value_width.fixed()},
            {k.keep, {0, 1, 2}},
            {k.bias, {0, 1, 2}}};
  }

  void run(const cpu::Attention& k) {
    each(0, [&] {
      evaluate_head(ir::OpId::attention, k.rules, operands_of(k),
                    {k.result, {0, 1}, k.shape.value_width.fixed()});
    });
  }

  static void run(const cpu::RingAttention& /*k*/) { throw std::logic_error("no random graph here streams"); }

  void run(const cpu::AttentionGradient& k) {
    std::vector<HeadOperand> operands = operands_of(k);
    std::erase_if(operands, [](const HeadOperand& x) { return x.port == ir::no_port; });
    const Index given = std::ssize(operands);
    for (const PortId port : {k.result, k.upstream})
      operands.push_back({port, {0, 1}, k.shape.value_width.fixed()});
    for (const auto& wanted :
         {std::pair<Index, PortId>{0, k.of_q}, {1, k.of_k}, {2, k.of_v}, {given - 1, k.of_bias}}) {
      if (wanted.second == ir::no_port) continue;
      HeadOperand result = operands[wanted.first];
      result.port = wanted.second;
      each(0, [&] {
        evaluate_head(ir::OpId::attention_gradient, ir::attr::AttentionGradient{k.rules, wanted.first},
                      operands, result);
      });
    }
  }

  // The evaluator takes each core.
  void run(const cpu::Routine& k) {
    const auto each_of_core = [&](int view, const auto& visit) {
      each(1 + view, [&] { visit(position(k.views[view], {0, 1 + view})); });
    };
    const auto type_of_core = [&](int view) {
      return ir::Type{ports_[k.views[view]].buffer->type.dtype, shape_at(k.shape.cores[view], dims_)};
    };
    const int result = static_cast<int>(k.views.size()) - 1;
    each(0, [&] {
      std::deque<ir::Tensor> tensors;
      std::vector<const ir::Tensor*> operands;
      for (int view = 0; view < result; ++view) {
        operands.push_back(&tensors.emplace_back(ir::Tensor{type_of_core(view)}));
        each_of_core(view,
                     [&](Index at) { tensors.back().elements.push_back(ports_[k.views[view]].load(at)); });
      }
      const ir::Tensor values =
          evaluate({.op = k.op, .type = type_of_core(result), .attributes = k.attributes}, operands, {});
      auto next = values.elements.begin();
      each_of_core(result, [&](Index at) { ports_[k.views[result]].store(at, *next++); });
    });
  }

  // Its loop reads the limit.
  void run(const cpu::StepLimit& /*limit*/) {}

  void run(const cpu::RoutedProduct& k) {
    each_routed_row(k.route, [&] { dense_row(k.a, {1, 2}, k.b); });
  }

  void run(const cpu::RoutedOuter& k) {
    each_routed_row(k.route, [&] {
      each(2, [&] {
        each(3, [&] {
          ports_[k.sums].store(position(k.sums, {0, 2, 3}), times(load(k.a, {1, 2}), load(k.b, {1, 3})));
        });
      });
    });
  }

  void run(const cpu::SparseProduct& k) {
    site_ = {0, 3};
    each(0, [&] {
      columns([&](ir::Sums& sum) {
        each_active(k, [&](Number x) {
          const Number stored = ports_[k.table].load(matrix_position(k.table));
          sum.add(0, x, apply(ir::OpId::cast, ports_[k.table].buffer->type.dtype, sums_dtype_, {stored}));
        });
      });
    });
  }

  void run(const cpu::SparseOuter& k) {
    each(0, [&] {
      each_active(k, [&](Number x) {
        each(3, [&] { ports_[k.table].store(matrix_position(k.table), times(x, load(k.rows, {0, 3}))); });
      });
    });
  }

  const Kernel& kernel_;
  const std::vector<Instruction>& body_;
  DType sums_dtype_ = kernel_.types().back();
  std::vector<Pointer> ports_;
  std::vector<std::vector<Index>> axes_;
  const ir::DimValues& dims_;
  Index first_row_;
  int& fault_;
  std::array<Index, 4> place_{};
  Groups site_;  // the groups that the instructions' ports follow
  Number sum_;
  std::vector<std::optional<Number>> values_;
};

}  // namespace

void run_kernel(const Kernel& kernel, std::vector<Pointer> ports, const ir::DimValues& dims, Index first_row,
                int& fault) {
  KernelRun(kernel, std::move(ports), dims, first_row, fault).run();
}

}  // namespace ingot::hunt
