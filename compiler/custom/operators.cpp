#include "compiler/custom/operators.hpp"

#include <cmath>
#include <map>

#include "ir/graph/build.hpp"

namespace ingot::custom {
namespace {

using ir::OpId;
using ir::Value;

Value shift_left(ir::Operand x, ir::Operand count) { return binary(OpId::shift_left, x, count); }
Value shift_right(ir::Operand x, ir::Operand count) { return binary(OpId::shift_right, x, count); }
double sign_bit(DType dtype) { return -std::ldexp(1, width_of(dtype) - 1); }

// Flipping the sign bit turns unsigned order into signed order.
Value unsigned_compare(OpId op, Value a, Value b) {
  const Value flipped = a + sign_bit(a.dtype());
  return compare(op, flipped, b + sign_bit(b.dtype()));
}

// A signed shift fills in copies of the sign bit. Adding 1 at the lowest of those copies clears them all.
Value unsigned_shift_right(Value x, Value count) {
  const Value carry = shift_left(2, width_of(x.dtype()) - 1 - count);
  const Value correction = where(x < 0, carry, 0);
  return shift_right(x, count) + correction;
}

// Half the dividend fits the signed type, and twice its quotient is short by 1 at most.
Value unsigned_quotient(Value a, Value b) {
  const Value halved = unsigned_shift_right(a, full_like(a, 1)) / b;
  const Value doubled = halved * 2;
  const Value estimate = where(b < 0, 0, doubled);
  return estimate + cast(unsigned_compare(OpId::ge, a - estimate * b, b), a.dtype());
}

// A large number is halved, with the lost bit kept as the lowest, so that it still rounds once.
Value unsigned_to_real(Value x, DType dtype) {
  const Value quarter = unsigned_shift_right(x, full_like(x, 2));
  const Value sticky = cast(compare(OpId::ne, quarter * 4, x), x.dtype());
  const Value large = cast(quarter * 2 + sticky, dtype) * 2;
  const Value small = cast(x, dtype);
  return where(x < 0, large, small);
}

Value real_to_unsigned(Value x) {
  const Value large = cast(x - 0x1p63, DType::i64) + sign_bit(DType::i64);
  const Value small = cast(x, DType::i64);
  return where(x >= 0x1p63, large, small);
}

}  // namespace

int width_of(DType dtype) { return 8 * static_cast<int>(size_of(dtype)); }

Value convert(Value x, Scalar from, Scalar to) {
  const bool needs_value = ir::is_real(to.dtype) || size_of(to.dtype) > size_of(from.dtype);
  if (from.is_unsigned && needs_value) {
    if (from.dtype == DType::i64) return unsigned_to_real(x, to.dtype);
    const double mask = std::ldexp(1, width_of(from.dtype)) - 1;
    return cast(binary(OpId::bit_and, cast(x, DType::i64), mask), to.dtype);
  }
  if (to.is_unsigned && ir::is_real(from.dtype)) return cast(real_to_unsigned(x), to.dtype);
  return cast(x, to.dtype);
}

Value unary_operator(std::string_view symbol, Value x) {
  if (symbol == "-") return -x;
  if (symbol == "~") return -1 - x;
  return symbol == "!" ? ~x : x;
}

Value binary_operator(std::string_view symbol, Scalar type, Value a, Value b) {
  static const std::map<std::string_view, OpId> comparisons{{"==", OpId::eq}, {"!=", OpId::ne},
                                                            {"<", OpId::lt},  {"<=", OpId::le},
                                                            {">", OpId::gt},  {">=", OpId::ge}};
  static const std::map<std::string_view, OpId> arithmetic{
      {"+", OpId::add},    {"-", OpId::sub},         {"*", OpId::mul},          {"/", OpId::div},
      {"%", OpId::rem},    {"<<", OpId::shift_left}, {">>", OpId::shift_right}, {"&", OpId::bit_and},
      {"|", OpId::bit_or}, {"^", OpId::bit_xor}};

  if (const auto found = comparisons.find(symbol); found != comparisons.end()) {
    if (type.is_unsigned) return unsigned_compare(found->second, a, b);
    const DType dtype = type.dtype == DType::boolean ? DType::i32 : type.dtype;
    const Value left = cast(a, dtype);
    return compare(found->second, left, cast(b, dtype));
  }
  if (type.is_unsigned && symbol == "/") return unsigned_quotient(a, b);
  if (type.is_unsigned && symbol == "%") return a - unsigned_quotient(a, b) * b;
  if (type.is_unsigned && symbol == ">>") return unsigned_shift_right(a, b);
  return binary(arithmetic.at(symbol), a, b);
}

}  // namespace ingot::custom
