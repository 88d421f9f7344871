// Proves that masks hide the future from each query, and finds how far back they let it see.
#pragma once

#include "passes/stream/timeline.hpp"

namespace ingot::passes::stream {

// x is a softmax or a product over keys. Gives its Timing::window, or nothing where a later key may count.
std::optional<Index> window_of_attention(const Timeline& timeline, Value x);

}  // namespace ingot::passes::stream
