// The kinds of kernel. Each has the `name` of its function in the runtime, a `shape` that gives that
// function's template arguments, and the `operands` that the function takes, in order. Only the kernel's body
// reaches its other ports.
#pragma once

#include <array>
#include <set>

#include "ir/kernels/body.hpp"
#include "ir/program/port.hpp"

namespace ingot::ir::cpu {

struct MapShape {
  DType lead = DType::f32;  // each step of the loop covers one vector of this dtype
  Shape kept{};
  Shape reduced{};
  Index stack_bytes = 0;  // the most that the body's values take, in the widest registers

  [[nodiscard]] std::vector<DType> types() const { return {lead}; }
  bool operator==(const MapShape&) const = default;
};

// Vectors run along the columns. The matrices of a routed product are its stack.
struct ProductShape {
  DType a = DType::f32, b = DType::f32, sums = DType::f32;
  Shape stack{}, rows{}, depth{}, columns{};
  bool pairs_fit = false;     // the operands are bytes, and 16 bits hold the sum of any two products
  bool is_rectified = false;  // the left operand is of integers that were clamped at 0, so many are 0

  bool operator==(const ProductShape&) const = default;
  [[nodiscard]] std::vector<DType> types() const { return {a, b, sums}; }
};

struct SparseShape {
  DType sums = DType::f32;  // a table that is only read may have a narrower dtype
  Shape rows{}, slots{}, features{}, columns{};

  bool operator==(const SparseShape&) const = default;
  [[nodiscard]] std::vector<DType> types() const { return {sums}; }
};

struct AttentionShape {
  DType element = DType::f32;
  Shape stack{};
  Dim queries, keys, width, value_width;

  bool operator==(const AttentionShape&) const = default;
  [[nodiscard]] std::vector<DType> types() const { return {element}; }
};

struct RoutineShape {
  DType element = DType::f32;
  Shape stack{};
  std::vector<Shape> cores{};  // the axes that it works on, in each operand and then in the result
  bool operator==(const RoutineShape&) const = default;
  [[nodiscard]] std::vector<DType> types() const { return {element}; }
};

using Ports = std::vector<PortId>;

struct Map {
  MapShape shape;
  bool in_order = false;  // places may be written twice, so one thread does all
  // Whether the map is a copy that reads densely along its last axis but one, and writes densely along its
  // last.
  bool transposes = false;
  bool shares_columns = false;  // `in_order`, but threads may take different parts of the last axis

  [[nodiscard]] std::string_view name() const {
    return transposes ? "transpose" : shares_columns ? "map_by_columns" : in_order ? "map_in_order" : "map";
  }
  static Ports operands() { return {}; }
  bool operator==(const Map&) const = default;
};

// A map with reductions. It sweeps along each row once for each reduction.
struct RowMap {
  MapShape shape;
  bool along_rows = true;       // vectors run along the reduced axes, rather than the kept ones
  std::set<Register> cached{};  // kept on the stack from one sweep to the next
  // The reduction whose sweep also stores the results that vary along the row. Without one, any such results
  // get a sweep of their own.
  std::optional<Register> storing_sweep{};

  [[nodiscard]] std::string_view name() const { return along_rows ? "map_rows" : "map_columns"; }
  static Ports operands() { return {}; }
  bool operator==(const RowMap&) const = default;
};

struct Product {
  ProductShape shape;
  PortId a, b;

  static std::string_view name() { return "product"; }
  [[nodiscard]] Ports operands() const { return {a, b}; }
  bool operator==(const Product&) const = default;
};

// A product of bytes over 3 × 3 windows, which some instruction sets take by Winograd's method. Its rows are
// (pictures, height, width), and its depth is (3, 3, channels).
struct ByteConvolution {
  ProductShape shape;
  PortId a, b, scratch;
  Dim slots;  // the tiles that its scratch has room for

  static std::string_view name() { return "byte_convolution"; }
  [[nodiscard]] Ports operands() const { return {a, b, scratch}; }
  bool operator==(const ByteConvolution&) const = default;
};

// A product with weights that it decodes. The codes, scales and zeros are all packed. `group` steps of depth
// share a scale and a zero, and with `nibbles` a byte holds two steps.
struct DecodingProduct {
  ProductShape shape;
  PortId a, codes;
  Ports per_group;  // any scales, and then any zeros
  Index group = 1;
  bool nibbles = false;

  bool operator==(const DecodingProduct&) const = default;
  static std::string_view name() { return "decoding_product"; }
  [[nodiscard]] Ports operands() const {
    Ports all{a, codes};
    std::ranges::copy(per_group, std::back_inserter(all));
    return all;
  }
};

// Copies a product's right operand into the panels that the product reads.
struct Pack {
  ProductShape shape;
  PortId b, packed;

  static std::string_view name() { return "pack"; }
  [[nodiscard]] Ports operands() const { return {b, packed}; }
  bool operator==(const Pack&) const = default;
};

// Each row of the result is the column of a packed matrix that its index names.
struct UnpackColumns {
  ProductShape shape;
  PortId indices, packed, result;

  bool operator==(const UnpackColumns&) const = default;
  static std::string_view name() { return "unpack_columns"; }
  [[nodiscard]] Ports operands() const { return {indices, packed, result}; }
};

using DownAndAcross = std::array<Index, 2>;

// How filters move along one axis of a picture.
struct Slide {
  Dim pixels = 1;
  Index zeros = 0;  // the padding before the pixels
  Index stride = 1, dilation = 1;

  bool operator==(const Slide&) const = default;
};

// A convolution with a kernel of its own is a product whose rows are (pictures, height, width), and whose
// depth starts with (taps down, taps across). The picture is stored without padding. Its port has strides
// only for the three axes of the rows, and they step by one pixel of the picture, not of the result.
struct Convolution {
  ProductShape shape;
  std::array<Slide, 2> slides;  // down and across
  PortId picture;
  bool in_strips = false;  // it computes only the rows of a Strip

  bool operator==(const Convolution&) const = default;
};

struct WinogradTiles : Convolution {
  DownAndAcross tile;
  Dim slots;  // the tiles that its scratch has room for
  PortId scratch;

  bool operator==(const WinogradTiles&) const = default;
};

struct Winograd : WinogradTiles {
  PortId filters;

  static std::string_view name() { return "winograd"; }
  [[nodiscard]] Ports operands() const { return {picture, filters, scratch}; }
  bool operator==(const Winograd&) const = default;
};

// Adds the filters' gradient to `sums`, which are packed as the filters are.
struct WinogradOuter : WinogradTiles {
  PortId gradient, sums;

  static std::string_view name() { return "winograd_outer"; }
  [[nodiscard]] Ports operands() const { return {picture, gradient, sums, scratch}; }
  bool operator==(const WinogradOuter&) const = default;
};

struct PackFilters {
  ProductShape shape;
  DownAndAcross tile;
  PortId filters, packed;

  static std::string_view name() { return "pack_filters"; }
  [[nodiscard]] Ports operands() const { return {filters, packed}; }
  bool operator==(const PackFilters&) const = default;
};

// Takes a packed gradient back from Winograd's points, and adds it to `filters`.
struct UnpackFilters {
  ProductShape shape;
  DownAndAcross tile;
  PortId packed, filters;

  static std::string_view name() { return "unpack_filters"; }
  [[nodiscard]] Ports operands() const { return {packed, filters}; }
  bool operator==(const UnpackFilters&) const = default;
};

// A convolution with one filter for each channel. The shape's columns are the channels.
struct Depthwise : Convolution {
  PortId filters;

  static std::string_view name() { return "depthwise"; }
  [[nodiscard]] Ports operands() const { return {picture, filters}; }
  bool operator==(const Depthwise&) const = default;
};

// Each port has strides for the stack, and then for the queries, the keys or both. Features are dense.
struct Attention {
  AttentionShape shape;
  attr::Attention rules;
  PortId q, k, v, keep, bias, result;
  PortId totals;  // the softmax's totals, for the gradient; this, `keep` and `bias` may be no_port

  static std::string_view name() { return "attention"; }
  [[nodiscard]] Ports operands() const { return {q, k, v, keep, bias, result, totals}; }
  bool operator==(const Attention&) const = default;
};

// Attention whose first `slots` keys and values lie in rings, which are read from `start` on and wrap around.
// `k` and `v` have the rest.
struct RingAttention : Attention {
  PortId ring_k, ring_v, start;
  Dim slots;

  static std::string_view name() { return "ring_attention"; }
  [[nodiscard]] Ports operands() const { return {q, ring_k, ring_v, start, k, v, keep, bias, result}; }
  bool operator==(const RingAttention&) const = default;
};

// Reads all of an Attention's ports, and gives the gradients `of_*`. One that is not wanted is no_port.
struct AttentionGradient : Attention {
  PortId upstream, of_q, of_k, of_v, of_bias;

  static std::string_view name() { return "attention_gradient"; }
  [[nodiscard]] Ports operands() const {
    return {q, k, v, keep, bias, result, totals, upstream, of_q, of_k, of_v, of_bias};
  }
  bool operator==(const AttentionGradient&) const = default;
};

// An op of Form::routine. Each view has strides for the stack, and then for its own core.
struct Routine {
  RoutineShape shape;
  OpId op;
  Attributes attributes;
  Ports views;
  PortId scratch;  // no_port where the stack has room
  Dim slots;       // the threads that its scratch has room for
  bool operator==(const Routine&) const = default;
  [[nodiscard]] std::string_view name() const;
  [[nodiscard]] Ports operands() const {
    Ports all = views;
    all.push_back(scratch);
    return all;
  }
};

// Starts the body of a limited loop, and skips the steps whose numbers are not below `limit`. The emitter
// writes it as a plain `if`. It is a kernel so that every analysis sees that the loop reads `limit`.
struct StepLimit {
  MapShape shape;
  PortId limit;
  static std::string_view name() { return "limit_steps"; }
  [[nodiscard]] Ports operands() const { return {limit}; }
  bool operator==(const StepLimit&) const = default;
};

struct RoutedProduct {
  ProductShape shape;
  PortId route, order, a, b;  // `order` is scratch, for sorting the rows by their route

  static std::string_view name() { return "routed_product"; }
  [[nodiscard]] Ports operands() const { return {route, order, a, b}; }
  bool operator==(const RoutedProduct&) const = default;
};

struct RoutedOuter {
  ProductShape shape;
  PortId route, order, a, b, sums;

  static std::string_view name() { return "routed_outer"; }
  [[nodiscard]] Ports operands() const { return {route, order, a, b, sums}; }
  bool operator==(const RoutedOuter&) const = default;
};

struct SparseProduct {
  SparseShape shape;
  PortId indices, values, active, table;  // `values` is no_port for ones, and `active` is scratch

  static std::string_view name() { return "sparse_product"; }
  [[nodiscard]] Ports operands() const { return {indices, values, active, table}; }
  bool operator==(const SparseProduct&) const = default;
};

struct SparseOuter {
  SparseShape shape;
  PortId indices, values, active, rows, table;

  static std::string_view name() { return "sparse_outer"; }
  [[nodiscard]] Ports operands() const { return {indices, values, active, rows, table}; }
  bool operator==(const SparseOuter&) const = default;
};

struct PackTable {
  SparseShape shape;
  PortId table, packed;

  static std::string_view name() { return "pack_table"; }
  [[nodiscard]] Ports operands() const { return {table, packed}; }
  bool operator==(const PackTable&) const = default;
};

// Adds a packed gradient to `table`.
struct UnpackTable {
  SparseShape shape;
  PortId packed, table;

  static std::string_view name() { return "unpack_table"; }
  [[nodiscard]] Ports operands() const { return {packed, table}; }
  bool operator==(const UnpackTable&) const = default;
};

// Refreshes or updates an accumulator. The features and the sums have no ports, as each call names them.
struct SparseUpdate {
  SparseShape shape;
  PortId table, start;

  static std::string_view name() { return "sparse_update"; }
  [[nodiscard]] Ports operands() const { return {table, start}; }
  bool operator==(const SparseUpdate&) const = default;
};

}  // namespace ingot::ir::cpu
