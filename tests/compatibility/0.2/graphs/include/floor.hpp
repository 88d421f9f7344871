#pragma once

constexpr float floor_level = -1;
