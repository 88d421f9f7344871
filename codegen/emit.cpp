#include "codegen/emit.hpp"

#include "codegen/api/embedding.hpp"
#include "codegen/api/interface.hpp"

namespace ingot::codegen {

Generated emit(const ir::Compiled& compiled, const Options& options) {
  return {file_stem(compiled.module.name), emit_header(compiled, options.embedded.what),
          emit_source(compiled, options),
          options.embedded.what != Embeds::nothing ? embedded_file(GraphInterface(compiled), options.embedded)
                                                   : Pieces{}};
}

}  // namespace ingot::codegen
