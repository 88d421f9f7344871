#include "tests/random/layers.hpp"

namespace ingot::hunt {
namespace {

using ir::Shape;

class Layers {
 public:
  explicit Layers(Generator& g) : g_(g) {}

  void product() {
    const Index group = dice_.pick({1, 3, 8, 16, 32, 70});
    const Index groups = dice_.pick({1, 1, 2, 3, 5});
    const Index columns = dice_.pick({1, 5, 16, 33, 64, 70, 150});
    const Named weights = matrix(columns, groups, group);
    Shape shape =
        dice_.pick<Shape>({{}, {1}, {g_.batch()}, {g_.batch()}, {g_.batch(), 3}, {7}, {40}, {g_.extent()}});
    shape.emplace_back(groups * group);
    Named x = dice_.percent(40) ? activations(shape) : g_.fresh({DType::f32, shape});
    if (dice_.percent(25)) {  // a tied table
      shape.pop_back();
      x = g_.add("tanh", {g_.add("gather", {weights, g_.indices(shape, 0, columns - 1)})});
    }
    const Named y = dice_.percent(15) && shape.size() == 2 && !x.type.shape[0].is_batch()
                        ? g_.add("matmul", {weights, g_.add("transpose", {x})})
                        : g_.add("matmul", {x, g_.add("transpose", {weights})});
    if (dice_.percent(50)) g_.add("relu", {g_.add("add", {y, g_.partner(y)})});
  }

  void convolution() {
    const Index channels = dice_.pick({1, 2, 3, 4, 6, 16, 48});
    const Index filters = dice_.pick({2, 16, 32, 40});
    const Index groups = channels % 2 == 0 && dice_.percent(20) ? 2 : 1;
    Shape picture{dice_.percent(50) ? g_.batch() : 1, channels};
    Shape taps{filters, channels / groups};
    for (Index axes = dice_.between(1, 2); axes > 0; --axes) {
      picture.push_back(g_.has_dims() && dice_.percent(30) ? g_.extent() + 3 : dice_.between(3, 7));
      taps.emplace_back(dice_.between(1, 3));
    }
    const Named x = dice_.percent(80) ? activations(picture) : g_.fresh({DType::f32, picture});
    const Named weights = decoded(bytes(taps), with_size(Shape(taps.size(), 1), 0, filters));
    std::string attributes = attribute("groups", groups) + attribute("padding", dice_.between(0, 2));
    for (const char* key : {"stride", "dilation"}) attributes += attribute(key, dice_.pick({1, 1, 1, 2}));
    g_.add("conv", {x, weights}, attributes);
  }

  void byte_convolution() {
    const Index channels = dice_.pick({32, 36, 70, 132}), filters = dice_.pick({8, 32, 37});
    const auto side = [&] {
      return g_.has_dims() && dice_.percent(40) ? g_.extent() + 3 : dice_.between(3, 9);
    };
    const Named x = activations({dice_.pick<ir::Dim>({g_.batch(), 1, 2}), channels, side(), side()});
    const Named weights = decoded(bytes({filters, channels, 3, 3}), {filters, 1, 1, 1});
    g_.add("conv", {x, weights}, attribute("padding", dice_.pick({1, 1, 0})));
  }

  void float_convolution() {
    Shape picture{dice_.pick<ir::Dim>({g_.batch(), g_.batch(), 1, 2}), dice_.pick({16, 17, 24})};
    Shape taps{dice_.pick({16, 19, 32, 70}), picture[1]};
    std::vector<Index> padding, dilation;
    for (Index axes = dice_.pick({1, 2, 2}); axes > 0; --axes) {
      picture.push_back(g_.has_dims() && dice_.percent(40) ? g_.extent() + 3 : dice_.between(1, 9));
      taps.emplace_back(dice_.pick({3, 3, 3, 1, 5, 7}));
      dilation.push_back(dice_.pick({1, 1, 1, 2, 3}));
      padding.push_back(taps.back().fixed() / 2 * dilation.back() + dice_.pick({0, 0, 0, 1, 2}));
      if (dice_.percent(25)) padding.back() = dice_.between(0, 2);
    }
    Named x = g_.fresh({DType::f32, picture});
    if (dice_.percent(30)) x = g_.add("tanh", {x});
    std::vector arguments{x, g_.fresh({DType::f32, taps})};
    if (dice_.percent(50)) arguments.push_back(g_.fresh({DType::f32, {taps[0]}}));
    const Named y =
        g_.add("conv", arguments, attribute("padding", padding) + attribute("dilation", dilation));
    if (dice_.percent(50)) g_.add("add", {y, g_.partner(y)});
  }

  void depthwise() {
    Shape picture{dice_.pick<ir::Dim>({g_.batch(), 1, 2}), dice_.pick({16, 21, 48})};
    Shape taps{picture[1], 1};
    for (Index axes = dice_.pick({1, 2, 2}); axes > 0; --axes) {
      picture.push_back(g_.has_dims() && dice_.percent(40) ? g_.extent() + 5 : dice_.between(1, 20));
      taps.emplace_back(dice_.pick({1, 2, 3, 3, 5}));
    }
    const std::vector arguments{g_.add("tanh", {g_.fresh({DType::f32, picture})}),
                                g_.fresh({DType::f32, taps})};
    std::string attributes = attribute("groups", picture[1]) + attribute("padding", dice_.between(0, 3));
    const Named y = g_.add("conv", arguments, attributes + attribute("stride", dice_.pick({1, 1, 2})));
    if (dice_.percent(50)) g_.add("add", {y, g_.partner(y)});
  }

  // Layers that go by strips of rows.
  void block() {
    const auto side = [&] {
      return g_.has_dims() && dice_.percent(40) ? g_.extent() + 5 : dice_.between(3, 14);
    };
    Named x = g_.fresh({DType::f32, {dice_.pick<ir::Dim>({g_.batch(), 1, 2}), 16, side() + 4, side()}});
    for (Index layers = dice_.between(2, 4); layers > 0; --layers) {
      const Index groups = dice_.pick({1, 1, 16}),
                  taps = groups > 1 ? dice_.pick({2, 3, 3, 5}) : dice_.pick({1, 1, 3});
      std::string attributes =
          attribute("groups", groups) + attribute("padding", dice_.percent(80) ? taps / 2 : 0);
      if (dice_.percent(25)) attributes += attribute(groups > 1 ? "stride" : "dilation", 2);
      const Named y = g_.add(
          "tanh", {g_.add("conv", {x, g_.fresh({DType::f32, {16, 16 / groups, taps, taps}})}, attributes)});
      x = y.type == x.type && dice_.percent(30) ? g_.add("add", {x, y}) : y;
    }
  }

  // As exporters spell it, with masks and biases in any order.
  void attention() {
    const DType dtype = dice_.pick({DType::f32, DType::f32, DType::f32, DType::f64});
    const auto length = [&] {
      return g_.has_dims() && dice_.percent(50) ? g_.extent()
                                                : dice_.pick<ir::Dim>({1, 5, 16, 19, 50, 70, 100});
    };
    const ir::Dim queries = length(), keys = dice_.percent(50) ? queries : length(),
                  first = dice_.pick<ir::Dim>({g_.batch(), 1});
    const Index width = dice_.pick({1, 3, 8, 16, 20, 70}), groups = dice_.pick({1, 1, 2});
    const Shape scores{first, groups, queries, keys};
    const auto shared = [&](Index features) {
      const Named own = g_.fresh({dtype, {first, 1, keys, features}});
      return dice_.percent(50) ? own : g_.add("tanh", {own});
    };
    Named x = g_.add(
        "matmul", {g_.fresh({dtype, {first, groups, queries, width}}), g_.add("transpose", {shared(width)})});
    x = g_.add(dice_.pick({"mul", "div"}), {x, {dice_.pick({"0.25", "3"})}});
    for (Index masks = dice_.between(0, 3); masks > 0; --masks) x = with_mask(x, scores);
    x = g_.add("softmax", {x});
    if (dice_.percent(20)) x = g_.add("where", {g_.add("ne", {x, x}), {"0"}, x});
    g_.add("matmul", {x, shared(dice_.pick<Index>({width, width, 5, 33}))});
  }

  void pooling() {
    const Named codes = bytes({g_.batch(), dice_.pick({1, 3, 70}), dice_.between(2, 6), dice_.between(2, 6)});
    const Named scale{dice_.pick({"0.25", "0.11", "-0.3"})};
    const Named x = g_.add("mul", {g_.add("sub", {as(DType::f32, codes), {"3"}}), scale});
    std::string attributes =
        attribute("size", dice_.between(2, 3)) + attribute("stride", dice_.between(1, 3));
    const Named y = g_.add("max_pool", {x}, attributes + attribute("padding", dice_.between(0, 2)));
    if (dice_.percent(30)) return;
    const Named steps = g_.add("round", {g_.add("div", {y, dice_.percent(70) ? scale : Named{"0.37"}})});
    const bool is_signed = codes.type.dtype == DType::i8;
    as(codes.type.dtype,
       g_.add("clamp",
              {g_.add("add", {steps, {"3"}}), {is_signed ? "-128" : "0"}, {dice_.pick({"127", "255"})}}));
  }

  void integer_product() {
    const Index depth = dice_.pick({3, 8, 33, 140});
    const Named x = bytes({dice_.percent(70) ? g_.batch() : 1, depth});
    g_.add("matmul", {x, bytes({depth, dice_.pick({7, 32, 70})})}, attribute("dtype", DType::i32));
  }

  // As a game engine's: activations in integers whose bounds lie on both sides of what lanes hold.
  void integer_layers() {
    const ir::Dim rows = dice_.percent(70) ? g_.batch() : 1;
    const Named sums = g_.fresh({dice_.pick({DType::i16, DType::i32}), {rows, dice_.pick({6, 64, 300})}});
    Named x = g_.add("mul", {sums, {dice_.pick({"1", "37", "1201"})}});
    for (Index layers = dice_.between(1, 2); layers > 0; --layers) {
      x = integer_activation(x);
      const Index buckets = dice_.pick({1, 4}), columns = dice_.pick({2, 16, 32});
      x = g_.add("matmul", {x, bytes({x.type.shape[1], buckets * columns})}, attribute("dtype", DType::i32));
      if (buckets > 1) x = g_.add("select", {x, g_.indices({rows}, 0, 3)}, attribute("buckets", buckets));
    }
  }

 private:
  Named integer_activation(Named x) {
    const auto number = [&](std::initializer_list<const char*> among) { return Named{dice_.pick(among)}; };
    if (dice_.percent(70))
      x = g_.add("clamp", {x, number({"0", "0", "0", "-1"}), number({"127", "181", "182", "255"})});
    if (dice_.percent(50)) x = as(dice_.pick({DType::i32, DType::i64}), x);
    x = g_.add(dice_.pick({"pairwise_mul", "square", "relu"}), {x});
    x = dice_.percent(50) ? g_.add(dice_.pick({"div", "div", "rem"}), {x, number({"128", "256", "255"})})
                          : g_.add("shift_right", {x, number({"6", "9", "15"})});
    if (dice_.percent(60)) x = g_.add("minimum", {x, number({"127", "128", "255", "256"})});
    return as(dice_.pick({DType::u8, DType::u8, DType::i8}), x);
  }

  Named as(DType dtype, const Named& x) { return g_.add("cast", {x}, attribute("dtype", dtype)); }

  Named with_mask(const Named& x, Shape shape) {
    const DType dtype = x.type.dtype;
    const auto counting = [&](const ir::Dim& size, const Shape& along) {
      const Named line = g_.add("arange", {}, attribute("stop", size) + attribute("dtype", DType::i32));
      return g_.add("reshape", {line}, attribute("shape", along));
    };
    const Named key = counting(shape[3], {1, shape[3]});
    const Named query =
        g_.add("add", {counting(shape[2], {shape[2], 1}), {dice_.pick({"0", "0", "2", "-1", "-20"})}});
    for (ir::Dim& size : shape) size = dice_.percent(35) ? 1 : size;
    if (dice_.percent(20)) return g_.add("add", {x, g_.fresh({dtype, shape})});
    const Named condition = dice_.percent(50) ? g_.add(dice_.pick({"le", "le", "lt", "gt"}), {key, query})
                                              : g_.fresh({DType::boolean, shape});
    const std::string lowest = dtype == DType::f32 ? "-3.4028234663852886e38" : "-1.7976931348623157e308";
    const Named filler =
        g_.add("constant", {},
               attribute("dtype", dtype) +
                   attribute("value", dice_.pick<std::string>({R"("-inf")", R"("-inf")", lowest, "-3"})));
    const auto choose = [&](const Named& kept) {
      return g_.add("where", dice_.percent(75) ? std::vector{condition, kept, filler}
                                               : std::vector{condition, filler, kept});
    };
    return dice_.percent(50) ? choose(x) : g_.add("add", {x, choose({"0"})});
  }

  // The data's integers are small. A product that wraps spreads them over the dtype.
  Named bytes(const Shape& shape) {
    Named x = g_.fresh({dice_.pick({DType::i8, DType::u8}), shape});
    if (dice_.percent(60)) x = g_.add("mul", {x, {"37"}});
    return dice_.percent(20) ? g_.add("clamp", {x, {"0"}, {dice_.pick({"7", "15", "127"})}}) : x;
  }

  // With a scale and a zero point, if any, for each element of `parts` or for all.
  Named decoded(const Named& codes, const Shape& parts) {
    const auto part = [&](DType dtype) { return g_.fresh({dtype, dice_.percent(70) ? parts : Shape{}}); };
    const DType dtype = ir::is_byte(codes.type.dtype) && dice_.percent(25) ? DType::i32 : DType::f32;
    Named x = as(dtype, codes);
    if (dice_.percent(50)) {
      x = g_.add("sub", {x, dice_.percent(30)   ? Named{"8"}
                            : dice_.percent(80) ? as(dtype, part(codes.type.dtype))
                                                : part(dtype)});
    }
    if (dtype != DType::f32) x = as(DType::f32, x);
    if (dice_.percent(15)) return x;
    const Named scale =
        dice_.percent(20) ? Named{"0.03"} : as(DType::f32, part(dice_.pick({DType::f32, DType::f16})));
    return g_.add("mul", dice_.percent(80) ? std::vector{x, scale} : std::vector{scale, x});
  }

  Named activations(const Shape& shape) {
    Shape parts(shape.size(), 1);
    if (dice_.percent(20)) parts[0] = shape[0];
    return decoded(bytes(shape), parts);
  }

  // [columns, depth], which is stored so or the other way round.
  Named matrix(Index columns, Index groups, Index group) {
    const bool has_nibbles = group % 2 == 0 && dice_.percent(35);
    const bool is_transposed = !has_nibbles && dice_.percent(40);
    const Shape shape = is_transposed ? Shape{groups, group, columns} : Shape{columns, groups, group};
    const Named codes = has_nibbles ? g_.add("nibbles", {bytes(with_size(shape, 2, group / 2))})
                        : dice_.percent(70)
                            ? bytes(shape)
                            : g_.fresh({dice_.pick({DType::f16, DType::bf16, DType::i16}), shape});
    Shape parts = with_size(shape, is_transposed ? 1 : 2, 1);
    for (ir::Dim& size : parts) size = dice_.percent(25) ? 1 : size;
    const Shape flat = is_transposed ? Shape{groups * group, columns} : Shape{columns, groups * group};
    const Named weights = g_.add("reshape", {decoded(codes, parts)}, attribute("shape", flat));
    return is_transposed ? g_.add("transpose", {weights}) : weights;
  }

  Generator& g_;
  Dice& dice_ = g_.dice;
};

}  // namespace

void add_layer(Generator& g) {
  const auto layer = g.dice.pick({&Layers::product, &Layers::product, &Layers::product, &Layers::convolution,
                                  &Layers::convolution, &Layers::byte_convolution, &Layers::float_convolution,
                                  &Layers::float_convolution, &Layers::depthwise, &Layers::pooling,
                                  &Layers::integer_product, &Layers::attention, &Layers::attention,
                                  &Layers::block, &Layers::block, &Layers::integer_layers});
  (Layers(g).*layer)();
}

}  // namespace ingot::hunt
