// Whatever a command throws becomes a message and an exit status.
#include "compiler/cli/command_line.hpp"
#include "compiler/cli/diagnostics.hpp"

int main(int count, char** words) {
  using ingot::cli::report;
  using ingot::ir::Error;
  try {
    return static_cast<int>(ingot::cli::run_command_line(count, words));
  } catch (const Error& error) {
    report(error);
  } catch (const ingot::cli::Report& lines) {
    report(lines);
  } catch (const std::bad_alloc&) {
    report(Error("there is not enough memory"));
  } catch (const std::logic_error& error) {
    report(Error(fmt::format("a fault in Ingot itself: {}", error.what())));
  } catch (const std::exception& error) {
    report(Error(error.what()));
  }
  return static_cast<int>(ingot::cli::Exit::failed);
}
