// Options whose words are taken one by one, and the ways to read such a word.
#pragma once

#include <CLI/CLI.hpp>

#include "compiler/reader/reader.hpp"
#include "compiler/reader/scanning.hpp"
#include "ir/graph/text.hpp"

namespace ingot::cli {

// Reads decimal even after a leading zero, which CLI11's own conversion would take for octal.
template <class T>
T parse_number(const std::string& option, std::string_view text, T least,
               T most = std::numeric_limits<T>::max()) {
  const std::optional<T> number = compiler::number_from<T>(text);
  if (!number || !(*number >= least && *number <= most)) {
    throw CLI::ValidationError(fmt::format(
        "{} needs a {}number from {}{}, not '{}'", option, std::is_integral_v<T> ? "whole " : "", least,
        most == std::numeric_limits<T>::max() ? " up" : fmt::format(" to {}", most), text));
  }
  return *number;
}

inline CLI::Option* add_word(CLI::App& app, const std::string& names, const std::string& placeholder,
                             const std::string& help, const std::function<void(const std::string&)>& take) {
  const auto take_each = [=](const CLI::results_t& words) {
    for (const std::string& word : words) {
      if (word.empty()) throw CLI::ValidationError(fmt::format("{} is empty", names));
      take(word);
    }
    return true;
  };
  return app.add_option(names, take_each, help)->type_name(placeholder);
}

// An option that may be given many times, with one word each.
inline CLI::Option* add_words(CLI::App& app, const std::string& names, const std::string& placeholder,
                              const std::string& help, const std::function<void(const std::string&)>& take) {
  return add_word(app, names, placeholder, help, take)->take_all();
}

template <class T>
auto into(T& target) {
  return [&target](const std::string& word) { target = word; };
}

template <class T>
auto onto(std::vector<T>& target) {
  return [&target](const std::string& word) { target.emplace_back(word); };
}

inline std::size_t choose(std::string_view what, const std::string& word,
                          const std::vector<std::string>& choices) {
  const auto found = std::ranges::find(choices, ir::lowercase(word));
  if (found != choices.end()) return found - choices.begin();
  std::string advice = compiler::suggestion(word, choices);
  if (advice.empty()) advice = "; choose from " + CLI::detail::join(choices, ", ");
  throw CLI::ValidationError(fmt::format("unknown {} '{}'{}", what, word, advice));
}

inline std::pair<std::string, std::string> name_and_value(std::string_view option, std::string_view form,
                                                          const std::string& word) {
  const std::size_t equals = word.rfind('=');
  if (equals == std::string::npos)
    throw CLI::ValidationError(fmt::format("{} needs {}, not '{}'", option, form, word));
  return {word.substr(0, equals), word.substr(equals + 1)};
}

}  // namespace ingot::cli
