#include "codegen/cpp/reserved.hpp"

#include <algorithm>
#include <string>

namespace ingot::codegen {
namespace {

constexpr std::string_view keywords =
    " alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t char32_t "
    "class"
    " co_await co_return co_yield compl concept const const_cast consteval constexpr constinit continue"
    " contract_assert decltype default delete do double dynamic_cast else enum explicit export extern false "
    "float"
    " for friend goto if import inline int long module mutable namespace new noexcept not not_eq nullptr "
    "operator"
    " or or_eq private protected public register reinterpret_cast requires return short signed sizeof static"
    " static_assert static_cast struct switch template this thread_local throw true try typedef typeid "
    "typename"
    " typeof union unsigned using virtual void volatile wchar_t while xor xor_eq ";

constexpr std::string_view macros =
    " I alloca assert cdecl emit errno far foreach h_addr h_errno i386 interface issubnormal linux"
    " math_errhandling mips near offsetof pascal sa_handler sa_sigaction sched_priority setjmp signals"
    " sigsetjmp slots small st_atime st_ctime st_mtime stderr stdin stdout strdupa strndupa unix va_arg "
    "va_copy"
    " va_end va_start ";

// Each of these is also a name with `f` or `l` behind it.
constexpr std::string_view math_functions =
    " acos acosh asin asinh atan atan2 atanh cbrt ceil copysign cos cosh drem erf erfc exp exp10 exp2 expm1 "
    "fabs"
    " fdim finite floor fma fmax fmin fmod frexp gamma hypot ilogb isfinite isinf isnan j0 j1 jn ldexp lgamma"
    " llrint llround log log10 log1p log2 logb lrint lround modf nan nearbyint nextafter pow remainder "
    "remquo rint"
    " round scalb scalbn significand sin sincos sinh sqrt tan tanh tgamma trunc y0 y1 yn ";

constexpr std::string_view globals =
    " abort abs accept access alarm atexit atof atoi atol basename bind bsearch calloc clock clone close "
    "connect"
    " ctime div dup environ error exit ffs fork free getenv getline index ingot kill labs link listen main "
    "malloc"
    " memcmp memcpy memmove memset nice open pause pipe poll posix printf puts qsort raise rand random read "
    "realloc"
    " recv remove rename rewind rindex scanf select send signal sleep socket srand stat std strcmp strcpy "
    "strlen"
    " sync system tee time timespec timeval timezone tm truncate uint ulong ushort wait write xsimd ";

bool lists(std::string_view words, std::string_view word) {
  return words.find(' ' + std::string(word) + ' ') != std::string_view::npos;
}

bool is_upper(char c) { return c >= 'A' && c <= 'Z'; }

}  // namespace

bool is_reserved(std::string_view identifier) {
  const bool has_lower = std::ranges::any_of(identifier, [](char c) { return c >= 'a' && c <= 'z'; });
  // Macros are in capitals, or start so: M_PIf, PRId64.
  const bool starts_as_macro = identifier.size() > 1 && is_upper(identifier[0]) &&
                               (!has_lower || identifier[1] == '_' || is_upper(identifier[1]));
  return starts_as_macro || lists(keywords, identifier) || lists(macros, identifier);
}

bool is_global_name(std::string_view identifier) {
  const bool has_suffix = identifier.ends_with('f') || identifier.ends_with('l');
  return lists(globals, identifier) || lists(math_functions, identifier) || identifier.ends_with("_t") ||
         (has_suffix && lists(math_functions, identifier.substr(0, identifier.size() - 1)));
}

}  // namespace ingot::codegen
