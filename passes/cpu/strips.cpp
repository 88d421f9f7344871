// The layers of a large picture go strip by strip of its rows, so that their results stay in the cache. A
// window reaches into the next strip, so the layers before it keep ahead, and the rows that it reads twice
// roll over to the next band. No row is computed twice, except where a further thread starts.
#include <numeric>
#include <span>

#include "passes/cpu/banding.hpp"

namespace ingot::passes {
namespace {

// A port's strides, split into those along the pixels and those within one pixel.
struct PortOfPicture {
  Strides along{};  // (picture, y, x)
  Strides within{};
  bool moves = true;  // false for weights and scratch, which all pixels share
};

// One kernel of a chain. `height` counts its rows for each row of the last kernel. `ahead` and `behind` are
// as in a Strip.
struct Layer {
  const Kernel* kernel;
  Shape pixels;  // the pixels of its results: (pictures, height, width)
  std::vector<PortOfPicture> ports{};
  Index height = 0, ahead = 0, behind = 0;
  Index oldest = INT32_MAX;  // the earliest of its rows that a band reads, counted from the band's first

  [[nodiscard]] const cpu::Convolution* window() const {
    return kernel->is<cpu::Winograd, cpu::Depthwise>() ? kernel->as<cpu::Convolution>() : nullptr;
  }
  [[nodiscard]] bool slides_over(PortId id) const { return window() != nullptr && window()->picture == id; }
  [[nodiscard]] Shape pixels_at(PortId id) const {
    return slides_over(id) ? Shape{pixels[0], window()->slides[0].pixels, window()->slides[1].pixels}
                           : pixels;
  }
  // The channels of the picture that its window slides over.
  [[nodiscard]] Dim channels() const {
    return kernel->is<cpu::Depthwise>() ? window()->shape.columns[0] : window()->shape.depth[2];
  }
  [[nodiscard]] cpu::Slide slide_at(PortId id) const {
    return slides_over(id) ? window()->slides[0] : cpu::Slide{};
  }
};

// The kernel as a layer over these pixels. Empty unless it computes each of them independently.
std::optional<Layer> as_layer(const Kernel& kernel, const Shape& pixels) {
  Layer layer{&kernel, pixels};
  const auto* product = kernel.as<cpu::Product>();
  const Shape leading = layer.window() != nullptr ? pixels : leading_axes(kernel);
  if (leading.empty() || count(leading) != count(pixels) ||
      (product != nullptr && !product->shape.stack.empty()))
    return std::nullopt;
  for (PortId id = 0; id < std::ssize(kernel.ports); ++id) {
    const Port& port = kernel.ports[id];
    const Strides& strides = port.access.layout.strides;
    if (port.use == Port::adds) return std::nullopt;
    if (contains(kernel.operands(), id) && !layer.slides_over(id) &&
        !(product != nullptr && id == product->a)) {
      if (port.row_stride != 0 && port.use != Port::scratch) return std::nullopt;
      layer.ports.push_back({{0, 0, 0}, strides, false});
      continue;
    }
    const auto middle = strides.begin() + std::ssize(leading);
    const Layout own{0, Strides(strides.begin(), middle)};
    const std::optional<Layout> along = layer.window() != nullptr ? own : own.reshaped(leading, pixels);
    if (!along || has_batch(strides)) return std::nullopt;
    layer.ports.push_back({along->strides, Strides(middle, strides.end())});
  }
  return layer;
}

class PictureChain {
 public:
  // Empty where the statements are no chain that strips would help.
  static std::optional<PictureChain> of(const Banding& banding, std::span<const Statement> statements) {
    PictureChain chain(banding);
    const bool fits = chain.find_layers(statements) && chain.link_layers() && chain.choose_height();
    return fits ? std::optional(std::move(chain)) : std::nullopt;
  }

  [[nodiscard]] Statement loop() const {
    const Shape& pixels = layers_.back().pixels;
    BandLoop loop{{pixels[0]}, pixels[1], height_};
    PrivateCopies scratch;
    Block body;
    Dim work = 0;
    for (const Layer& layer : layers_) {
      const Strip strip{layer.pixels[1], layer.height * height_, layer.ahead, layer.behind};
      Kernel kernel = for_one_strip(layer, strip);
      for (PortId id = 0; id < std::ssize(kernel.ports); ++id) {
        const BufferId buffer = kernel.ports[id].access.buffer;
        if (kernel.ports[id].use == Port::scratch) shrink_scratch(kernel, scratch);
        if (kernel.ports[id].use != Port::writes || !is_private(buffer)) continue;
        const Dim& pitch = layer.ports[id].along[1];
        banding_.shrink(buffer, {strip.behind + strip.height + strip.ahead, pitch});
        scratch.add(banding_.program, buffer);
        if (layer.oldest < layer.ahead)
          loop.rolling.push_back({buffer, pitch * (layer.behind + layer.oldest), pitch * strip.height,
                                  pitch * (layer.ahead - layer.oldest)});
      }
      work += work_per_band_row(kernel) * layer.height;
      body.push_back({strip, {{std::move(kernel)}}});
    }
    loop.rows_per_thread = banding_.rows_per_thread(work);
    loop.scratch = scratch.copies;
    return {loop, std::move(body)};
  }

 private:
  struct Writer {
    std::size_t layer;
    PortId port;
    int ports = 1;  // how many of the chain's ports use the buffer
  };

  explicit PictureChain(const Banding& banding) : banding_(banding) {}

  // A kernel without a window goes over the pixels that the next window reads. After the last window, it goes
  // over the pixels of that window's results.
  bool find_layers(std::span<const Statement> statements) {
    Shape pixels;
    for (const Statement& statement : statements) {
      if (const auto* window = Layer{statement.as<Kernel>(), {}}.window()) pixels = window->shape.rows;
    }
    if (pixels.empty() || pixels[1].max() < 2 || has_batch({pixels[1], pixels[2]})) return false;
    for (auto statement = statements.rbegin(); statement != statements.rend(); ++statement) {
      const Kernel& kernel = *statement->as<Kernel>();
      const auto* window = Layer{&kernel, {}}.window();
      const std::optional<Layer> layer = as_layer(kernel, window != nullptr ? window->shape.rows : pixels);
      if (!layer || layer->pixels[0] != pixels[0] || has_batch({layer->pixels[1], layer->pixels[2]}))
        return false;
      layers_.insert(layers_.begin(), *layer);
      pixels = window != nullptr ? layer->pixels_at(window->picture) : pixels;
    }
    return true;
  }

  // Whether the buffer is a dense list of the pictures' rows, and each row of the port stays within its own.
  [[nodiscard]] bool keeps_to_rows(const Layer& layer, PortId id) const {
    const Port& port = layer.kernel->ports[id];
    const auto& [along, within, moves] = layer.ports[id];
    const Shape pixels = layer.pixels_at(id);
    const std::optional<Dim> reach = !moves                  ? std::nullopt
                                     : layer.slides_over(id) ? layer.channels()
                                                             : reach_of(*layer.kernel, id, within);
    return reach && along[2].min() >= 0 && port.access.layout.offset.min() >= 0 &&
           never_exceeds(port.access.layout.offset + (pixels[2] - 1) * along[2] + *reach, along[1]) &&
           (pixels[0] == 1 || along[0] == pixels[1] * along[1]) &&
           count(banding_.program.buffer_of(port).type.shape) == pixels[0] * pixels[1] * along[1];
  }

  // From the last layer back, finds the rows that each must have computed for those that read it.
  bool link_layers() {
    for (std::size_t i = 0; i < layers_.size(); ++i) {
      for (PortId id = 0; const Port& port : layers_[i].kernel->ports) {
        if (port.use == Port::writes && !writers_.emplace(port.access.buffer, Writer{i, id}).second)
          return false;
        ++id;
      }
    }
    layers_.back().height = 1;
    for (std::size_t i = layers_.size(); i-- > 0;) {
      if (layers_[i].height == 0) return false;
      for (PortId id = 0; const Port& port : layers_[i].kernel->ports) {
        const auto writer = writers_.find(port.access.buffer);
        if (port.use == Port::reads && writer != writers_.end() && !link(i, id, writer->second)) return false;
        ++id;
      }
    }
    // Threads would write a row twice where they meet, so a result that outlasts the loop keeps to its band.
    return std::ranges::all_of(writers_, [&](const auto& written) {
      const Layer& layer = layers_[written.second.layer];
      return is_private(written.first) || (layer.height == 1 && layer.ahead == 0 && layer.behind == 0 &&
                                           layer.pixels[1] == layers_.back().pixels[1]);
    });
  }

  bool link(std::size_t index, PortId id, Writer& writer) {
    const Layer& reader = layers_[index];
    Layer& source = layers_[writer.layer];
    const cpu::Slide slide = reader.slide_at(id);
    const Index reach =
        reader.slides_over(id) ? (reader.window()->shape.depth[0].fixed() - 1) * slide.dilation + 1 : 1;
    if (writer.layer >= index || reader.pixels_at(id) != source.pixels || !keeps_to_rows(reader, id) ||
        !keeps_to_rows(source, writer.port) ||
        (source.height != 0 && source.height != reader.height * slide.stride))
      return false;
    ++writer.ports;
    // Only a large result keeps a layer in the chain.
    if (source.height == 0 && !banding_.is_large(reader.kernel->ports[id].access.buffer)) return false;
    source.height = reader.height * slide.stride;
    source.ahead = std::max(source.ahead, (reader.ahead - 1) * slide.stride - slide.zeros + reach);
    source.behind = std::max(source.behind, reader.behind * slide.stride + slide.zeros);
    source.oldest = std::min(source.oldest, reader.ahead * slide.stride - slide.zeros);
    return true;
  }

  [[nodiscard]] bool is_private(BufferId id) const {
    const auto writer = writers_.find(id);
    return writer != writers_.end() && writer->second.ports > 1 &&
           writer->second.ports == banding_.uses.at(id) && is_arena(banding_.program.buffers[id].home);
  }

  // Chooses the tallest band whose rows fit the cache. Each band reads the weights again, so strips pay only
  // if they save about as much traffic as that costs.
  bool choose_height() {
    const Target& target = banding_.target;
    Index row_bytes = 0, kept_bytes = 0, weights = 0, step = 1;
    for (const auto& [id, writer] : writers_) {
      if (!is_private(id)) continue;
      const Layer& layer = layers_[writer.layer];
      const Index pitch =
          layer.ports[writer.port].along[1].max() * element_bytes(banding_.program.buffers[id].type.dtype);
      row_bytes += pitch * layer.height;
      kept_bytes += pitch * std::max<Index>(layer.ahead - layer.oldest, 0);
    }
    for (const Layer& layer : layers_) {
      if (const auto* winograd = layer.kernel->as<cpu::Winograd>())
        step = std::lcm(step, winograd->tile[0] * winograd->slides[0].dilation);
      for (PortId id = 0; const Port& port : layer.kernel->ports) {
        if (!layer.ports[id++].moves && port.use == Port::reads)
          weights += banding_.program.buffer_of(port).type.bytes().max();
      }
    }
    if (row_bytes == 0) return false;
    height_ = std::max<Index>(1, (target.strip_bytes - kept_bytes - weights) / row_bytes / step) * step;
    return height_ < layers_.back().pixels[1].max() &&
           weights <= target.weights_per_strip_byte * row_bytes * height_ + target.cache_bytes / 2;
  }

  [[nodiscard]] Kernel for_one_strip(const Layer& layer, const Strip& strip) const {
    Kernel kernel = *layer.kernel;
    const Dim rows = band_up_to(strip.behind + strip.height + strip.ahead), width = layer.pixels[2];
    const bool merges =
        layer.window() == nullptr && std::ranges::all_of(layer.ports, [&](const PortOfPicture& port) {
          return port.along[1] == port.along[2] * width;
        });
    if (auto* window = kernel.as<cpu::Convolution>()) {
      window->shape.rows = {1, rows, width};
      window->in_strips = true;
    }
    lead_with(kernel, merges ? Shape{rows * width} : Shape{rows, width});
    for (PortId id = 0; id < std::ssize(kernel.ports); ++id) {
      const auto& [along, within, moves] = layer.ports[id];
      if (!moves) continue;
      Port& port = kernel.ports[id];
      const Strides leading = layer.window() != nullptr ? Strides{0, along[1], along[2]}
                              : merges                  ? Strides{along[2]}
                                                        : Strides{along[1], along[2]};
      port.access.layout.strides = joined(leading, within);
      const Dim row = along[1] * layer.slide_at(id).stride;
      port.access.step_strides = {along[0], row * strip.height, row};
      if (!is_private(port.access.buffer)) continue;
      port.access.step_strides = {0, 0, row};
      port.access.layout.offset += along[1] * layers_[writers_.at(port.access.buffer).layer].behind;
      port.row_stride = 0;
    }
    return kernel;
  }

  // A band is on one thread, which takes one block of tiles at a time.
  void shrink_scratch(Kernel& kernel, PrivateCopies& scratch) const {
    cpu::Winograd& winograd = *kernel.as<cpu::Winograd>();
    Port& port = kernel.ports[winograd.scratch];
    const Dim slot = *exact_quotient(count(banding_.program.buffer_of(port).type.shape), winograd.slots);
    winograd.slots = std::min(winograd.slots.at(1), kernel_sizes::winograd_block);
    banding_.shrink(port.access.buffer, {winograd.slots, slot});
    port.row_stride = 0;
    scratch.add(banding_.program, port.access.buffer);
  }

  const Banding& banding_;
  std::vector<Layer> layers_;
  std::map<BufferId, Writer> writers_;
  Index height_ = 1;
};

int gather_strips(const Banding& banding, Block& block) {
  // The limit keeps the search linear, and bounds the rows that a further thread computes again.
  constexpr Index longest_chain = 12;
  int loops = 0;
  for (auto first = block.begin(); first != block.end(); ++first) {
    auto end = first;
    while (end != block.end() && end - first < longest_chain && end->as<Kernel>() != nullptr &&
           end->only_for == first->only_for)
      ++end;
    for (; end - first > 1; --end) {
      const std::optional<PictureChain> chain = PictureChain::of(banding, {first, end});
      if (!chain) continue;
      Statement loop = chain->loop();
      loop.only_for = first->only_for;
      *first = std::move(loop);
      block.erase(first + 1, end);
      ++loops;
      break;
    }
  }
  return loops;
}

int make_strips(Program& program, const Target& target) {
  return band_blocks(program, target, gather_strips);
}

}  // namespace

extern const Pass tile_pictures{
    "tile-pictures",
    "Runs the layers around a depthwise or Winograd convolution strip by strip of a large picture's rows.",
    make_strips};

}  // namespace ingot::passes
