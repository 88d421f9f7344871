# One of the programs, without CMake: docs/cmake.md. It needs an installed package.
INGOT := $(shell pkg-config --variable=ingot ingot)
CXXFLAGS += -std=c++20 $(shell pkg-config --cflags ingot) $(shell pkg-config --variable=graph_flags ingot)

use_table: cpp/table.cpp generated/table.cpp
	$(CXX) $(CXXFLAGS) -Igenerated $^ $(shell pkg-config --libs ingot) -o $@

generated/table.cpp: graphs/table.json
	$(INGOT) compile $< --name table --weights f16 --dim rows=32768 -o generated
