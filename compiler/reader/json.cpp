#include "compiler/reader/json.hpp"

#include <cmath>
#include <nlohmann/json.hpp>
#include <unordered_set>

#include "compiler/reader/scanning.hpp"
#include "ir/limits.hpp"

namespace ingot::compiler {
namespace {

// nlohmann/json keeps no positions, so it reads through an iterator that tells us how far it has come.
struct WatchedIterator {
  using iterator_category = std::input_iterator_tag;
  using value_type = char;
  using difference_type = std::ptrdiff_t;
  using pointer = const char*;
  using reference = const char&;

  const char* at;
  const char** furthest;

  reference operator*() const { return *at; }
  WatchedIterator& operator++() {
    *furthest = ++at;
    return *this;
  }
  bool operator==(const WatchedIterator& other) const { return at == other.at; }
};

void check_length(const std::string& name, const Place& place) {
  if (std::ssize(name) > ir::limits::name_bytes) {
    fail_at(place, "this name is longer than the limit of {} bytes", ir::limits::name_bytes);
  }
}

// `rest` starts with the token that the parser could not take.
std::string_view remedy_for(std::string_view rest) {
  const std::string start = ir::lowercase(rest.substr(rest.starts_with('-') ? 1 : 0, 3));
  if (start == "nan" || start == "inf") return R"(write "nan", "inf" or "-inf", in quotes)";
  if (start.starts_with("\xFF\xFE") || start.starts_with("\xFE\xFF"))
    return "it is UTF-16, so save it as UTF-8";
  return "look for a missing or spare comma, quote or bracket";
}

class TreeBuilder : public nlohmann::json::json_sax_t {
 public:
  TreeBuilder(std::string_view text, const std::string& file) : text_(text), place_{&file, 1, 1} {}

  Json build() {
    const char* const first = text_.data();
    nlohmann::json::sax_parse(WatchedIterator{first, &furthest_},
                              WatchedIterator{first + text_.size(), &furthest_}, this,
                              nlohmann::json::input_format_t::json, true, /*ignore_comments=*/true);
    return std::move(root_);
  }

  bool null() override { return add({Json::null}); }
  bool boolean(bool x) override {
    return add({.kind = Json::boolean, .literal = ir::Literal::of(x ? 1 : 0)});
  }
  bool number_integer(std::int64_t x) override { return add_number({static_cast<double>(x), x}); }
  bool number_unsigned(std::uint64_t x) override {
    return x <= INT64_MAX ? number_integer(static_cast<std::int64_t>(x))
                          : add_number({static_cast<double>(x)});
  }
  bool number_float(double x, const std::string& text) override {
    const long double exact = std::strtold(text.c_str(), nullptr);  // a double holds too few integers
    const bool is_integer = exact == std::trunc(exact) && std::abs(exact) < 0x1p63L;
    return is_integer ? add_number({x, static_cast<std::int64_t>(exact)}) : add_number({x});
  }
  bool string(std::string& x) override { return add({.kind = Json::string, .text = std::move(x)}); }
  bool binary(binary_t& /*bytes*/) override { return false; }
  bool start_object(std::size_t /*size*/) override { return open(Json::object); }
  bool start_array(std::size_t /*size*/) override { return open(Json::array); }
  bool end_object() override { return close(); }
  bool end_array() override { return close(); }

  bool key(std::string& name) override {
    open_.back().key_place = take_token();
    check_length(name, open_.back().key_place);
    if (!open_.back().keys.insert(name).second) {
      fail_at(open_.back().key_place, "the key '{}' is repeated; remove or rename one", name);
    }
    open_.back().key = std::move(name);
    return true;
  }

  bool parse_error(std::size_t /*position*/, const std::string& /*token*/,
                   const nlohmann::json::exception& error) override {
    std::string_view cause = error.what();
    const std::size_t dash = cause.find(" - ");
    cause.remove_prefix(dash == std::string_view::npos ? cause.find("] ") + 2 : dash + 3);
    if (skip_to_token() && cursor_ < text_.size() && (text_[cursor_] == ']' || text_[cursor_] == '}'))
      fail_at(place_, "JSON allows no trailing comma; remove the one before this '{}'", text_[cursor_]);
    fail_at(place_, "this is not valid UTF-8 JSON: {}; {}",
            cause.substr(0, std::min<std::size_t>(cause.find("; last read"), 200)),
            remedy_for(text_.substr(cursor_)));
  }

 private:
  struct Open {
    Json value;
    std::unordered_set<std::string> keys{};
    std::string key{};
    Place key_place{};
  };

  void advance(std::size_t to) {
    for (to = std::min(to, text_.size()); cursor_ < to; ++cursor_) {
      const bool new_line = text_[cursor_] == '\n';
      place_.line += new_line ? 1 : 0;
      place_.column = new_line ? 1 : place_.column + 1;
    }
  }

  // Tells whether it passed a comma.
  bool skip_to_token() {
    for (bool has_comma = false;;) {
      const std::size_t start = cursor_;
      advance(text_.find_first_not_of(" \t\r\n,:", cursor_));
      has_comma = has_comma || ir::contains(text_.substr(start, cursor_ - start), ',');
      const std::string_view rest = text_.substr(cursor_);
      const std::size_t end = rest.starts_with("//")
                                  ? rest.find('\n')
                                  : rest.find("*/", rest.starts_with("/*") ? 2 : rest.size());
      if (end == std::string_view::npos) return has_comma;
      advance(cursor_ + end + (rest[1] == '*' ? 2 : 0));
    }
  }

  // The place of the token that the parser has just read, `lookahead` characters ago.
  Place take_token(std::size_t lookahead = 0) {
    skip_to_token();
    const Place start = place_;
    advance(furthest_ - text_.data() - lookahead);
    return start;
  }

  bool add_number(ir::Literal x) {
    return attach({.kind = Json::number, .place = take_token(1), .literal = x});
  }

  bool add(Json value) {
    value.place = take_token();
    return attach(std::move(value));
  }

  bool attach(Json value) {
    if (++values_ > ir::limits::json_values) {
      fail_at(value.place,
              "the file has more than the limit of {} JSON values; keep big tensors in a weights file",
              ir::limits::json_values);
    }
    if (open_.empty()) {
      root_ = std::move(value);
      return true;
    }
    Open& parent = open_.back();
    if (parent.value.kind == Json::object) {
      value.key = std::move(parent.key);
      value.place = parent.key_place;
    }
    parent.value.items.push_back(std::move(value));
    return true;
  }

  bool open(Json::Kind kind) {
    const Place place = take_token();
    if (std::ssize(open_) == ir::limits::nesting) {
      fail_at(place, "values nest more than {} deep; give some inline nodes names", ir::limits::nesting);
    }
    open_.push_back({{kind, place}});
    return true;
  }

  bool close() {
    take_token();
    Json value = std::move(open_.back().value);
    open_.pop_back();
    return attach(std::move(value));
  }

  std::string_view text_;
  const char* furthest_ = text_.data();
  std::size_t cursor_ = 0;
  Place place_;
  std::vector<Open> open_;
  Index values_ = 0;
  Json root_;
};

}  // namespace

Json parse_json(std::string_view text, const std::string& file) {
  if (text.starts_with(byte_order_mark)) text.remove_prefix(byte_order_mark.size());
  return TreeBuilder(text, file).build();
}

const Json* Json::find(std::string_view name) const {
  const auto found = std::ranges::find(members(), name, &Json::key);
  return found == items.end() ? nullptr : &*found;
}

const Json& Json::required(std::string_view name) const {
  const Json* found = find(name);
  if (found == nullptr)
    fail_at(place, "{}the key '{}' is missing", key.empty() ? "" : "in '" + key + "', ", name);
  return *found;
}

void Json::must_be(std::string_view what) const {
  fail_at(place, "{} must be {}", key.empty() ? "this" : "'" + key + "'", what);
}

const std::vector<Json>& Json::members() const {
  if (kind != object) must_be("an object, in braces");
  return items;
}

const std::vector<Json>& Json::elements() const {
  if (kind != array) must_be("a list, in square brackets");
  return items;
}

const std::string& Json::name() const {
  if (kind != string || text.empty()) must_be("a name, in quotes");
  check_length(text, place);
  return text;
}

bool Json::flag() const {
  if (kind != boolean) must_be("true or false");
  return literal.real != 0;
}

Index Json::integer() const {
  if (kind != number || !literal.integer) must_be("an integer");
  return *literal.integer;
}

ir::Literal Json::any_number() const {
  if (kind == number) return literal;
  const std::string word = ir::lowercase(text);
  if (word == "inf" || word == "-inf") return {word == "inf" ? HUGE_VAL : -HUGE_VAL};
  if (word != "nan") must_be(R"(a number, "inf", "-inf" or "nan")");
  return {std::nan("")};
}

}  // namespace ingot::compiler
