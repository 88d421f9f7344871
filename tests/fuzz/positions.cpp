// The chess sample's reader of bulletformat, text and binpack.
#include <sstream>

#include "data_file.hpp"
#include "features.hpp"
#include "tests/fuzz/support.hpp"

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  using ingot::fuzz::require;
  std::vector<chess::Position> positions;
  try {
    chess::DataFile file(std::make_unique<std::istringstream>(std::string(ingot::fuzz::text_of(data, size))),
                         "input");
    for (std::int64_t piece = 0; piece < file.pieces(); ++piece) file.read(piece, positions);
  } catch (const std::runtime_error& refusal) {
    require(std::string_view(refusal.what()).find(": at byte ") != std::string_view::npos,
            "a refusal has an offset");
  }
  for (const chess::Position& position : positions) {
    position.check();
    for (const chess::Features& view : features_of(position)) {
      for (const std::int32_t feature : view)
        require(feature >= -1 && feature < 8 * 768, "a feature has a row");
    }
  }
  return 0;
}
